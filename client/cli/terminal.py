"""Decides whether a stream gets colour, and shows a spinner while a command runs."""

import contextlib
import itertools
import os
import threading
from collections.abc import Iterator

from ..transport.invocation import Invocation

_SPINNER_DELAY_SECONDS = 0.5
_FRAME_SECONDS = 0.1
# Each frame ends with a backspace, so erasing needs no cursor movement. It therefore leaves alone a
# shell prompt that was printed in the meantime.
_FRAMES = (b"|\b", b"/\b", b"-\b", b"\\\b")
_ERASE = b"\x1b[K"


def supports_ansi(invocation: Invocation, stream: int) -> bool:
    """Returns whether the stream is a terminal on which colour and a spinner are wanted."""
    variables = invocation.environment
    return os.isatty(stream) and not variables.get("NO_COLOR") and variables.get("TERM") != "dumb"


@contextlib.contextmanager
def spinner(invocation: Invocation) -> Iterator[None]:
    """Shows a spinner on stderr, after a short delay, until the command first reads or writes."""
    if not supports_ansi(invocation, invocation.stderr):
        yield
        return
    done = threading.Event()

    def spin() -> None:
        if done.wait(_SPINNER_DELAY_SECONDS):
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
