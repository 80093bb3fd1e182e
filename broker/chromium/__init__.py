"""Finds, launches, confines and ends browsers.

It may import `cdp`, `config`, `errors` and `policy`, and knows nothing of pages.
"""
