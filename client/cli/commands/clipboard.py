"""Declares `session clipboard`."""

import click

from ...core import controlling, values
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, flags_of
from ..output import show


@command(
    "clipboard",
    """session clipboard
    session clipboard 'Dear Ada'
    session clipboard --env API_KEY""",
)
@flags_of(controlling.clipboard)
@click.option("--env", "variable", metavar="VAR", help="Set it to a secret from this variable.")
@click.option("--stdin", is_flag=True, help="Set it to a secret from standard input.")
def clipboard(invocation: Invocation, text: str | None, variable: str | None, stdin: bool) -> None:
    """Print the session's clipboard, or set it. `act press Control+v` pastes it."""
    if (text is not None) + (variable is not None) + stdin > 1:
        raise Usage("give only one of TEXT, --env and --stdin. Nothing was done.")
    if is_secret := stdin or variable is not None:
        text = values.secret(invocation, variable)
    reply = controlling.clipboard(invocation, text, secret=is_secret, variable=variable or "")
    show(invocation, reply, None if text is None else "set the clipboard")
