"""Records console messages, and maps positions in running scripts to their source files.

It may import `network` and what is under it.
"""
