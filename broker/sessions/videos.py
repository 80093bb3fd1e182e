"""The calls that record a session as a video. Saving one may launch a browser to encode it."""

import asyncio
import contextlib
import dataclasses
import os
import tempfile
import time
import weakref
from collections.abc import AsyncIterator
from pathlib import Path

from browserd.v1 import event_pb2
from browserd.v1.event_pb2 import Event
from browserd.v1.files_pb2 import StopRecordingResponse

from ..cdp.errors import CdpError
from ..chromium.command import BROWSER_VARIABLES
from ..errors import BadRequest, BrowserLost, NoBrowser, NoSuchSession, StorageFailed
from ..errors.control import AlreadyRecording, CaptureFailed, NoRecording, VideoFailed
from ..page.storage import recorder, video_encoding
from ..page.storage.recorder import Recorder
from ..page.storage.video_encoding import Video
from ..page.tabs import seeding
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from . import starting
from .call_queue.call_scope import browser_call, take_events
from .call_queue.session import Session
from .persistence.files import name_of
from .persistence.records import Settings
from .settings.ownership_hooks import OwnershipHooks
from .settings.tenant import Tenant

# No session can have this name, so the encoder's browser shares no files with one.
_ENCODER_NAME = "video+encoder"
_MAX_UNSAVED = 20
_PICTURE_SECONDS = 5
# Stopping waits this long, so that the last step's effect is drawn.
_LAST_PICTURE_SECONDS = 0.4
_CHUNK_SIZE = 1 << 19
_TRUNCATED = (
    f"the video ends early: a recording can take {recorder.MAX_SECONDS // 60} minutes, and "
    f"{recorder.MAX_BYTES >> 20} MiB or what the disk quota leaves"
)

# A tenant's videos are encoded in turn, since no quota counts the encoder's browser.
_encoding_locks = weakref.WeakKeyDictionary[Tenant, asyncio.Lock]()


async def start(session: Session, timeout_ms: int, max_bytes: int | None) -> list[Event]:
    """Starts to record the session's screen, within `max_bytes` of disk if that is given."""
    path, screen = session.process.tenant.recording_of(session.name), session.process.screen
    async with browser_call(session, timeout_ms, "starting the recording", "It may have begun."):
        if path.exists():
            raise AlreadyRecording(name=session.name)
        if len(unsaved := [*path.parent.glob("*.pictures")]) >= _MAX_UNSAVED:
            raise AlreadyRecording(name=name_of(min(unsaved, key=os.path.getmtime).stem))
        record = session.process.record
        variables = record.settings.variables
        chosen = {name: variables[name] for name in BROWSER_VARIABLES & variables.keys()}
        try:
            screen.recorder = Recorder.begin(path, record.hook_name, max_bytes, chosen)
        except OSError as error:
            raise StorageFailed(path="the recording", cause=error.strerror) from None
        screen.start_screencast()
        if await session.process.changes.until(lambda: screen.frame, _PICTURE_SECONDS):
            screen.recorder.picture(screen.frame)
    return take_events(session)


async def stop(
    tenant: Tenant, name: str, session: Session | None, format: str
) -> AsyncIterator[StopRecordingResponse]:
    """Ends the recording, yields it as an encoded video, and deletes it.

    The session may have ended.
    """
    if format not in ("mp4", "webm"):
        raise BadRequest(problem="a video is saved as .mp4 or .webm")
    if not (path := tenant.recording_of(name)).exists():
        raise NoRecording(name=name) if session else NoSuchSession(name=name)
    end = path.stat().st_mtime
    if session and session.process.screen.recorder:
        await asyncio.sleep(_LAST_PICTURE_SECONDS)
        session.process.screen.recorder, end = None, time.time()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        async with _encoding_locks.setdefault(tenant, asyncio.Lock()):
            video = await _encode(tenant, session, path, end, made := Path(folder, f"a.{format}"))
        events = (
            [Event(kind=event_pb2.EVENT_KIND_INCOMPLETE, text=_TRUNCATED)] if video.is_cut else []
        )
        with made.open("rb") as file:
            while chunk := file.read(_CHUNK_SIZE):
                yield StopRecordingResponse(video=chunk, events=events)
                events = []
    path.unlink(missing_ok=True)


async def _encode(
    tenant: Tenant, session: Session | None, recording: Path, end: float, target: Path
) -> Video:
    """Encodes a recording that stopped at the Unix time `end` as the file `target`.

    A recording with no picture is deleted. After any other failure, it is kept for another attempt.
    """
    try:
        video = (
            await asyncio.to_thread(Video.of, recording, end) if recording.stat().st_size else None
        )
        if not (video and video.frame_count):
            recording.unlink()
            raise CaptureFailed(cause="the recording has no picture")
        async with (
            _encoding_browser(tenant, session, recorder.variables_of(recording)) as browser,
            seeding.empty_page(browser, "http://localhost") as page,
        ):
            await video_encoding.encode(video, page, target)
    except NoBrowser as error:
        cause = (
            f"it takes a Chromium to encode it, and {error.facts.get('problem', 'none started')}"
        )
        raise VideoFailed(cause=cause, fix=error.facts["fix"]) from None
    except (BrowserLost, CdpError):
        raise VideoFailed(cause="the browser failed while encoding it", fix="Try again.") from None
    except OSError as error:
        raise VideoFailed(cause=error.strerror, fix="Check the broker's disk.") from None
    except (ValueError, LookupError):
        fix = f"Delete {recording.name} from the broker's folder `recordings`."
        raise VideoFailed(
            cause="its recording is damaged, or from a later browserd", fix=fix
        ) from None
    return video


@contextlib.asynccontextmanager
async def _encoding_browser(
    tenant: Tenant, session: Session | None, variables: dict[str, str]
) -> AsyncIterator[Browser]:
    """Yields a new browser, which `variables` choose, and removes it afterwards.

    If this machine has none, an attached session lends its own.
    """
    # The browser belongs to no session, so a fleet need not know of it.
    alone = dataclasses.replace(tenant, ownership_hooks=OwnershipHooks())
    process = starting.new_process(alone, _ENCODER_NAME, Settings(variables=variables))
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(process.remove)
        deadline = Deadline(DEFAULT_MS)
        try:
            running = await process.launch(deadline)
        except NoBrowser:
            if not (session and session.process.is_attached):
                raise
            await stack.enter_async_context(session.turn(deadline))
            running = await session.awake(deadline)
        yield running.browser
