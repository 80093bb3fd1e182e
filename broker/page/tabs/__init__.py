"""A browser's tabs, their frames and workers, and our isolated world in each document.

It may import all of `page` except `reading` and `scripts`.
"""
