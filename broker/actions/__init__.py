"""The verbs of Act, and the wait for what they cause.

It may import `page`, `chromium` and what is under them.
"""
