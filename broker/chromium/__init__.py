"""Finds, launches and ends browsers."""
