"""Writes a Python script's value as JSON. What JSON cannot hold is described, never dropped."""

import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import math
import pathlib
import uuid
from collections.abc import Iterable, Mapping


def as_json(value: object) -> bytes:
    written = json.dumps(_to_json_data(value, set()), ensure_ascii=False, separators=(",", ":"))
    # For half of a surrogate pair, Python's escape is also JSON's.
    return written.encode(errors="backslashreplace")


def _to_json_data(value: object, ancestor_ids: set[int]) -> object:
    """Returns the value as data for JSON. `ancestor_ids` are the ids of the containers above it."""
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case None | str() | int() | float():
            return value
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal() | pathlib.PurePath() | uuid.UUID():
            return str(value)
        case enum.Enum():
            return _to_json_data(value.value, ancestor_ids)
        case bytes() | bytearray():
            return f"[{len(value)} bytes]"
        case BaseException():
            return f"{type(value).__name__}: {value}"
        case _ if inspect.iscoroutine(value):
            value.close()
            return f"[coroutine {value.__qualname__}, which was not awaited]"
        case _ if inspect.isroutine(value) or inspect.isclass(value):
            return f"[function {value.__name__}]"
        case _ if id(value) in ancestor_ids:
            return "[circular reference]"
    inner = ancestor_ids | {id(value)}
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_key(key): _to_json_data(item, inner) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_to_json_data(item, inner) for item in value]
    return f"[{type(value).__name__}]"


def _key(key: object) -> object:
    return key if isinstance(key, str | int | float | None) else str(key)
