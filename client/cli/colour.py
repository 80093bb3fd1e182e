"""Colours a reply by its fields, so that text from a page cannot pass for a number or an event."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..core.rendering import sys_lines
from ..transport.errors import Failure

_RED, _GREEN, _YELLOW, _CYAN = 31, 32, 33, 36


def _painted(text: str, colour: int) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m"


def of_failure(failure: Failure) -> str:
    return f"{_painted(f'error {failure.reason}:', _RED)} {failure.message}"


def _spans(
    text: str, pieces: Iterable[tuple[str, str]], colour: int
) -> Iterator[tuple[int, int, int]]:
    """Each piece is what to colour and what follows it. They stand in the text in this order."""
    done = 0
    for piece, following in pieces:
        start = text.find(piece + following, done)
        while start > 0 and text[start - 1] == "\\":
            start = text.find(piece + following, start + 1)
        if start >= 0:
            done = start + len(piece)
            yield start, done, colour


def of_reply(text: str, reply: Any) -> str:
    reply = getattr(reply, "result", reply)
    outcomes = getattr(reply, "outcomes", ())
    elements = [one.element for one in outcomes if one.HasField("element")]
    elements += [one for change in getattr(reply, "changes", ()) for one in change.elements]
    elements += reply.snapshot.elements if hasattr(reply, "snapshot") else []
    spans = [
        *_spans(text, (("ok", f" {one.text}") for one in outcomes), _GREEN),
        *_spans(text, ((line, "") for line in sys_lines(getattr(reply, "events", ()))), _YELLOW),
        *_spans(text, ((f"[{one.number}]", f"<{one.kind}") for one in elements), _CYAN),
    ]
    parts, done = [], 0
    for start, end, colour in sorted(spans):
        if start >= done:
            parts += [text[done:start], _painted(text[start:end], colour)]
            done = end
    return "".join([*parts, text[done:]])
