"""Holds the files that callers have sent for upload."""

import asyncio
import contextlib
import itertools
import re
import secrets
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from ...confined_folders import INNER_UPLOADS
from ...errors import BadRequest, StorageFailed

_MAX_BYTES = 1 << 30
_MAX_FILES_PER_FOLDER = 10_000
_MAX_FOLDER_DEPTH = 50
_MAX_FILES_HELD = 1000
_MAX_BYTES_HELD = 4 << 30


def _require_name(name: str) -> None:
    if name in ("", ".", "..") or re.search(r"[/\0]", name) or len(name.encode()) > 255:
        raise BadRequest(problem="a file's name must be one name, with no folder")


async def _write(top: Path, pieces: AsyncIterator[tuple[str, bytes]]) -> None:
    """Writes pieces of (relative path, bytes) as one file at `top`, or as files under it."""
    files = size = 0
    with contextlib.ExitStack() as current:
        async for relative_path, chunk in pieces:
            if relative_path or not files:
                parts = relative_path.split("/") if relative_path else []
                for part in parts:
                    _require_name(part)
                if (files := files + 1) > _MAX_FILES_PER_FOLDER or len(parts) > _MAX_FOLDER_DEPTH:
                    limits = f"{_MAX_FILES_PER_FOLDER:,} files, and {_MAX_FOLDER_DEPTH} levels"
                    raise BadRequest(problem=f"a folder can have {limits}")
                current.close()
                top.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
                file = current.enter_context(top.joinpath(*parts).open("xb"))
            if (size := size + len(chunk)) > _MAX_BYTES:
                raise BadRequest(problem="the file is over the limit of 1 GiB")
            await asyncio.to_thread(file.write, chunk)


class Staging:
    # A browser on another machine cannot open these files.
    is_visible_to_browser = True
    # A confined browser can read them, by another path.
    is_confined = False

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def add(self, name: str, pieces: AsyncIterator[tuple[str, bytes]]) -> str:
        """Stores a file or a folder, and returns its id.

        A piece that has a path begins a file there, within the folder `name`.
        """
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
        """Deletes the oldest uploads that are beyond the limits of count and size."""
        held = sorted(self._folder.glob("*/*"), key=lambda path: -path.stat().st_mtime)
        sizes = itertools.accumulate(
            sum(entry.stat().st_size for entry in path.parent.rglob("*")) for path in held
        )
        for count, (size, path) in enumerate(zip(sizes, held, strict=True)):
            if count >= _MAX_FILES_HELD or size > _MAX_BYTES_HELD:
                shutil.rmtree(path.parent, ignore_errors=True)

    def path(self, file_id: str) -> Path:
        """Returns the file or folder that `add` stored under this id, or raises BadRequest."""
        if re.fullmatch(r"[0-9a-f]{16}", file_id):
            for path in (self._folder / file_id).glob("*"):
                return path
        raise BadRequest(problem="an upload names a file that StageFile was not given")

    def browsers_path(self, path: Path) -> str:
        """Returns the path by which the browser can open one that `path` has returned."""
        return str(INNER_UPLOADS / path.relative_to(self._folder) if self.is_confined else path)
