"""A loopback CDP port for a session on a shared broker.

It may import `core` and what is under it, but not the other adapters.
"""
