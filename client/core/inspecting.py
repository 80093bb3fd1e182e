"""Reads what a session has recorded or holds: its console, requests, downloads and site data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from browserd.v1 import inspect_pb2 as api
from browserd.v1.act_pb2 import NoArguments
from browserd.v1.approval_pb2 import ListWritesRequest, ListWritesResponse
from browserd.v1.approval_pb2_grpc import ApprovalServiceStub
from browserd.v1.files_pb2 import FetchDownloadRequest

from ..transport import saving
from ..transport.errors import Usage
from ..transport.invocation import Invocation
from .lifecycle import broker_of_session
from .parameters import Flag
from .targets import Target, target_of
from .values import as_sequence

_DOWNLOAD_SECONDS = 3600

Words = str | Sequence[str]
Budget = Annotated[
    int, Flag("--max-bytes B", "The budget, from 500. Default: 8000.", limits=(1, 1 << 30))
]
Reveal = Annotated[bool, Flag("--reveal", "Show cookies and credentials.")]


def split_words(given: Words) -> list[str]:
    """Returns the words of one text or several, split at commas and spaces."""
    return [word for words in as_sequence(given) for word in words.replace(",", " ").split()]


def _inspect(invocation: Invocation, **fields: Any) -> api.InspectResponse:
    """Calls Inspect on the invocation's session, with these fields in the request."""
    request = api.InspectRequest(
        session=invocation.session, timeout_ms=invocation.timeout_ms, **fields
    )
    broker = broker_of_session(invocation)
    return broker.call(broker.browser.Inspect, request)


def console(
    invocation: Invocation,
    levels: Annotated[
        Words, Flag("--level L,...", "Any of debug, log, info, warning, error.")
    ] = (),
    *,
    max_bytes: Budget = 0,
) -> api.InspectResponse:
    return _inspect(
        invocation, console=api.ConsoleQuery(levels=split_words(levels)), max_bytes=max_bytes
    )


def network_query(
    id: int = 0, types: Words = (), statuses: Words = (), url: str = ""
) -> api.NetworkQuery:
    return api.NetworkQuery(
        id=id, types=split_words(types), statuses=split_words(statuses), url=url
    )


def network(
    invocation: Invocation,
    id: Annotated[
        int,
        Flag(
            "[ID]",
            "One request, with headers and bodies.",
            limits=(1, (1 << 32) - 1),
            tool_name="number",
        ),
    ] = 0,
    *,
    types: Annotated[Words, Flag("--type T,...", "Such as xhr,fetch or document.")] = (),
    statuses: Annotated[Words, Flag("--status S,...", "Such as 404, 5xx, failed or pending.")] = (),
    url: Annotated[str, Flag("--url TEXT", "Part of the URL; * stands for anything.")] = "",
    reveal: Reveal = False,
    max_bytes: Budget = 0,
) -> api.InspectResponse:
    """The newest requests, in `.network`. One that is named by `id` has its headers and bodies."""
    query = network_query(id, types, statuses, url)
    return _inspect(invocation, network=query, reveal=reveal, max_bytes=max_bytes)


def downloads(invocation: Invocation, *, max_bytes: Budget = 0) -> api.InspectResponse:
    return _inspect(invocation, downloads=NoArguments(), max_bytes=max_bytes)


def held_writes(invocation: Invocation) -> ListWritesResponse:
    """The writes that wait for a person's approval, in `.writes`."""
    broker, request = broker_of_session(invocation), ListWritesRequest(session=invocation.session)
    return broker.call(ApprovalServiceStub(broker.channel).ListWrites, request)


def read_download(
    invocation: Invocation,
    name: Annotated[str, Flag("NAME", "A PDF or text file, to read.")],
    *,
    pages: Annotated[str, Flag("--page N", "Of a PDF: a page, or a range such as 3-5.")] = "",
    find: Annotated[str | None, Flag("--find REGEX", "Of a PDF: the lines that match.")] = None,
    max_bytes: Budget = 0,
) -> api.InspectResponse:
    """The text of a downloaded PDF or text file."""
    query = api.DownloadQuery(name=name, pages=str(pages), find=find)
    return _inspect(invocation, download=query, max_bytes=max_bytes)


def copy_download(invocation: Invocation, name: str, output: str = "") -> Path:
    """Saves a download locally, and returns its path.

    `output` is a file or a folder, and by default the working folder.
    """
    path = invocation.folder / output
    if path.is_dir() and (path := path / Path(name).name).exists():
        raise Usage(f"{path} is there already. Nothing was saved. Name it with -o to replace it.")
    broker = broker_of_session(invocation)
    request = FetchDownloadRequest(session=invocation.session, name=name)
    pieces = broker.stream(broker.browser.FetchDownload, request, _DOWNLOAD_SECONDS)
    saving.save(invocation, path, (piece.data for piece in pieces))
    return path


def cookies(
    invocation: Invocation, *, reveal: Reveal = False, max_bytes: Budget = 0
) -> api.InspectResponse:
    return _inspect(invocation, cookies=NoArguments(), reveal=reveal, max_bytes=max_bytes)


def storage(
    invocation: Invocation, *, reveal: Reveal = False, max_bytes: Budget = 0
) -> api.InspectResponse:
    return _inspect(invocation, storage=NoArguments(), reveal=reveal, max_bytes=max_bytes)


def element(
    invocation: Invocation,
    target: Annotated[Target, Flag("N", "Its number.")],
    *,
    max_bytes: Budget = 0,
) -> api.InspectResponse:
    return _inspect(invocation, element=target_of(target), max_bytes=max_bytes)


def layout(invocation: Invocation, *, max_bytes: Budget = 0) -> api.InspectResponse:
    """Find sideways overflow, cut-off or overlapping text, covered controls and broken images."""
    return _inspect(invocation, layout=NoArguments(), max_bytes=max_bytes)


def a11y(invocation: Invocation, *, max_bytes: Budget = 0) -> api.InspectResponse:
    """Check the page against WCAG 2.2, at levels A and AA, with axe-core."""
    return _inspect(invocation, a11y=NoArguments(), max_bytes=max_bytes)


def performance(invocation: Invocation, *, max_bytes: Budget = 0) -> api.InspectResponse:
    """Give the page's LCP, CLS, INP, long tasks and heaviest requests."""
    return _inspect(invocation, performance=NoArguments(), max_bytes=max_bytes)
