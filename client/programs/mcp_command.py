"""Declares `session mcp`."""

import click

from ..cli.program import Command, session_option, timeout_option
from ..core.extras import importing_extra
from ..core.values import require_name, require_secrets
from ..transport.invocation import Invocation


@click.command(cls=Command, epilog="session mcp\nsession mcp -s shop --secret SHOP_PASSWORD")
@click.option(
    "--secret",
    "secrets",
    multiple=True,
    metavar="VAR",
    help="A variable that the model may have filled into a page, unseen. Repeatable.",
)
@session_option
@timeout_option
@click.pass_obj
def mcp(invocation: Invocation, secrets: tuple[str, ...]) -> None:
    """Serve the main commands as MCP tools, on stdin and stdout.

    -s and --timeout are the defaults for each call. Sessions outlive the server.
    """
    require_name(invocation.session)
    require_secrets(invocation, secrets)
    invocation.secret_variables = secrets
    with importing_extra("mcp"):
        from ..mcp.server import serve

    serve(invocation)
