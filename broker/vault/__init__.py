"""Stored logins, and filling them in."""
