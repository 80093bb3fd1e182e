"""mcp."""

import click

from ..extras import importing_extra
from ..invocation import Invocation
from ..program import Command, require_name, session_option, timeout_option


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

    program = click.get_current_context().find_root().command
    assert isinstance(program, click.Group)
    serve(program, invocation)
