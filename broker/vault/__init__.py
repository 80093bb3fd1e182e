"""Stored logins, and filling them in.

It may import `sessions` and what is under it, but not `tenancy`.
"""
