"""The calls that read what a session has recorded, or holds."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from browserd.v1.event_pb2 import Event
from browserd.v1.inspect_pb2 import ExportHarRequest, InspectRequest, InspectResponse
from browserd.v1.snapshot_pb2 import SnapshotRequest

from ..errors import BadRequest, StorageFailed, Timeout
from ..errors.control import NoSuchDownload
from ..errors.policy import DownloadHeld
from ..inspection import audits, downloaded_text, element, har, messages, requests, site_data
from ..inspection.listing import Asking
from ..page.reading.snapshot import budget_of
from ..page.reporting.grammar import quoted
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from .call_scope import events_of, simple_call
from .session import Session


async def inspect(session: Session, request: InspectRequest) -> InspectResponse:
    shared = session.shared
    budget = budget_of(SnapshotRequest(max_bytes=request.max_bytes))
    asking = Asking(shared.secrets, budget, request.reveal)
    match subject := request.WhichOneof("subject"):
        case "console":
            return await messages.inspect(shared.console, request.console, asking)
        case "network":
            return await requests.inspect(shared.network, request.network, asking)
        case "downloads":
            return site_data.downloads(shared.downloads, asking)
        case "download":
            return await _download_text(session, request, asking)
        case None:
            raise BadRequest(problem="the request names nothing to inspect")
    deadline = Deadline.of(request.timeout_ms)
    async with simple_call(
        session, request.timeout_ms, "inspecting", "The page is busy."
    ) as running:
        if subject == "cookies":
            reply = site_data.cookies(await running.checkpointer.cookies(), asking)
        elif subject == "storage":
            await running.checkpointer.read_storage(everything=True)
            reply = site_data.storage(shared.storage, await running.browser.current(), asking)
        elif subject == "performance":
            reply = await audits.performance(running.browser, asking)
        elif subject in ("layout", "a11y"):
            reply = await audits.inspect(running.browser, subject, asking)  # type: ignore[arg-type,unused-ignore]
        else:
            reply = await element.inspect(running.browser, request.element, asking, deadline)
    reply.events.extend(events_of(session))
    return reply


async def export_har(session: Session, request: ExportHarRequest) -> tuple[bytes, list[Event]]:
    asking, ms = Asking(session.shared.secrets, 0, request.reveal), request.timeout_ms or DEFAULT_MS
    try:
        async with asyncio.timeout(ms / 1000):
            return await har.export(session.shared.network, request.query, asking)
    except TimeoutError:
        raise Timeout(what="reading the bodies", ms=ms, state="Nothing was saved.") from None


def _find_download(session: Session, name: str) -> Path:
    downloads = session.shared.downloads
    named = (one for one in downloads.finished() if name in (one.name, downloads.path_of(one)))
    if not (name and (path := next(named, None))):
        if any(one.name == name for one in downloads.held()):
            raise DownloadHeld(name=quoted(name))
        raise NoSuchDownload(name=quoted(name))
    return path


async def _download_text(
    session: Session, request: InspectRequest, asking: Asking
) -> InspectResponse:
    path, ms = _find_download(session, request.download.name), request.timeout_ms or DEFAULT_MS
    is_whole = bool(request.download.pages) and not request.max_bytes
    try:
        async with asyncio.timeout(ms / 1000):
            return await downloaded_text.inspect(path, request.download, asking, is_whole)
    except TimeoutError:
        raise Timeout(what="reading the file", ms=ms, state="Ask for fewer pages.") from None


async def read_download(session: Session, name: str, chunk_bytes: int) -> AsyncIterator[bytes]:
    downloads, path = session.shared.downloads, _find_download(session, name)
    try:
        with path.open("rb") as file:
            while chunk := await asyncio.to_thread(file.read, chunk_bytes):
                yield chunk
    except OSError as error:
        raise StorageFailed(path=downloads.path_of(path) or name, cause=error.strerror) from error
