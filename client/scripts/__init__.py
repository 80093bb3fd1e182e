"""Runs a caller's scripts: JavaScript through the broker, and Playwright in a child process.

It may import `transport`.
"""
