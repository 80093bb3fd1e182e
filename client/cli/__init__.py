"""The command line: turns arguments into calls of `core`, and prints the replies.

It may import `core`, `distill`, `guide` and what is under them, but not the other adapters.
"""
