"""Records a session as a video."""

import os
from collections.abc import Iterator
from pathlib import Path

from browserd.v1.event_pb2 import Event
from browserd.v1.files_pb2 import (
    StartRecordingRequest,
    StartRecordingResponse,
    StopRecordingRequest,
)

from ..transport import saving
from ..transport.connection import connect
from ..transport.errors import Usage
from ..transport.invocation import Invocation
from .lifecycle import broker_of_session
from .values import require_name

_ENCODING_SECONDS = 3600


def start_recording(invocation: Invocation) -> StartRecordingResponse:
    """Begin a video, which follows the current tab and shows the pointer."""
    broker = broker_of_session(invocation)
    request = StartRecordingRequest(session=invocation.session, timeout_ms=invocation.timeout_ms)
    return broker.call(broker.browser.StartRecording, request)


def stop_recording(
    invocation: Invocation, file: str | os.PathLike[str]
) -> tuple[Path, list[Event]]:
    """Saves the video, and returns its path with the events that say what it lacks."""
    path, events = invocation.folder / file, list[Event]()
    if (suffix := path.suffix.lower()) not in (".mp4", ".webm") or path.is_dir():
        raise Usage("a video is saved as a .mp4 or a .webm file. Nothing was done.")
    broker = connect(invocation, start=True)
    request = StopRecordingRequest(session=require_name(invocation.session), format=suffix[1:])

    def chunks() -> Iterator[bytes]:
        for piece in broker.stream(broker.browser.StopRecording, request, _ENCODING_SECONDS):
            events.extend(piece.events)
            yield piece.video

    saving.save(invocation, path, chunks())
    return path, events
