"""Appends a session's pictures, and its pointer, to a file from which a video can be made.

The file is a line of JSON with its `format`, and then entries. Each is an `ENTRY` and any JPEG.
It can be read at every moment, so it outlasts the browser, the broker and the session.
"""

import base64
import contextlib
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson

from ...cdp.connection import Json

FORMAT = 1
MOST_SECONDS = 1800
MOST_BYTES = 500 << 20
ENTRY = struct.Struct("<cdffI")
PICTURE, MOVE, PRESS, FULL = b"i", b"m", b"p", b"f"


class Entry(NamedTuple):
    kind: bytes
    at: float
    # In CSS pixels: a picture's size, or the pointer's place.
    x: float
    y: float
    jpeg: bytes


def header_of(file: BinaryIO) -> Json:
    header: Json = orjson.loads(file.readline(1000))
    if header["format"] != FORMAT:
        raise ValueError(header)
    return header


def entries(file: BinaryIO) -> Iterator[Entry]:
    """From after the header, to the last that is whole."""
    while len(start := file.read(ENTRY.size)) == ENTRY.size:
        *fields, size = ENTRY.unpack(start)
        if len(jpeg := file.read(size)) < size:
            return
        yield Entry(*fields, jpeg)  # type: ignore[call-arg]


class Recorder:
    def __init__(self, path: Path, began: float, most_bytes: int) -> None:
        self._path = path
        self._began = began
        self._most_bytes = most_bytes
        self._last: Json | None = None
        self.is_full = False

    @classmethod
    def begin(cls, path: Path, owner: str, room: int | None) -> "Recorder":
        """`owner` tells its session from a later one of the same name. `room` is a quota's."""
        limits = {"began": time.time(), "most_bytes": min(MOST_BYTES, room or MOST_BYTES)}
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.write_bytes(orjson.dumps({"format": FORMAT, "owner": owner, **limits}) + b"\n")
        return cls(path, limits["began"], int(limits["most_bytes"]))

    @classmethod
    def resume(cls, path: Path, owner: str) -> "Recorder | None":
        """After another broker, which may have died in the middle of an entry."""
        with contextlib.suppress(OSError, ValueError, LookupError), path.open("r+b") as file:
            if (header := header_of(file))["owner"] == owner:
                recorder, whole = cls(path, header["began"], header["most_bytes"]), file.tell()
                for entry in entries(file):
                    recorder.is_full, whole = entry.kind == FULL, file.tell()
                file.truncate(whole)
                return recorder
        return None

    def picture(self, frame: Json) -> None:
        """`frame` is CDP's screencastFrame."""
        if frame is not self._last:
            self._last, shown = frame, frame["metadata"]
            size = (
                shown[side] / shown["pageScaleFactor"] for side in ("deviceWidth", "deviceHeight")
            )
            self._add(PICTURE, *size, jpeg=base64.b64decode(frame["data"]))  # type: ignore[misc]

    def pointer(self, event: Json) -> None:
        if event["type"] != "mouseReleased":
            is_down = event["type"] == "mousePressed" or event.get("buttons")
            self._add(PRESS if is_down else MOVE, event["x"], event["y"])

    def _add(self, kind: bytes, x: float, y: float, jpeg: bytes = b"") -> None:
        if self.is_full:
            return
        try:
            with self._path.open("ab") as file:
                is_late = time.time() - self._began > MOST_SECONDS
                if is_late or file.tell() + len(jpeg) > self._most_bytes:
                    self.is_full, kind, jpeg = True, FULL, b""
                file.write(ENTRY.pack(kind, time.time(), x, y, len(jpeg)) + jpeg)
        except OSError:
            self.is_full = True
