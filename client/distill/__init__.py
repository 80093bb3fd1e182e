"""Turns a trace into a Playwright script."""
