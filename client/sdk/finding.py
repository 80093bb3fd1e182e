"""Picks one element of a snapshot by its name."""

import difflib
import json
from collections.abc import Sequence

from browserd.v1.snapshot_pb2 import Element

from ..core.public_errors import AmbiguousElement, ElementNotFound

_MOST_LISTED = 10


def only_match(elements: Sequence[Element], name: str, kind: str | None) -> Element:
    # An element can be in a snapshot more than once.
    elements = list({one.number: one for one in elements}.values())
    pool = [one for one in elements if kind in (None, one.kind)]
    wanted = _folded(name)
    matches = (
        [one for one in pool if one.name == name]
        or [one for one in pool if _folded(one.name) == wanted]
        or [one for one in pool if wanted and wanted in _folded(one.name)]
    )
    if len(matches) == 1:
        return matches[0]
    sought = _quoted(name) + (f" of kind {_quoted(kind)}" if kind is not None else "")
    error: AmbiguousElement | ElementNotFound
    if matches:
        message = (
            f"{len(matches)} elements match {sought}: {_listed(matches)}. "
            "Give more of the name, a kind or `within`, or take one of `candidates`."
        )
        error = AmbiguousElement("AMBIGUOUS_ELEMENT", message)
    else:
        near = difflib.get_close_matches(wanted, {_folded(one.name) for one in elements}, 5)
        matches = [one for one in elements if _folded(one.name) in near]
        advice = f"The nearest: {_listed(matches)}." if matches else "See `snapshot(all=True)`."
        error = ElementNotFound("ELEMENT_NOT_FOUND", f"no element matches {sought}. {advice}")
    error.candidates = matches
    raise error


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def _quoted(text: str) -> str:
    return json.dumps(text[:80], ensure_ascii=False)


def _listed(elements: Sequence[Element]) -> str:
    shown = [f"[{one.number}] {one.kind} {_quoted(one.name)}" for one in elements[:_MOST_LISTED]]
    more = len(elements) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")
