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
MAX_BYTES = 15 << 20
_PATH = re.compile(r"\.{1,2}(?:/|$)|~/|/(?!/)")


class NotSupplied(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def named_file(folder: Path, address: str) -> tuple[Path, str] | None:
    """Returns the file that an address names, with its query and fragment, or else None.

    An address is a file if it is a file: URL, starts as a path does (./, ../, ~/ or /), or names an
    existing .html or .htm file. Relative paths start from `folder`.
    """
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
        # The whole address exists as a path, so any ? or # is part of the file's name.
        name, rest = address, ""
    if "\0" in name:
        raise Usage("a path cannot hold a null character. Nothing was done.")
    path = Path(os.path.abspath(folder / os.path.expanduser(name)))
    return Path(os.path.realpath(path.parent), path.name), rest


def content_of(folder: Path, path: Path) -> bytes:
    """Returns a file of the page's folder, or raises NotSupplied.

    `folder` has its links resolved.
    """
    real = Path(os.path.realpath(path))
    for candidate in (path, real):
        if not candidate.is_relative_to(folder):
            raise NotSupplied(403, "it leads out of the page's folder")
        if any(part.startswith(".") for part in candidate.relative_to(folder).parts):
            raise NotSupplied(403, "its name, or its folder's, begins with a dot")
    try:
        if stat.S_ISDIR(mode := real.stat().st_mode):
            raise NotSupplied(403, "it is a folder, so name a file in it")
        if not stat.S_ISREG(mode):
            raise NotSupplied(403, "it is not a plain file")
        with real.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise NotSupplied(404, (error.strerror or "it cannot be read").lower()) from None
    if len(data) > MAX_BYTES:
        raise NotSupplied(413, f"it is over the limit of {MAX_BYTES >> 20} MiB")
    return data


def response_for(folder: Path, url_path: str) -> SuppliedFile:
    """Returns the response to a local page's request.

    A path outside the page's `folder` is treated as relative to it, so /app.js is the folder's
    app.js, as on a web server.
    """
    name = unquote(urlsplit(f"//site{url_path}").path, errors="surrogateescape").replace("\0", "\n")
    path = Path(name) if Path(name).is_relative_to(folder) else folder / name.lstrip("/")
    path = path / "index.html" if name.endswith("/") else path
    try:
        data = content_of(folder, path)
    except NotSupplied as refusal:
        reason = f"This local file was not supplied: {refusal}."
        return SuppliedFile(status=refusal.status, data=reason.encode())
    kind = mimetypes.guess_type(path.name)[0] or "text/plain"
    # Chromium detects UTF-8 for a file: URL, but not for these responses, so valid UTF-8 is
    # labelled.
    if kind.startswith("text/") and data.decode(errors="ignore").encode() == data:
        kind += "; charset=utf-8"
    return SuppliedFile(status=200, content_type=kind, data=data)
