"""screenshot and pdf."""

from typing import Any

import click

from browserd.v1.files_pb2 import PrintPdfRequest

from ...core import reading
from ...core.lifecycle import broker_of_session
from ...transport import saving
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given
from ..output import show_saved


@command(
    "screenshot",
    """session screenshot
    session screenshot cart.png --full --marks
    session screenshot --in 40""",
)
@click.argument("file", required=False)
@flags_of(reading.screenshot)
def screenshot(invocation: Invocation, file: str | None, **flags: Any) -> None:
    """Save a PNG of the viewport, and print its path.

    With no FILE, it gets a new name in the working folder.
    """
    reply = reading.screenshot(invocation, **given(flags))
    path = invocation.folder / file if file else saving.unused_name(invocation, ".png")
    saving.save(invocation, path, [reply.png])
    show_saved(invocation, path, reply.events)


@command("pdf", "session pdf invoice.pdf")
@click.argument("file")
@click.option(
    "--paper", type=click.Choice(["a4", "letter"], False), default="a4", help="Default: a4."
)
@click.option("--landscape", is_flag=True, help="Turn the paper on its side.")
def pdf(invocation: Invocation, file: str, paper: str, landscape: bool) -> None:
    """Save the page as it would print, and print the file's path."""
    broker = broker_of_session(invocation)
    request = PrintPdfRequest(
        session=invocation.session,
        paper=paper,
        landscape=landscape,
        timeout_ms=invocation.timeout_ms,
    )
    pieces = list(broker.stream(broker.browser.PrintPdf, request))
    saving.save(invocation, invocation.folder / file, (piece.pdf for piece in pieces))
    show_saved(invocation, invocation.folder / file, pieces[0].events)
