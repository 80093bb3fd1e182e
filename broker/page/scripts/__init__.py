"""Runs a caller's JavaScript in a page.

It may import all of `page` except `reading`.
"""
