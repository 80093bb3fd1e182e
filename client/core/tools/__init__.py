"""The core's operations as a model's tools, for the MCP server and the agent alike.

It may import the rest of `core`, and whatever that may.
"""
