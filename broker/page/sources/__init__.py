"""Leads from the code that a browser runs back to the page's source files.

It may import `network` and what is under it.
"""
