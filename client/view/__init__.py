"""The live view: a page on loopback that shows sessions, and lets a person drive them.

It may import `core` and what is under it, but not the other adapters.
"""
