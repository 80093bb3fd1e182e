"""Whether a stream is a terminal to decorate, and the spinner that is shown on one."""

import contextlib
import itertools
import os
import threading
from collections.abc import Iterator

from ..transport.invocation import Invocation

_QUIET_SECONDS = 0.5
_FRAME_SECONDS = 0.1
# The cursor stays on the frame, so that erasing spares a prompt that has come in the meantime.
_FRAMES = (b"|\b", b"/\b", b"-\b", b"\\\b")
_ERASE = b"\x1b[K"


def is_decorated(invocation: Invocation, stream: int) -> bool:
    variables = invocation.environment
    return os.isatty(stream) and not variables.get("NO_COLOR") and variables.get("TERM") != "dumb"


@contextlib.contextmanager
def spinner(invocation: Invocation) -> Iterator[None]:
    """Turns on stderr from a moment after the start until the command first reads or writes."""
    if not is_decorated(invocation, invocation.stderr):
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
