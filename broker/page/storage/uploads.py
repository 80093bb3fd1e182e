"""Holds the files that callers have sent for upload."""

import asyncio
import itertools
import re
import secrets
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from ...errors import BadRequest, StorageFailed

_MOST_BYTES = 1 << 30
_MOST_FILES_HELD = 1000
_MOST_BYTES_HELD = 4 << 30


class Staging:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def add(self, name: str, chunks: AsyncIterator[bytes]) -> str:
        if name in ("", ".", "..") or re.search(r"[/\0]", name) or len(name.encode()) > 255:
            raise BadRequest(problem="a file's name must be one name, with no folder")
        file_id = secrets.token_hex(8)
        path = self._folder / file_id / name
        try:
            self._folder.mkdir(exist_ok=True)
            self._drop_oldest()
            path.parent.mkdir()
            with path.open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > _MOST_BYTES:
                        raise BadRequest(problem="the file is over the limit of 1 GiB")
                    await asyncio.to_thread(file.write, chunk)
        except BaseException as error:
            shutil.rmtree(path.parent, ignore_errors=True)
            if isinstance(error, OSError):
                raise StorageFailed(path=path.parent, cause=error.strerror) from error
            raise
        return file_id

    def _drop_oldest(self) -> None:
        held = sorted(
            ((path.stat(), path) for path in self._folder.glob("*/*")),
            key=lambda one: -one[0].st_mtime,
        )
        sizes = itertools.accumulate(status.st_size for status, _ in held)
        for count, (size, (_, path)) in enumerate(zip(sizes, held, strict=True)):
            if count >= _MOST_FILES_HELD or size > _MOST_BYTES_HELD:
                shutil.rmtree(path.parent, ignore_errors=True)

    def path(self, file_id: str) -> Path:
        if re.fullmatch(r"[0-9a-f]{16}", file_id):
            for path in (self._folder / file_id).glob("*"):
                return path
        raise BadRequest(problem="an upload names a file that StageFile was not given")
