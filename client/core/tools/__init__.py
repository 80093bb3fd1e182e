"""The core's operations as a model's tools, for the MCP server and the agent alike."""
