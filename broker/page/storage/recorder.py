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

import msgspec

from ...cdp.connection import Json

FORMAT = 1
MAX_SECONDS = 1800
MAX_BYTES = 500 << 20
_MAX_HEADER_BYTES = 8 << 20
# An entry has its kind, its time, x, y, and the length of the JPEG that follows.
ENTRY = struct.Struct("<cdffI")
PICTURE, MOVE, PRESS, FULL = b"i", b"m", b"p", b"f"


class Entry(NamedTuple):
    kind: bytes
    at: float
    # These are a picture's size or the pointer's position, in CSS pixels.
    x: float
    y: float
    jpeg: bytes


def header_of(file: BinaryIO) -> Json:
    """Reads a recording's first line, and raises ValueError if its format is unknown."""
    header: Json = msgspec.json.decode(file.readline(_MAX_HEADER_BYTES))
    if header["format"] != FORMAT:
        raise ValueError(header)
    return header


def variables_of(path: Path) -> dict[str, str]:
    """Returns the variables that chose the recorded session's browser, if the file has them."""
    with path.open("rb") as file:
        return dict(header_of(file).get("variables", {}))


def entries(file: BinaryIO) -> Iterator[Entry]:
    """Yields the entries that follow the header, up to the last that is whole."""
    while len(start := file.read(ENTRY.size)) == ENTRY.size:
        *fields, size = ENTRY.unpack(start)
        if len(jpeg := file.read(size)) < size:
            return
        yield Entry(*fields, jpeg)  # type: ignore[call-arg]


class Recorder:
    def __init__(self, path: Path, began: float, max_bytes: int) -> None:
        self._path = path
        self._began = began
        self._max_bytes = max_bytes
        self._last: Json | None = None
        self.is_full = False

    @classmethod
    def begin(
        cls, path: Path, owner: str, quota_bytes: int | None, variables: dict[str, str]
    ) -> "Recorder":
        """Starts a recording, which may take up to `quota_bytes` if that is given.

        `owner` tells its session from a later one of the same name. `variables` will choose the
        browser that encodes the video, when the session may have ended.
        """
        limits = {"began": time.time(), "most_bytes": min(MAX_BYTES, quota_bytes or MAX_BYTES)}
        path.parent.mkdir(mode=0o700, exist_ok=True)
        header = {"format": FORMAT, "owner": owner, "variables": variables, **limits}
        path.write_bytes(msgspec.json.encode(header) + b"\n")
        return cls(path, limits["began"], int(limits["most_bytes"]))

    @classmethod
    def resume(cls, path: Path, owner: str) -> "Recorder | None":
        """Continues an earlier broker's recording, or returns None if `owner` has none.

        That broker may have died in the middle of an entry.
        """
        with contextlib.suppress(OSError, ValueError, LookupError), path.open("r+b") as file:
            if (header := header_of(file))["owner"] == owner:
                recorder, whole = cls(path, header["began"], header["most_bytes"]), file.tell()
                for entry in entries(file):
                    recorder.is_full, whole = entry.kind == FULL, file.tell()
                file.truncate(whole)
                return recorder
        return None

    def picture(self, frame: Json) -> None:
        """Appends a CDP screencastFrame, unless it is the one that was appended last."""
        if frame is not self._last:
            self._last, shown = frame, frame["metadata"]
            size = (
                shown[side] / shown["pageScaleFactor"] for side in ("deviceWidth", "deviceHeight")
            )
            self._add(PICTURE, *size, jpeg=base64.b64decode(frame["data"]))  # type: ignore[misc]

    def pointer(self, event: Json) -> None:
        """Appends the position of a CDP mouse event, and whether a button is down."""
        if event["type"] != "mouseReleased":
            is_down = event["type"] == "mousePressed" or event.get("buttons")
            self._add(PRESS if is_down else MOVE, event["x"], event["y"])

    def _add(self, kind: bytes, x: float, y: float, jpeg: bytes = b"") -> None:
        """Appends an entry. At the limit of time or size it appends FULL instead, and stops."""
        if self.is_full:
            return
        try:
            with self._path.open("ab") as file:
                is_late = time.time() - self._began > MAX_SECONDS
                if is_late or file.tell() + len(jpeg) > self._max_bytes:
                    self.is_full, kind, jpeg = True, FULL, b""
                file.write(ENTRY.pack(kind, time.time(), x, y, len(jpeg)) + jpeg)
        except OSError:
            self.is_full = True
