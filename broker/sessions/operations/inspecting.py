"""The calls that read what a session has recorded, or holds."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from browserd.v1.event_pb2 import Event
from browserd.v1.files_pb2 import FetchDownloadRequest
from browserd.v1.inspect_pb2 import ExportHarRequest, InspectRequest, InspectResponse
from browserd.v1.snapshot_pb2 import SnapshotRequest

from ...errors import BadRequest, StorageFailed, Timeout
from ...errors.control import NoSuchDownload
from ...errors.policy import DownloadHeld
from ...inspection import audits, downloaded_text, element, har, messages, requests, site_data
from ...inspection.listing import InspectOptions
from ...page.reading.snapshot import budget_of
from ...page.reporting.grammar import quoted
from ...page.tabs.deadline import DEFAULT_MS, Deadline
from ..call_queue.call_scope import browser_call, take_events
from ..call_queue.session import Session
from ..settings import policies


def _options(session: Session, budget: int, reveal: bool) -> InspectOptions:
    """Returns the options for printing a reply, or raises if credentials may not be revealed."""
    if reveal:
        policies.require_exportable_logins(session.process.tenant, "--reveal")
    return InspectOptions(session.process.secrets, budget, reveal)


async def inspect(session: Session, request: InspectRequest) -> InspectResponse:
    """Answers an Inspect call.

    The console, the network and downloads are read from the broker's own records, without waiting
    for the session's turn. The other subjects need the browser.
    """
    budget = budget_of(SnapshotRequest(max_bytes=request.max_bytes))
    asking = _options(session, budget, request.reveal)
    match subject := request.WhichOneof("subject"):
        case "console":
            return await messages.inspect(session.process.console, request.console, asking)
        case "network":
            return await requests.inspect(session.process.network, request.network, asking)
        case "downloads":
            return site_data.downloads(session.process.downloads, asking)
        case "download":
            return await _download_text(session, request, asking)
        case None:
            raise BadRequest(problem="the request names nothing to inspect")
    deadline = Deadline.of(request.timeout_ms)
    async with browser_call(
        session, request.timeout_ms, "inspecting", "The page is busy."
    ) as running:
        if subject == "cookies":
            reply = site_data.cookies(await running.checkpointer.cookies(), asking)
        elif subject == "storage":
            await running.checkpointer.read_storage(everything=True)
            reply = site_data.storage(
                session.process.storage, await running.browser.current(), asking
            )
        elif subject == "performance":
            reply = await audits.performance(running.browser, asking)
        elif subject in ("layout", "a11y"):
            reply = await audits.inspect(running.browser, subject, asking)  # type: ignore[arg-type,unused-ignore]
        else:
            reply = await element.inspect(running.browser, request.element, asking, deadline)
    reply.events.extend(take_events(session))
    return reply


async def export_har(session: Session, request: ExportHarRequest) -> tuple[bytes, list[Event]]:
    """Returns the logged requests as a masked HAR file, without waiting for the session's turn."""
    asking, ms = (
        _options(session, 0, request.reveal),
        request.timeout_ms or DEFAULT_MS,
    )
    try:
        async with asyncio.timeout(ms / 1000):
            return await har.export(session.process.network, request.query, asking)
    except TimeoutError:
        raise Timeout(what="reading the bodies", ms=ms, state="Nothing was saved.") from None


def _find_download(session: Session, name: str) -> Path:
    """Returns the finished download with that name or path. Raises if it is held or unknown."""
    downloads = session.process.downloads
    named = (file for file in downloads.finished() if name in (file.name, downloads.path_of(file)))
    if not (name and (path := next(named, None))):
        if any(file.name == name for file in downloads.held()):
            raise DownloadHeld(name=quoted(name))
        raise NoSuchDownload(name=quoted(name))
    return path


async def _download_text(
    session: Session, request: InspectRequest, asking: InspectOptions
) -> InspectResponse:
    """Returns a finished download's text, within the request's time limit."""
    path, ms = _find_download(session, request.download.name), request.timeout_ms or DEFAULT_MS
    # Pages of a PDF that are asked for by number are given whole, unless a size is set too.
    is_whole = bool(request.download.pages) and not request.max_bytes
    try:
        async with asyncio.timeout(ms / 1000):
            return await downloaded_text.inspect(path, request.download, asking, is_whole)
    except TimeoutError:
        raise Timeout(what="reading the file", ms=ms, state="Ask for fewer pages.") from None


async def read_download(
    session: Session, request: FetchDownloadRequest, chunk_bytes: int
) -> AsyncIterator[bytes]:
    """Yields the bytes of a finished download, a chunk at a time."""
    downloads = session.process.downloads
    name = await downloads.name_of(request.guid) if request.guid else request.name
    path = _find_download(session, name)
    try:
        with path.open("rb") as file:
            while chunk := await asyncio.to_thread(file.read, chunk_bytes):
                yield chunk
    except OSError as error:
        raise StorageFailed(path=downloads.path_of(path) or name, cause=error.strerror) from error
