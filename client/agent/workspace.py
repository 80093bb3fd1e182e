"""The tools that read and write files, inside one folder."""

import itertools
from pathlib import Path

from ..core.tools.arguments import inside
from ..core.tools.schemas import object_of
from ..transport import saving
from ..transport.errors import FileFailed, Usage
from ..transport.invocation import Invocation
from .conversation import Tool

_PAGE_BYTES = 30_000
_MOST_LISTED = 200
_PATH = {"type": "string", "description": "From the workspace, which is `.`."}


class Workspace:
    def __init__(self, invocation: Invocation, folder: Path) -> None:
        self._invocation = invocation
        self._folder = folder

    def tools(self) -> list[Tool]:
        offset = {"type": "integer", "minimum": 0, "maximum": 1 << 60, "description": "In bytes."}
        written = {"path": _PATH, "text": {"type": "string"}, "append": {"type": "boolean"}}
        return [
            Tool(
                "read_file",
                "Read a text file of the workspace, or list a folder of it.",
                object_of({"path": _PATH, "offset": offset}, "path"),
                self._read,
            ),
            Tool(
                "write_file",
                "Write a text file in the workspace, or add to its end.",
                object_of(written, "path", "text"),
                self._write,
            ),
        ]

    def _place(self, name: str) -> Path:
        path = inside(self._folder, name, "used")
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise Usage(f"{name} is not a regular file. Nothing was done.")
        return path

    def _read(self, path: str, offset: int = 0) -> str:
        try:
            if (place := self._place(path)).is_dir():
                listed = itertools.islice(place.iterdir(), _MOST_LISTED + 1)
                names = sorted(one.name + "/" * one.is_dir() for one in listed)
                more = ["… and more"] * (len(names) > _MOST_LISTED)
                return "\n".join(names + more) or "(an empty folder)"
            with place.open("rb") as file:
                file.seek(int(offset))
                # On to the end of a line, so that a character is seldom split.
                data = file.read(_PAGE_BYTES) + file.readline(_PAGE_BYTES // 10)
                left = place.stat().st_size - file.tell()
                more = [f"… {left} more bytes, from offset {file.tell()}"] * (left > 0)
        except OSError as error:
            raise FileFailed("read", path, error, "Nothing was done.") from error
        if b"\0" in data:
            raise Usage(f"{path} is not text in UTF-8. Nothing was read.")
        return "\n".join([data.decode("utf-8-sig", "replace"), *more]) or "(an empty file)"

    def _write(self, path: str, text: str, append: bool = False) -> str:
        data = text.encode()
        try:
            (place := self._place(path)).parent.mkdir(parents=True, exist_ok=True)
            if append:
                with place.open("ab") as file:
                    file.write(data)
        except OSError as error:
            raise FileFailed("write", path, error, "Name another file.") from error
        if not append:
            saving.save(self._invocation, place, [data])
        return f"wrote {len(data)} bytes to {path}"
