"""What a client can ask of a broker, as typed functions, with each verb and option declared once.

The command line, the SDK, the MCP server and the agent are adapters over this package. It may
import `scripts` and `transport`, and knows nothing of click.
"""
