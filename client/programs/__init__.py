"""Puts the `session` program together, with the commands that launch another adapter.

Only this package may import more than one of `cli`, `sdk`, `mcp` and `agent`.
"""
