"""Does a trace's steps again in a new session, and finds the first that goes otherwise.

It may import the rest of `core`, apart from `tools`.
"""
