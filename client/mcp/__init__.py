"""The MCP server: the core's tools, on stdio. It may not import the other adapters."""
