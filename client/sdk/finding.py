"""Turns what a name has matched into one element, or into an error with the candidates."""

import json
from collections.abc import Sequence

from browserd.v1.snapshot_pb2 import Element, SnapshotResponse

from ..core.public_errors import AmbiguousElement, ElementNotFound

_MAX_LISTED = 10


def only_match(reply: SnapshotResponse, name: str, kind: str | None) -> Element:
    """Returns the only element that matched, or raises AmbiguousElement or ElementNotFound."""
    matches = list(reply.snapshot.elements)
    if len(matches) == 1:
        return matches[0]
    sought = _quoted(name) + (f" of kind {_quoted(kind)}" if kind is not None else "")
    error: AmbiguousElement | ElementNotFound
    if matches:
        message = (
            f"{len(matches)} elements match {sought}: {_describe_elements(matches)}. "
            "Give a kind or `within`, or take one of `candidates`."
        )
        error = AmbiguousElement("AMBIGUOUS_ELEMENT", message)
    else:
        matches = list(reply.nearest)
        advice = (
            f"The nearest: {_describe_elements(matches)}."
            if matches
            else "See `snapshot(all=True)`."
        )
        error = ElementNotFound("ELEMENT_NOT_FOUND", f"no element matches {sought}. {advice}")
    error.candidates = matches
    raise error


def _quoted(text: str) -> str:
    return json.dumps(text[:80], ensure_ascii=False)


def _describe_elements(elements: Sequence[Element]) -> str:
    shown = [
        f"[{element.number}] {element.kind} {_quoted(element.name)}"
        for element in elements[:_MAX_LISTED]
    ]
    more = len(elements) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")
