"""Splits a byte stream into CDP messages. The keeper uses this, so it imports next to nothing."""

from collections.abc import Callable


def messages_to(handle: Callable[[bytes], None]) -> Callable[[bytes], None]:
    """A function to feed bytes to, which hands on whole NUL-terminated messages."""
    pieces: list[bytes] = []

    def feed(data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message = b"".join([*pieces, end])
            pieces.clear()
            handle(message)
        pieces.append(rest)

    return feed
