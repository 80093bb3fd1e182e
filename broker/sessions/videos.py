"""The calls that record a session as a video."""

import asyncio
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path

from browserd.v1 import event_pb2
from browserd.v1.event_pb2 import Event
from browserd.v1.files_pb2 import StopRecordingResponse

from ..errors import BadRequest, NoSuchSession, StorageFailed
from ..errors.control import AlreadyRecording, CaptureFailed, NoRecording
from ..page.storage import recorder
from ..page.storage.recorder import Recorder
from .call_scope import events_of, simple_call
from .files import name_of
from .session import Session
from .tenant import Tenant

_ENCODER = "browserd.broker.page.storage.video_encoding"
_MOST_UNSAVED = 20
_PICTURE_SECONDS = 5
# For the last step's effect to be drawn.
_LAST_PICTURE_SECONDS = 0.4
_CHUNK = 1 << 19
_CUT = (
    f"the video ends early: a recording can take {recorder.MOST_SECONDS // 60} minutes, and "
    f"{recorder.MOST_BYTES >> 20} MiB or what the disk quota leaves"
)


async def start(session: Session, timeout_ms: int, room: int | None) -> list[Event]:
    path, screen = session.process.tenant.recording_of(session.name), session.shared.screen
    async with simple_call(session, timeout_ms, "starting the recording", "It may have begun."):
        if path.exists():
            raise AlreadyRecording(name=session.name)
        if len(unsaved := [*path.parent.glob("*.pictures")]) >= _MOST_UNSAVED:
            raise AlreadyRecording(name=name_of(min(unsaved, key=os.path.getmtime).stem))
        try:
            screen.recorder = Recorder.begin(path, session.shared.hook_name, room)
        except OSError as error:
            raise StorageFailed(path="the recording", cause=error.strerror) from None
        screen.wake()
        if await session.shared.until(lambda: screen.frame, _PICTURE_SECONDS):
            screen.recorder.picture(screen.frame)
    return events_of(session)


async def stop(
    tenant: Tenant, name: str, session: Session | None, format: str
) -> AsyncIterator[StopRecordingResponse]:
    if format not in ("mp4", "webm"):
        raise BadRequest(problem="a video is saved as .mp4 or .webm")
    if not (path := tenant.recording_of(name)).exists():
        raise NoRecording(name=name) if session else NoSuchSession(name=name)
    end = path.stat().st_mtime
    if session and session.shared.screen.recorder:
        await asyncio.sleep(_LAST_PICTURE_SECONDS)
        session.shared.screen.recorder, end = None, time.time()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        verdict = await _encode(path, video := Path(folder, f"video.{format}"), end)
        events = [Event(kind=event_pb2.EVENT_KIND_INCOMPLETE, text=_CUT)] * (verdict == b"cut")
        with video.open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield StopRecordingResponse(video=chunk, events=events)
                events = []
    path.unlink(missing_ok=True)


async def _encode(recording: Path, video: Path, end: float) -> bytes:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", _ENCODER, recording, video, str(end)),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env={},
    )
    try:
        printed, _ = await child.communicate()
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        if recording.stat().st_size < 1000:
            recording.unlink()
        raise CaptureFailed(cause="the recording has no picture, or the disk is full")
    return printed.strip()
