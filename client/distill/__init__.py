"""Turns a trace into a Playwright script.

It may import `core` and what is under it.
"""
