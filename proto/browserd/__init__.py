"""browserd: named Chromium sessions, driven one command at a time.

Every `session` command imports this module, so it imports nothing.
"""

__version__ = "0.1.0"
