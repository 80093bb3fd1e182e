"""The subcommands of `session`.

It may import the rest of `cli`, and whatever that may.
"""
