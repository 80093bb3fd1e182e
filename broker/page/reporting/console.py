"""What the session's pages have logged and thrown."""

import re
from collections import deque

from browserd.v1 import event_pb2

from ...cdp.connection import Json
from .grammar import inline
from .journal import Journal

_MOST_MESSAGES = 1000
_MOST_CHARACTERS = 2000
_LEVELS = {level: level for level in ("debug", "info", "warning", "error")} | {"assert": "error"}


def describe(value: Json) -> str:
    """A CDP RemoteObject, much as a console shows it."""
    preview = value.get("preview")
    if preview and value.get("subtype") in (None, "array"):
        is_array = value.get("subtype") == "array"
        items = [
            item.get("value", "") if is_array else f"{item['name']}: {item.get('value', '')}"
            for item in preview["properties"]
        ]
        listed = ", ".join(items + ["…"] * preview["overflow"])
        return f"[{listed}]" if is_array else f"{{{listed}}}"
    if value["type"] == "boolean":
        return str(value["value"]).lower()
    return str(value.get("description") or value.get("value", value.get("subtype", value["type"])))


def thrown(details: Json) -> str:
    """The message of CDP ExceptionDetails, without its stack."""
    text = describe(details["exception"]) if "exception" in details else str(details["text"])
    return text.partition("\n    at ")[0]


def _formatted(values: list[Json]) -> str:
    """The arguments of a console call, with the directives in the first filled in."""
    words = deque(map(describe, values))
    if len(words) > 1 and values[0]["type"] == "string":

        def fill(directive: re.Match[str]) -> str:
            word = words.popleft() if words else directive[0]
            return "" if directive[0] == "%c" else word

        first = re.sub("%[sdifoOc]", fill, words.popleft())
        words.appendleft(first)
    return " ".join(words)


class Console:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # How often each level, text and source has come, the latest last.
        self.messages: dict[tuple[str, str, str], int] = {}
        self.dropped = 0

    def logged(self, params: Json) -> None:
        callers = params.get("stackTrace", {}).get("callFrames") or [{}]
        self._add(_LEVELS.get(params["type"], "log"), _formatted(params["args"]), callers[0])

    def told(self, entry: Json) -> None:
        """By the browser, which explains refusals such as those of CORS and CSP."""
        if entry["level"] in ("warning", "error") and entry["source"] not in ("network", "worker"):
            self._add(entry["level"], entry["text"], entry)

    def threw(self, params: Json) -> None:
        details = params["exceptionDetails"]
        message = self._journal.mask(thrown(details))[:_MOST_CHARACTERS]
        self._add("uncaught", message, details)
        text = f"page error: {inline(message)}"
        self._journal.add(event_pb2.EVENT_KIND_PAGE_ERROR, text, message=message)

    def _add(self, level: str, text: str, place: Json) -> None:
        mask = self._journal.mask
        line = f":{place['lineNumber'] + 1}" if "lineNumber" in place else ""
        source = mask(place["url"])[:300] + line if place.get("url") else ""
        key = level, mask(text)[:_MOST_CHARACTERS], source
        self.messages[key] = self.messages.pop(key, 0) + 1
        if len(self.messages) > _MOST_MESSAGES:
            self.dropped += self.messages.pop(next(iter(self.messages)))
