"""Splits a byte stream into CDP messages. The keeper uses this, so it imports next to nothing."""

from collections.abc import Callable


def messages_to(handle: Callable[[bytes], None]) -> Callable[[bytes], None]:
    """Returns a function that takes bytes, and passes each whole message to `handle`."""
    pieces: list[bytes] = []

    def feed(data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message = b"".join([*pieces, end])
            pieces.clear()
            handle(message)
        pieces.append(rest)

    return feed
