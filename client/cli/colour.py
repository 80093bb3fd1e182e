"""Colours a reply by its fields, so that text from a page cannot pass for a number or an event."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..core.rendering import sys_lines
from ..transport.errors import Failure

_RED, _GREEN, _YELLOW, _CYAN = 31, 32, 33, 36


def _coloured(text: str, colour: int) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m"


def of_failure(failure: Failure) -> str:
    """Returns the failure's line, with its reason in red."""
    return f"{_coloured(f'error {failure.reason}:', _RED)} {failure.message}"


def _spans(
    text: str, pieces: Iterable[tuple[str, str]], colour: int
) -> Iterator[tuple[int, int, int]]:
    """Yields the start, end and colour of each piece that is found in the text.

    Each piece is a pair: the text to colour, and the text that must follow it. The pieces are
    searched for in order.
    """
    position = 0
    for piece, following in pieces:
        start = text.find(piece + following, position)
        # A match after a backslash is page text that was escaped, so it is skipped.
        while start > 0 and text[start - 1] == "\\":
            start = text.find(piece + following, start + 1)
        if start >= 0:
            position = start + len(piece)
            yield start, position, colour


def of_reply(text: str, reply: Any) -> str:
    """Returns a reply's text with its outcomes, <sys> lines and element numbers coloured."""
    # The reply of a login or a hand-off holds an act's reply in `result`.
    reply = getattr(reply, "result", reply)
    outcomes = getattr(reply, "outcomes", ())
    elements = [item.element for item in outcomes if item.HasField("element")]
    elements += [item for change in getattr(reply, "changes", ()) for item in change.elements]
    elements += reply.snapshot.elements if hasattr(reply, "snapshot") else []
    spans = [
        *_spans(text, (("ok", f" {item.text}") for item in outcomes), _GREEN),
        *_spans(text, ((line, "") for line in sys_lines(getattr(reply, "events", ()))), _YELLOW),
        *_spans(text, ((f"[{item.number}]", f"<{item.kind}") for item in elements), _CYAN),
    ]
    parts, position = [], 0
    for start, end, colour in sorted(spans):
        if start >= position:
            parts += [text[position:start], _coloured(text[start:end], colour)]
            position = end
    return "".join([*parts, text[position:]])
