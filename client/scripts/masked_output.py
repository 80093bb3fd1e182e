"""Has the broker mask a script's output and result, since only it knows the session's secrets."""

import codecs
import contextlib
import os
import select
import threading
from collections.abc import Iterator

from browserd.v1.run_pb2 import MaskRequest

from ..transport.connection import connect
from ..transport.errors import Failure
from ..transport.invocation import Invocation

_CHUNK_SIZE = 1 << 19
_MAX_LINE_CHARACTERS = 16 << 20
_POLL_SECONDS = 0.05


def masked(invocation: Invocation, text: str, is_json: bool = False) -> str:
    """Returns the text with the session's secrets masked by the broker.

    It connects each time, since the broker may be replaced while a script runs.
    """
    broker, text = connect(invocation), text.encode(errors="backslashreplace").decode()
    pieces = (
        MaskRequest(
            session=invocation.session, text=text[start : start + _CHUNK_SIZE], is_json=is_json
        )
        for start in range(0, len(text) or 1, _CHUNK_SIZE)
    )
    return "".join(reply.text for reply in broker.stream(broker.browser.Mask, pieces))


def _print(invocation: Invocation, text: str) -> None:
    """Writes the text to stderr, masked, or a notice if it cannot be masked."""
    try:
        text = text and masked(invocation, text)
    except Failure as failure:
        text = f"(what the script printed could not be masked, and is left out: {failure.reason})\n"
    with contextlib.suppress(OSError), open(invocation.stderr, "wb", closefd=False) as stderr:
        stderr.write(text.encode())


def _relay(invocation: Invocation, pipe: int, ended: threading.Event) -> None:
    """Copies the pipe to stderr, masked, until the script has ended.

    It sends whole lines, so that no secret is split. A stray process may keep the pipe open.
    """
    decoder, buffered = codecs.getincrementaldecoder("utf-8")("replace"), ""
    while True:
        had_ended = ended.is_set()
        if not select.select([pipe], [], [], 0 if had_ended else _POLL_SECONDS)[0]:
            if had_ended:
                break
            continue
        if not (data := os.read(pipe, _CHUNK_SIZE)):
            break
        buffered += decoder.decode(data)
        end = len(buffered) if len(buffered) > _MAX_LINE_CHARACTERS else buffered.rfind("\n") + 1
        _print(invocation, buffered[:end])
        buffered = buffered[end:]
    _print(invocation, buffered + decoder.decode(b"", final=True))


@contextlib.contextmanager
def masked_stderr(invocation: Invocation) -> Iterator[int]:
    """Yields a descriptor whose text reaches the invocation's stderr, masked."""
    reading, writing = os.pipe()
    ended = threading.Event()
    relay = threading.Thread(target=_relay, args=(invocation, reading, ended), daemon=True)
    relay.start()
    try:
        yield writing
    finally:
        os.close(writing)
        ended.set()
        relay.join()
        os.close(reading)
