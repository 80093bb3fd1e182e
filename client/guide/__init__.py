"""The guide for agents, and the skill that holds it.

It may import `core` and what is under it.
"""
