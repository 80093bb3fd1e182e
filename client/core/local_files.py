"""Which addresses are local files, and which files a local page may load."""

import mimetypes
import os
import re
import stat
from pathlib import Path
from urllib.parse import unquote, urlsplit

from browserd.v1.files_pb2 import SuppliedFile

from ..transport.errors import Usage

# A request to the broker may have 16 MiB.
MOST_BYTES = 15 << 20
_PATH = re.compile(r"\.{1,2}(?:/|$)|~/|/(?!/)")


class NotSupplied(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def named_file(folder: Path, address: str) -> tuple[Path, str] | None:
    """The file that an address names, if it names one, and its query and fragment."""
    address = address.strip()
    name, rest = re.match(r"([^?#]*)(.*)", address, re.S).groups()  # type: ignore[union-attr]
    if name.lower().startswith("file:"):
        if not (local := re.fullmatch(r"file:(?://(?:localhost)?)?(/(?!/).*)", name, re.I | re.S)):
            raise Usage("a file: URL is written file:///path/page.html. Nothing was done.")
        name = unquote(local[1], errors="surrogateescape")
    elif not _PATH.match(name) and not (
        name.lower().endswith((".html", ".htm")) and os.path.isfile(folder / name)
    ):
        return None
    elif os.path.exists(folder / os.path.expanduser(address)):
        name, rest = address, ""
    if "\0" in name:
        raise Usage("a path cannot hold a null character. Nothing was done.")
    path = Path(os.path.abspath(folder / os.path.expanduser(name)))
    return Path(os.path.realpath(path.parent), path.name), rest


def content_of(folder: Path, path: Path) -> bytes:
    """Raises NotSupplied. `folder` has its links resolved."""
    real = Path(os.path.realpath(path))
    for one in (path, real):
        if not one.is_relative_to(folder):
            raise NotSupplied(403, "it leads out of the page's folder")
        if any(part.startswith(".") for part in one.relative_to(folder).parts):
            raise NotSupplied(403, "its name, or its folder's, begins with a dot")
    try:
        if stat.S_ISDIR(mode := real.stat().st_mode):
            raise NotSupplied(403, "it is a folder, so name a file in it")
        if not stat.S_ISREG(mode):
            raise NotSupplied(403, "it is not a plain file")
        with real.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise NotSupplied(404, (error.strerror or "it cannot be read").lower()) from None
    if len(data) > MOST_BYTES:
        raise NotSupplied(413, f"it is over the limit of {MOST_BYTES >> 20} MiB")
    return data


def supplied(folder: Path, url_path: str) -> SuppliedFile:
    """A path that is not within the folder is taken from there, as /app.js is on a server."""
    name = unquote(urlsplit(f"//site{url_path}").path, errors="surrogateescape").replace("\0", "\n")
    path = Path(name) if Path(name).is_relative_to(folder) else folder / name.lstrip("/")
    path = path / "index.html" if name.endswith("/") else path
    try:
        data = content_of(folder, path)
    except NotSupplied as refusal:
        reason = f"This local file was not supplied: {refusal}."
        return SuppliedFile(status=refusal.status, data=reason.encode())
    kind = mimetypes.guess_type(path.name)[0] or "text/plain"
    # Chromium reads a file: URL as UTF-8 if it can, and would not do so for these.
    if kind.startswith("text/") and data.decode(errors="ignore").encode() == data:
        kind += "; charset=utf-8"
    return SuppliedFile(status=200, content_type=kind, data=data)
