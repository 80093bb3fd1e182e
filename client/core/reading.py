"""Reads the current page, as text or as a picture."""

from typing import Annotated

from browserd.v1.files_pb2 import ScreenshotRequest, ScreenshotResponse
from browserd.v1.snapshot_pb2 import Element, SnapshotRequest, SnapshotResponse

from ..transport.invocation import Invocation
from .lifecycle import broker_of_session
from .parameters import Flag
from .targets import Target, number_of, target_of


def snapshot(
    invocation: Invocation,
    *,
    all: Annotated[bool, Flag("--all", "Cut nothing.")] = False,
    within: Annotated[
        Element | int | None, Flag("--in N", "Only what is inside N, unfolded.")
    ] = None,
    find: Annotated[
        str | None,
        Flag(
            "--find REGEX",
            "Only the lines that match, ignoring case, each with its row or heading.",
        ),
    ] = None,
    readable_text: Annotated[bool, Flag("--text", "The readable text, with no numbers.")] = False,
    urls: Annotated[bool, Flag("--urls", "Add where each link goes.")] = False,
    max_bytes: Annotated[
        int,
        Flag(
            "--max-bytes B",
            "The budget, from 500. Default: 8000, or none with --all or --in.",
            limits=(1, 1 << 30),
        ),
    ] = 0,
) -> SnapshotResponse:
    """Read the current tab: `.snapshot.elements` is structured, and `.text` as the CLI has it."""
    request = SnapshotRequest(
        session=invocation.session,
        all=all,
        within=None if within is None else number_of(within),
        find=find,
        readable_text=readable_text,
        urls=urls,
        max_bytes=max_bytes,
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.wants_data,
    )
    broker = broker_of_session(invocation)
    return broker.call(broker.browser.Snapshot, request)


def screenshot(
    invocation: Invocation,
    *,
    full_page: Annotated[bool, Flag("--full", "The whole page.", ("--full-page",))] = False,
    element: Annotated[Target | None, Flag("--in N", "Only the element N.", ("--element",))] = None,
    marks: Annotated[bool, Flag("--marks", "Draw the elements' numbers on it.")] = False,
) -> ScreenshotResponse:
    """The pieces of the stream, as one reply."""
    request = ScreenshotRequest(
        session=invocation.session,
        element=None if element is None else target_of(element),
        full_page=full_page,
        marks=marks,
        timeout_ms=invocation.timeout_ms,
    )
    broker = broker_of_session(invocation)
    pieces = list(broker.stream(broker.browser.Screenshot, request))
    return ScreenshotResponse(png=b"".join(piece.png for piece in pieces), events=pieces[0].events)
