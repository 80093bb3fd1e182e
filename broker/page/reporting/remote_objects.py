"""The values that CDP describes, as a console shows them."""

import re
from collections import deque

from ...cdp.connection import Json


def describe(value: Json) -> str:
    """Returns a CDP RemoteObject as text, much as a console shows it."""
    preview = value.get("preview")
    if preview and value.get("subtype") in (None, "array"):
        is_array = value.get("subtype") == "array"
        items = [
            item.get("value", "") if is_array else f"{item['name']}: {item.get('value', '')}"
            for item in preview["properties"]
        ]
        if preview["overflow"]:
            items.append("…")
        listed = ", ".join(items)
        return f"[{listed}]" if is_array else f"{{{listed}}}"
    if value["type"] == "boolean":
        return str(value["value"]).lower()
    text = str(value.get("description") or value.get("value", value.get("subtype", value["type"])))
    # An error's stack is reported separately.
    return text.partition("\n    at ")[0] if value.get("subtype") == "error" else text


def thrown(details: Json) -> str:
    """Returns the message of CDP ExceptionDetails, without its stack."""
    text = describe(details["exception"]) if "exception" in details else str(details["text"])
    return text.partition("\n    at ")[0]


def formatted(values: list[Json]) -> str:
    """Returns a console call's arguments as text, with the directives in the first filled in."""
    words = deque(map(describe, values))
    if len(words) > 1 and values[0]["type"] == "string":

        def fill(directive: re.Match[str]) -> str:
            word = words.popleft() if words else directive[0]
            return "" if directive[0] == "%c" else word

        first = re.sub("%[sdifoOc]", fill, words.popleft())
        words.appendleft(first)
    return " ".join(words)
