"""The process that supplies a session's local files, during commands and between them.

It may import `core` and what is under it, but not the other adapters.
"""
