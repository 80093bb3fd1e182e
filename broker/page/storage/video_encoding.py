"""python -m browserd.broker.page.storage.video_encoding RECORDING VIDEO END

Makes a video of a recording, with the pointer drawn on it, up to the time END. It prints whether
the recording had reached its limit.
"""

import os
import sys
from fractions import Fraction
from typing import Any

import av

from . import recorder
from .recorder import Entry

_CODECS: dict[str, tuple[str, dict[str, str]]] = {
    "mp4": ("libx264", {"preset": "veryfast", "crf": "26", "tune": "stillimage", "bf": "0"}),
    "webm": ("libvpx", {"deadline": "realtime", "cpu-used": "8", "crf": "12", "b": "2M"}),
}
_MILLISECOND = Fraction(1, 1000)
# Some players need a picture now and then, and all need a moment to show the last.
_STILL_MS = 1000
_SHORTEST_MS = 40
_RADIUS = 9
_COLOURS = {recorder.MOVE: b"\x20\x20\x20", recorder.PRESS: b"\xe0\x20\x20"}
_WHITE = b"\xff\xff\xff"


class _Canvas:
    """Of the first picture's size. One of another shape is fitted into it."""

    def __init__(self) -> None:
        self._decoder: Any = av.CodecContext.create("mjpeg", "r")
        self.width = self.height = 0
        self._pixels = bytearray()
        # The video's pixels to a CSS pixel.
        self._scale = 1.0

    def show(self, picture: Entry) -> None:
        [frame] = self._decoder.decode(av.Packet(picture.jpeg))
        if not self.width:
            self.width, self.height = frame.width // 2 * 2, frame.height // 2 * 2
        fit = min(self.width / frame.width, self.height / frame.height)
        width, height = max(2, int(frame.width * fit)), max(2, int(frame.height * fit))
        plane = frame.reformat(width, height, "rgb24").planes[0]
        self._scale, rows = width / picture.x, memoryview(plane)
        self._pixels = bytearray(3 * self.width * self.height)
        for row in range(height):
            start = row * plane.line_size
            self._pixels[3 * row * self.width : 3 * (row * self.width + width)] = rows[
                start : start + 3 * width
            ]

    def frame(self, pointer: Entry | None) -> Any:
        pixels = bytearray(self._pixels)
        if pointer:
            x, y = round(pointer.x * self._scale), round(pointer.y * self._scale)
            for row in range(max(0, y - _RADIUS), min(self.height, y + _RADIUS + 1)):
                for column in range(max(0, x - _RADIUS), min(self.width, x + _RADIUS + 1)):
                    if (distance := abs(complex(column - x, row - y))) <= _RADIUS:
                        at = 3 * (row * self.width + column)
                        pixels[at : at + 3] = (
                            _WHITE if distance > _RADIUS - 2 else _COLOURS[pointer.kind]
                        )
        frame = av.VideoFrame(self.width, self.height, "rgb24")
        plane, length = frame.planes[0], 3 * self.width
        rows = (
            pixels[at : at + length].ljust(plane.line_size) for at in range(0, len(pixels), length)
        )
        plane.update(b"".join(rows))
        return frame


def main(source: str, target: str, end: str) -> None:
    os.nice(10)
    codec, options = _CODECS[target.rpartition(".")[2]]
    canvas, pointer, began, written, is_cut = _Canvas(), None, 0.0, -_SHORTEST_MS, False
    with (
        open(source, "rb") as file,
        av.open(target, "w", options={"movflags": "faststart"}) as video,
    ):
        stream: Any = None
        recorder.header_of(file)
        # When the state that has not been written yet came about.
        since = 0

        def write(until: int) -> None:
            nonlocal stream, written
            if not stream:
                stream = video.add_stream(codec, rate=25, options=options)
                stream.width, stream.height, stream.pix_fmt = canvas.width, canvas.height, "yuv420p"
                stream.time_base = stream.codec_context.time_base = _MILLISECOND
            frame = canvas.frame(pointer)
            for frame.pts in range(max(since, written + _SHORTEST_MS), until, _STILL_MS):
                written, frame.time_base = frame.pts, _MILLISECOND
                video.mux(stream.encode(frame))

        for entry in recorder.entries(file):
            now = round((entry.at - (began or entry.at)) * 1000)
            if is_cut := entry.kind == recorder.FULL:
                break
            if canvas.width and now > written + _SHORTEST_MS:
                write(now)
            if entry.kind == recorder.PICTURE:
                canvas.show(entry)
                began = began or entry.at
            else:
                pointer = entry
            since = now
        last = min(round((float(end) - began) * 1000), recorder.MOST_SECONDS * 1000)
        write(max(since if is_cut else last, since, written) + _STILL_MS + _SHORTEST_MS + 1)
        video.mux(stream.encode())
    print("cut" if is_cut else "whole")


if __name__ == "__main__":
    main(*sys.argv[1:])
