"""Colour and a spinner, for a person at a terminal. Nothing here touches a pipe or a file."""

import contextlib
import itertools
import os
import re
import threading
from collections.abc import Iterator

from .invocation import Invocation

_QUIET_SECONDS = 0.5
_FRAME_SECONDS = 0.1
# The cursor stays on the frame, so that erasing spares a prompt that has come in the meantime.
_FRAMES = (b"|\b", b"/\b", b"-\b", b"\\\b")
_ERASE = b"\x1b[K"

_PARTS = (
    r"(?m)(?P<error>^error [A-Z_]+:)|(?P<ok>^ok\b)|(?P<note>^<sys>.*</sys>$)"
    r"|(?P<number>(?<!\\)\[\d+\](?=<))"
)
_COLOURS = {"error": 31, "ok": 32, "note": 33, "number": 36}


def _is_decorated(invocation: Invocation, stream: int) -> bool:
    variables = invocation.environment
    return os.isatty(stream) and not variables.get("NO_COLOR") and variables.get("TERM") != "dumb"


def coloured(invocation: Invocation, stream: int, text: str) -> str:
    if not _is_decorated(invocation, stream):
        return text
    return re.sub(
        _PARTS, lambda part: f"\x1b[{_COLOURS[str(part.lastgroup)]}m{part[0]}\x1b[0m", text
    )


@contextlib.contextmanager
def spinner(invocation: Invocation) -> Iterator[None]:
    """Turns on stderr from a moment after the start until the command first reads or writes."""
    if not _is_decorated(invocation, invocation.stderr):
        yield
        return
    done = threading.Event()

    def spin() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        with contextlib.suppress(OSError):
            for frame in itertools.cycle(_FRAMES):
                os.write(invocation.stderr, frame)
                if done.wait(_FRAME_SECONDS):
                    break
            os.write(invocation.stderr, _ERASE)

    def stop() -> None:
        done.set()
        thread.join()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    invocation.before_io = stop
    try:
        yield
    finally:
        stop()
