"""Declares `session completion`."""

import click

from ...transport.invocation import Invocation
from .. import completing
from ..program import Command


@click.command(
    cls=Command,
    epilog="""session completion bash >> ~/.bashrc
    session completion fish > ~/.config/fish/completions/session.fish""",
)
@click.argument("shell", type=click.Choice(completing.SHELLS))
@click.pass_obj
def completion(invocation: Invocation, shell: str) -> None:
    """Print the script that completes commands, verbs and session names."""
    invocation.print(completing.script(click.get_current_context().find_root().command, shell))
