"""The tools that read and write files, inside one folder."""

import itertools
from pathlib import Path

from ..core.tools.arguments import require_inside
from ..core.tools.schemas import object_of
from ..transport import saving
from ..transport.decoding import decode
from ..transport.errors import FileFailed, Usage
from ..transport.invocation import Invocation
from .conversation import Tool

_PAGE_BYTES = 30_000
_MAX_LISTED = 200
_PATH = {"type": "string", "description": "From the workspace, which is `.`."}


class Workspace:
    def __init__(self, invocation: Invocation, folder: Path) -> None:
        self._invocation = invocation
        self._folder = folder

    def tools(self) -> list[Tool]:
        offset = {"type": "integer", "minimum": 0, "maximum": 1 << 60, "description": "In bytes."}
        write_properties = {
            "path": _PATH,
            "text": {"type": "string"},
            "append": {"type": "boolean"},
        }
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
                object_of(write_properties, "path", "text"),
                self._write,
            ),
        ]

    def _resolve(self, name: str) -> Path:
        """Returns the path that a name means, which must be a file or folder in the workspace."""
        path = require_inside(self._folder, name, "used")
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise Usage(f"{name} is not a regular file. Nothing was done.")
        return path

    def _read(self, path: str, offset: int = 0) -> str:
        """Returns a page of a text file from `offset`, or the listing of a folder."""
        try:
            if (resolved := self._resolve(path)).is_dir():
                listed = itertools.islice(resolved.iterdir(), _MAX_LISTED + 1)
                names = sorted(
                    f"{entry.name}/" if entry.is_dir() else entry.name for entry in listed
                )
                more = ["… and more"] if len(names) > _MAX_LISTED else []
                return "\n".join(names + more) or "(an empty folder)"
            with resolved.open("rb") as file:
                file.seek(int(offset))
                # The read goes on to the end of a line, so that a character is seldom split.
                data = file.read(_PAGE_BYTES) + file.readline(_PAGE_BYTES // 10)
                remaining_bytes = resolved.stat().st_size - file.tell()
                more = (
                    [f"… {remaining_bytes} more bytes, from offset {file.tell()}"]
                    if remaining_bytes > 0
                    else []
                )
        except OSError as error:
            raise FileFailed("read", path, error, "Nothing was done.") from error
        if b"\0" in data:
            raise Usage(f"{path} is not text in UTF-8. Nothing was read.")
        return "\n".join([decode(data, "replace"), *more]) or "(an empty file)"

    def _write(self, path: str, text: str, append: bool = False) -> str:
        """Replaces a file of the workspace or appends to it, and makes any missing folders."""
        data = text.encode()
        try:
            (resolved := self._resolve(path)).parent.mkdir(parents=True, exist_ok=True)
            if append:
                with resolved.open("ab") as file:
                    file.write(data)
        except OSError as error:
            raise FileFailed("write", path, error, "Name another file.") from error
        if not append:
            saving.save(self._invocation, resolved, [data])
        return f"wrote {len(data)} bytes to {path}"
