"""Reads the current page, as text or as a picture."""

from typing import Annotated, Literal

from browserd.v1 import snapshot_pb2
from browserd.v1.files_pb2 import ScreenshotRequest, ScreenshotResponse
from browserd.v1.snapshot_pb2 import SnapshotRequest, SnapshotResponse

from ..transport.invocation import Invocation
from .lifecycle import broker_of_session
from .misuse import Misuse
from .parameters import Flag
from .targets import Target, scope_of, target_of

_FORMATS = {
    None: None,
    "csv": snapshot_pb2.DATA_FORMAT_CSV,
    "jsonl": snapshot_pb2.DATA_FORMAT_JSONL,
    "text": snapshot_pb2.DATA_FORMAT_TEXT,
    "markdown": snapshot_pb2.DATA_FORMAT_MARKDOWN,
}


def snapshot(
    invocation: Invocation,
    *,
    all: Annotated[bool, Flag("--all", "Cut nothing.")] = False,
    within: Annotated[Target | None, Flag("--in N", "Only what is inside N, unfolded.")] = None,
    find: Annotated[
        str | None,
        Flag(
            "--find REGEX",
            "Only the lines that match, in any case, each with its row.",
        ),
    ] = None,
    readable_text: Annotated[bool, Flag("--text", "The readable text, with no numbers.")] = False,
    format: Annotated[
        Literal["csv", "jsonl", "text", "markdown"] | None,
        Flag(
            "--as",
            "With --in: a table's data, a field's exact text, or any part as Markdown.",
        ),
    ] = None,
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
    if format not in _FORMATS:
        raise Misuse("the format must be csv, jsonl, text or markdown")
    request = SnapshotRequest(
        format=_FORMATS[format],
        session=invocation.session,
        all=all,
        find=find,
        readable_text=readable_text,
        urls=urls,
        max_bytes=max_bytes,
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.wants_data,
    )
    return _read(invocation, request, within)


def look_up(
    invocation: Invocation, name: str, kind: str | None, within: Target | None
) -> SnapshotResponse:
    """Returns the elements that a name matches now, or else the nearest."""
    request = SnapshotRequest(
        session=invocation.session,
        name=snapshot_pb2.Name(text=name, kind=kind),
        timeout_ms=invocation.timeout_ms,
    )
    return _read(invocation, request, within)


def _read(
    invocation: Invocation, request: SnapshotRequest, within: Target | None
) -> SnapshotResponse:
    """Sends the snapshot request, limited to `within` if that is given."""
    if within is not None and (target := target_of(within)).HasField("number"):
        request.within = target.number
    elif within is not None:
        request.scope.CopyFrom(scope_of(target))
    broker = broker_of_session(invocation)
    return broker.call(broker.browser.Snapshot, request)


def screenshot(
    invocation: Invocation,
    *,
    full_page: Annotated[bool, Flag("--full", "The whole page.", ("--full-page",))] = False,
    element: Annotated[Target | None, Flag("--in N", "Only the element N.", ("--element",))] = None,
    marks: Annotated[bool, Flag("--marks", "Draw the elements' numbers on it.")] = False,
) -> ScreenshotResponse:
    """Takes a screenshot, and returns the pieces of the stream as one reply."""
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
