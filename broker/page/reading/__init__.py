"""Snapshots, screenshots and the details of elements.

It may import all of `page` except `scripts`.
"""
