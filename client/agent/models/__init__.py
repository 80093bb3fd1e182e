"""Models behind the three common wire formats, by their official SDKs.

It may import the agent's `conversation` and `results`, `core` and what is under it.
"""
