"""screenshot and pdf."""

import click

from browserd.v1.act_pb2 import Target
from browserd.v1.files_pb2 import PrintPdfRequest, ScreenshotRequest

from .. import saving
from ..invocation import Invocation
from .common import ElementTarget, broker_of_session, command, show_saved


@command(
    "screenshot",
    """session screenshot
    session screenshot cart.png --full --marks
    session screenshot --in 40""",
)
@click.argument("file", required=False)
@click.option("--full", "--full-page", "full", is_flag=True, help="The whole page.")
@click.option("--in", "--element", "element", type=ElementTarget(), help="Only the element N.")
@click.option("--marks", is_flag=True, help="Draw the elements' numbers on it.")
def screenshot(
    invocation: Invocation, file: str | None, full: bool, element: Target | None, marks: bool
) -> None:
    """Save a PNG of the viewport, and print its path.

    With no FILE, it gets a new name in the working folder.
    """
    broker = broker_of_session(invocation)
    request = ScreenshotRequest(
        session=invocation.session,
        full_page=full,
        element=element,
        marks=marks,
        timeout_ms=invocation.timeout_ms,
    )
    pieces = list(broker.stream(broker.browser.Screenshot, request))
    path = invocation.folder / file if file else saving.unused_name(invocation, ".png")
    saving.save(invocation, path, (piece.png for piece in pieces))
    show_saved(invocation, path, pieces[0].events)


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
