"""What the session's pages have logged and thrown."""

from collections import deque

from browserd.v1 import event_pb2
from browserd.v1.inspect_pb2 import ConsoleMessage

from ..cdp.connection import Json
from .grammar import inline
from .journal import Journal

_MOST_MESSAGES = 1000
_MOST_CHARACTERS = 2000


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


class Console:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.messages: deque[ConsoleMessage] = deque(maxlen=_MOST_MESSAGES)
        self.dropped = 0

    def logged(self, params: Json) -> None:
        callers = params.get("stackTrace", {}).get("callFrames") or [{}]
        self._add(params["type"], " ".join(map(describe, params["args"])), callers[0])

    def threw(self, params: Json) -> None:
        details = params["exceptionDetails"]
        message = self._journal.mask(thrown(details))[:_MOST_CHARACTERS]
        self._add("uncaught", message, details)
        text = f"page error: {inline(message)}"
        self._journal.add(event_pb2.EVENT_KIND_PAGE_ERROR, text, message=message)

    def _add(self, level: str, text: str, place: Json) -> None:
        source = f"{place['url'][:300]}:{place['lineNumber'] + 1}" if place.get("url") else ""
        text = self._journal.mask(text)[:_MOST_CHARACTERS]
        last = self.messages[-1] if self.messages else None
        if last and (last.level, last.text, last.source) == (level, text, source):
            last.count += 1
            return
        self.dropped += len(self.messages) == _MOST_MESSAGES
        self.messages.append(ConsoleMessage(level=level, text=text, source=source, count=1))
