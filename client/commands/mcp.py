"""mcp."""

import click

from ..errors import Exit, Failure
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
    try:
        from ..mcp.server import serve
    except ImportError as error:
        message = (
            f"this needs the extra `mcp` ({error.name} cannot be imported). Nothing was started. "
            "In a clone of browserd, run: pip install '.[mcp]'"
        )
        raise Failure("EXTRA_MISSING", message, Exit.UNAVAILABLE) from None
    program = click.get_current_context().find_root().command
    assert isinstance(program, click.Group)
    serve(program, invocation)
