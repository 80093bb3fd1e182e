"""Makes a video of a recording. It chooses the frames, and an empty page draws and encodes them."""

import asyncio
import base64
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from browserd.payloads import bundle

from ...cdp.connection import Channel, Json
from ...cdp.errors import CdpError
from ...errors.control import VideoFailed
from . import recorder
from .recorder import Entry

# Some players need a picture now and then, and all need a moment to show the last.
_MAX_FRAME_MS = 1000
_MIN_FRAME_MS = 40
_FRAMES_PER_CALL = 25


@dataclass(frozen=True)
class Pointer:
    """The pointer's position in CSS pixels, and whether a button is down."""

    x: float
    y: float
    is_down: bool


@dataclass(frozen=True)
class Frame:
    start_ms: int
    end_ms: int
    # The JPEG is empty if the frame before had the same picture. It is sent as base64.
    jpeg: bytes
    css_width: float
    pointer: Pointer | None


@dataclass(frozen=True)
class Video:
    """A recording that has ended, and what one pass over its file has found."""

    recording: Path
    # The Unix time at which the recording ended.
    end: float
    frame_count: int
    # Whether the recording had reached its limit of time or size.
    is_cut: bool

    @classmethod
    def of(cls, recording: Path, end: float) -> "Video":
        """Reads a recording that was stopped at the Unix time `end`."""
        with recording.open("rb") as file:
            recorder.header_of(file)
            cuts = [entry.at for entry in recorder.entries(file) if entry.kind == recorder.FULL]
            end = min([end, *cuts])
            return cls(recording, end, sum(1 for _ in _frames(file, end)), bool(cuts))


def _scenes(file: BinaryIO, end: float) -> Iterator[tuple[int, Entry, Pointer | None]]:
    """Yields each picture and pointer that the screen had, with the time at which that ended.

    Times are in milliseconds from the first picture.
    """
    file.seek(0)
    recorder.header_of(file)
    picture, pointer, began, now = None, None, 0.0, 0
    for entry in recorder.entries(file):
        if entry.kind == recorder.FULL:
            break
        if picture:
            now = round((entry.at - began) * 1000)
            yield now, picture, pointer
        if entry.kind == recorder.PICTURE:
            picture, began = entry, began or entry.at
        else:
            pointer = Pointer(entry.x, entry.y, entry.kind == recorder.PRESS)
    if picture:
        last = round(min(end - began, recorder.MAX_SECONDS) * 1000)
        yield max(last, now) + _MAX_FRAME_MS, picture, pointer


def _frames(file: BinaryIO, end: float) -> Iterator[Frame]:
    """Yields the video's frames, each of which begins where the one before has ended.

    A brief scene is shown for `_MIN_FRAME_MS`, and any that ends within that time is left out.
    """
    start, shown = 0, None
    for until, picture, pointer in _scenes(file, end):
        while start < until:
            stop = max(start + _MIN_FRAME_MS, min(until, start + _MAX_FRAME_MS))
            yield Frame(start, stop, b"" if picture is shown else picture.jpeg, picture.x, pointer)
            start, shown = stop, picture


async def encode(video: Video, page: Channel, target: Path) -> None:
    """Writes the video to `target`, whose suffix is .mp4 or .webm.

    `page` must be an empty page in a secure context, since no other has the browser's encoders.
    """
    with video.recording.open("rb") as source, target.open("wb") as file:
        frames, format = _frames(source, video.end), target.suffix[1:]

        def next_frames() -> list[Frame]:
            return [*itertools.islice(frames, _FRAMES_PER_CALL)]

        async def call(function: str, *arguments: object) -> None:
            """Calls the page's encoder, and writes the pieces of the file that it returns."""
            for position, data in (await _call(page, encoder, function, *arguments))["value"]:
                file.seek(position)
                file.write(base64.b64decode(data))

        batch = await asyncio.to_thread(next_frames)
        window = (await page.call("Runtime.evaluate", expression="window"))["result"]
        arguments = format, batch[0].jpeg, video.frame_count
        encoder = await _call(page, window, bundle("video"), *arguments, by_value=False)
        if "objectId" not in encoder:
            raise VideoFailed(
                cause=f"this build of Chromium has no encoder for .{format}",
                fix="Save it in the other format, .mp4 or .webm.",
            )
        while batch:
            await call("function (frames) { return this.add(frames) }", batch)
            batch = await asyncio.to_thread(next_frames)
        await call("function () { return this.finish() }")


async def _call(
    page: Channel, this: Json, function: str, *arguments: Any, by_value: bool = True
) -> Json:
    """Calls a function on one of the page's objects, and returns CDP's object for the result."""
    answer = await page.call(
        "Runtime.callFunctionOn",
        objectId=this["objectId"],
        functionDeclaration=function,
        arguments=[{"value": argument} for argument in arguments],
        awaitPromise=True,
        returnByValue=by_value,
    )
    if "exceptionDetails" in answer:
        raise CdpError(answer["exceptionDetails"]["text"])
    result: Json = answer["result"]
    return result
