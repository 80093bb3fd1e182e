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
    written = json.dumps(_plain(value, set()), ensure_ascii=False, separators=(",", ":"))
    # For half of a surrogate pair, Python's escape is also JSON's.
    return written.encode(errors="backslashreplace")


def _plain(value: object, holders: set[int]) -> object:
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
            return _plain(value.value, holders)
        case bytes() | bytearray():
            return f"[{len(value)} bytes]"
        case BaseException():
            return f"{type(value).__name__}: {value}"
        case _ if inspect.iscoroutine(value):
            value.close()
            return f"[coroutine {value.__qualname__}, which was not awaited]"
        case _ if inspect.isroutine(value) or inspect.isclass(value):
            return f"[function {value.__name__}]"
        case _ if id(value) in holders:
            return "[circular reference]"
    inner = holders | {id(value)}
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_key(key): _plain(item, inner) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item, inner) for item in value]
    return f"[{type(value).__name__}]"


def _key(key: object) -> object:
    return key if isinstance(key, str | int | float | None) else str(key)
