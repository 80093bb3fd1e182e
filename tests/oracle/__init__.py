"""Judges browserd by what Chromium itself says of a page, and by what it paints.

It imports nothing of the product.
The tests use it on their own pages, and benchmarks/agreement.py on any folder of pages.
"""
