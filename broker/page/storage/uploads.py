"""Holds the files that callers have sent for upload."""

import asyncio
import contextlib
import itertools
import re
import secrets
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from ...errors import BadRequest, StorageFailed

_MOST_BYTES = 1 << 30
_MOST_IN_A_FOLDER = 10_000
_DEEPEST = 50
_MOST_FILES_HELD = 1000
_MOST_BYTES_HELD = 4 << 30


def _require_name(name: str) -> None:
    if name in ("", ".", "..") or re.search(r"[/\0]", name) or len(name.encode()) > 255:
        raise BadRequest(problem="a file's name must be one name, with no folder")


async def _write(top: Path, pieces: AsyncIterator[tuple[str, bytes]]) -> None:
    files = size = 0
    with contextlib.ExitStack() as current:
        async for inner, chunk in pieces:
            if inner or not files:
                parts = inner.split("/") if inner else []
                for part in parts:
                    _require_name(part)
                if (files := files + 1) > _MOST_IN_A_FOLDER or len(parts) > _DEEPEST:
                    limits = f"{_MOST_IN_A_FOLDER:,} files, and {_DEEPEST} levels"
                    raise BadRequest(problem=f"a folder can have {limits}")
                current.close()
                top.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
                file = current.enter_context(top.joinpath(*parts).open("xb"))
            if (size := size + len(chunk)) > _MOST_BYTES:
                raise BadRequest(problem="the file is over the limit of 1 GiB")
            await asyncio.to_thread(file.write, chunk)


class Staging:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def add(self, name: str, pieces: AsyncIterator[tuple[str, bytes]]) -> str:
        """A piece that has a path begins a file there, within the folder `name`."""
        _require_name(name)
        file_id = secrets.token_hex(8)
        holder = self._folder / file_id
        try:
            self._folder.mkdir(exist_ok=True)
            self._drop_oldest()
            holder.mkdir()
            await _write(holder / name, pieces)
        except BaseException as error:
            shutil.rmtree(holder, ignore_errors=True)
            if isinstance(error, FileExistsError | NotADirectoryError):
                raise BadRequest(problem="a folder's files must each have their own path") from None
            if isinstance(error, OSError):
                raise StorageFailed(path=holder, cause=error.strerror) from error
            raise
        return file_id

    def _drop_oldest(self) -> None:
        held = sorted(self._folder.glob("*/*"), key=lambda path: -path.stat().st_mtime)
        sizes = itertools.accumulate(
            sum(one.stat().st_size for one in path.parent.rglob("*")) for path in held
        )
        for count, (size, path) in enumerate(zip(sizes, held, strict=True)):
            if count >= _MOST_FILES_HELD or size > _MOST_BYTES_HELD:
                shutil.rmtree(path.parent, ignore_errors=True)

    def path(self, file_id: str) -> Path:
        if re.fullmatch(r"[0-9a-f]{16}", file_id):
            for path in (self._folder / file_id).glob("*"):
                return path
        raise BadRequest(problem="an upload names a file that StageFile was not given")
