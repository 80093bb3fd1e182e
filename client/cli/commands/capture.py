"""Declares the commands screenshot, pdf and record."""

from typing import Any

import click

from browserd.v1.files_pb2 import PrintPdfRequest

from ...core import reading, videos
from ...core.lifecycle import broker_of_session
from ...transport import saving
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given, group
from ..output import show, show_saved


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


@command("start", "session record start")
def start_recording(invocation: Invocation) -> None:
    """Begin a video, which follows the current tab and shows the pointer."""
    show(invocation, videos.start_recording(invocation))


@command("stop", "session record stop demo.mp4")
@click.argument("file")
def stop_recording(invocation: Invocation, file: str) -> None:
    """Save the video as FILE, a .mp4 or a .webm. This works after the session has ended too."""
    show_saved(invocation, *videos.stop_recording(invocation, file))


record = group("record", "Record the session as a video.", [start_recording, stop_recording])
