"""Versioned JSON files that are private to the user, and are never seen half written."""

import asyncio
import contextlib
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec

from ..cdp.connection import Json
from ..errors import StorageFailed

Arguments = ParamSpec("Arguments")


class Unreadable(Exception):
    """Says why, as the end of a sentence."""


class FromTheFuture(Unreadable):
    """It must not be replaced, or passed over for an older one."""


def encode(version: int, fields: Json) -> bytes:
    """On one line. Half of a surrogate pair is written as JSON's own escape for it."""
    whole = {"format": version, **fields}
    text = json.dumps(whole, ensure_ascii=False, separators=(",", ":"), default=vars)
    return text.encode(errors="backslashreplace")


def write(path: Path, data: bytes, previous: Path | None = None) -> None:
    """What `path` held is moved to `previous`, if that is given."""
    draft = path.with_suffix(".new")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if previous and path.exists():
            path.replace(previous)
        draft.replace(path)
        sync(path.parent)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise StorageFailed(path=path, cause=error.strerror) from error


def overwrite(path: Path, offset: int, data: bytes) -> None:
    """For a few bytes within one sector, which a disk writes whole or not at all."""
    _write_at(path, offset, os.SEEK_SET, data)


def append(path: Path, data: bytes) -> None:
    """A failure may leave a part of it there."""
    _write_at(path, 0, os.SEEK_END, data)


def _write_at(path: Path, offset: int, whence: int, data: bytes) -> None:
    try:
        with open(path, "r+b") as file:
            file.seek(offset, whence)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise StorageFailed(path=path, cause=error.strerror) from error


def sync(path: Path) -> None:
    """Has a file, or a folder's list of names, written to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read(path: Path, version: int) -> Json:
    try:
        return decode(path.read_bytes(), version)
    except OSError as error:
        raise Unreadable(error.strerror) from error


def decode(data: bytes, version: int) -> Json:
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Unreadable("it is damaged") from error
    found = fields.pop("format", None) if isinstance(fields, dict) else None
    if isinstance(found, int) and found > version:
        raise FromTheFuture(f"its format, {found}, is from a later browserd")
    if found != version:
        raise Unreadable("it is damaged")
    return dict(fields)


async def in_thread(
    work: Callable[Arguments, None], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> None:
    """Waits for `work` even if cancelled, so that no later write can overtake it."""
    done = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        await asyncio.shield(done)
    except asyncio.CancelledError:
        await asyncio.gather(done, return_exceptions=True)
        raise


def case_safe(name: str) -> str:
    """A name for a folder, with its capitals marked for file systems that ignore case."""
    return re.sub("[A-Z]", lambda capital: f"+{capital[0].lower()}", name)


def name_of(folder_name: str) -> str:
    return re.sub(r"\+(.)", lambda marked: marked[1].upper(), folder_name)
