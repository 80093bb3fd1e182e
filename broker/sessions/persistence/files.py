"""Versioned JSON files that are private to the user, and are never seen half written."""

import asyncio
import contextlib
import errno
import json
import os
import re
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ParamSpec

from ...cdp.connection import Json
from ...errors import StorageFailed
from ...untrusted_files import MAX_DEPTH

Arguments = ParamSpec("Arguments")

_READ_BYTES = 32 << 10
_OVER_ANY_QUOTA = 1 << 60


class Unreadable(Exception):
    """A file cannot be used. The message says why, as the end of a sentence."""

    @property
    def may_pass(self) -> bool:
        """Whether the system was short of something, so that the file itself may be sound."""
        shortages = errno.EMFILE, errno.ENFILE, errno.ENOMEM
        return isinstance(self.__cause__, OSError) and self.__cause__.errno in shortages


class NewerFormat(Unreadable):
    """A later browserd wrote the file. It must not be replaced, or passed over for an older one."""


def encode(version: int, fields: Json) -> bytes:
    """Returns versioned JSON on one line. Half of a surrogate pair is written as a JSON escape."""
    whole = {"format": version, **fields}
    text = json.dumps(whole, ensure_ascii=False, separators=(",", ":"), default=vars)
    return text.encode(errors="backslashreplace")


def write(path: Path, data: bytes, previous: Path | None = None) -> None:
    """Replaces the file atomically and durably. The old file is moved to `previous`, if given."""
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
    """Rewrites a few bytes in place.

    They must lie in one sector, which a disk writes atomically.
    """
    _write_at(path, offset, os.SEEK_SET, data)


def append(path: Path, data: bytes) -> None:
    """Appends to the file durably. A failure may leave a part of `data` there."""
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


def read(path: Path, *versions: int) -> Json:
    return decode(read_bytes(path), *versions)


def read_bytes(path: Path | str) -> bytes:
    """Returns a file's content, or raises Unreadable. It makes half the system calls of `open`."""
    try:
        descriptor, pieces = os.open(path, os.O_RDONLY), []
        try:
            while piece := os.read(descriptor, _READ_BYTES):
                pieces.append(piece)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Unreadable(error.strerror) from error
    return b"".join(pieces)


def names_in(folder: Path) -> list[str]:
    """Returns the names in a folder, or none if there is no such folder."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def disk_bytes(folder: Path, parts: Iterable[str]) -> int:
    """Returns the space that the files take which are at or under these paths within `folder`.

    A browser could hide files in a folder that is too deep or unreadable, so such a folder counts
    as more than any quota.
    """
    total, unread = 0, [(f"{folder}/{part}", 0) for part in parts]
    while unread:
        path, depth = unread.pop()
        try:
            if not stat.S_ISDIR((found := os.lstat(path)).st_mode):
                total += found.st_blocks * 512
            elif depth > MAX_DEPTH:
                return _OVER_ANY_QUOTA
            else:
                unread += [(f"{path}/{name}", depth + 1) for name in os.listdir(path)]
        except OSError as error:
            if error.errno in (errno.EACCES, errno.ENAMETOOLONG):
                return _OVER_ANY_QUOTA
    return total


def decode(data: bytes, *versions: int) -> Json:
    """Returns the fields of versioned JSON, or raises Unreadable if it has none of `versions`."""
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Unreadable("it is damaged") from error
    found = fields.pop("format", None) if isinstance(fields, dict) else None
    if isinstance(found, int) and found > max(versions):
        raise NewerFormat(f"its format, {found}, is from a later browserd")
    if found not in versions:
        raise Unreadable("it is damaged")
    return dict(fields)


async def in_thread(
    work: Callable[Arguments, None], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> None:
    """Runs `work` in a thread, and waits even if cancelled, so no later write can overtake it."""
    done = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        await asyncio.shield(done)
    except asyncio.CancelledError:
        await asyncio.gather(done, return_exceptions=True)
        raise


def case_safe(name: str) -> str:
    """Returns a name for a folder, with its capitals marked for file systems that ignore case."""
    if name.islower():
        return name
    return re.sub("[A-Z]", lambda capital: f"+{capital[0].lower()}", name)


def name_of(folder_name: str) -> str:
    """Returns the name that `case_safe` turned into `folder_name`."""
    if "+" not in folder_name:
        return folder_name
    return re.sub(r"\+(.)", lambda marked: marked[1].upper(), folder_name)
