"""mcp."""

import click

from ..cli.program import Command, session_option, timeout_option
from ..core.extras import importing_extra
from ..core.values import require_name
from ..transport.invocation import Invocation


@click.command(cls=Command, epilog="session mcp\nsession mcp -s shop")
@session_option
@timeout_option
@click.pass_obj
def mcp(invocation: Invocation) -> None:
    """Serve the main commands as MCP tools, on stdin and stdout.

    -s and --timeout are the defaults for each call. Sessions outlive the server.
    """
    require_name(invocation.session)
    with importing_extra("mcp"):
        from ..mcp.server import serve

    serve(invocation)
