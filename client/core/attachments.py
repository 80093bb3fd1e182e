"""Reads the files that steps name, and sends the broker those that they upload."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from browserd.v1.act_pb2 import Step, TextEntry
from browserd.v1.files_pb2 import StageFileRequest

from ..transport.connection import Broker
from ..transport.decoding import require_text
from ..transport.errors import FileFailed, Usage
from ..transport.invocation import Invocation
from .local_files import named_file
from .values import file_content

_CHUNK_BYTES = 1 << 20
_UPLOAD_SECONDS = 600
MAX_UPLOAD_BYTES = 1 << 30
_MAX_FILES_PER_FOLDER = 10_000
_MAX_TEXT_BYTES = 8 << 20


@dataclass
class Attachment:
    name: str
    # The files by their paths within a folder. A lone file has the key "".
    files: dict[str, Path]


def paths_in(folder: Path, step: Step) -> list[str]:
    """Returns every local file that the step would read."""
    page = named_file(folder, step.goto.url or step.tab.open)
    return [*step.upload.paths, *filter(None, [step.fill.path, page and str(page[0])])]


def read_text(invocation: Invocation, entry: TextEntry) -> None:
    """Reads the file that `entry.path` names into `entry.text`."""
    data = file_content(invocation, entry.path, _MAX_TEXT_BYTES)
    entry.text = require_text(data, entry.path, "Nothing was done.")


def attachment_of(invocation: Invocation, name: str) -> Attachment:
    """Returns a file or folder to upload.

    Each file is opened here as a test, so that an unreadable one fails before any step has run. A
    named pipe is not, since opening it would block or use up its writer.
    """
    path = Path(os.path.abspath(invocation.folder / name))
    try:
        files = dict(_files_under(path.resolve(), name)) if path.is_dir() else {"": path}
        for file in filter(lambda candidate: not candidate.is_fifo(), files.values()):
            file.open("rb").close()
        size = sum(file.stat().st_size for file in files.values())
    except OSError as error:
        raise FileFailed("read", name, error, "Nothing was done.") from error
    if size > MAX_UPLOAD_BYTES:
        raise Usage(f"{name} is over the limit of 1 GiB. Nothing was done.")
    if not files:
        raise Usage(f"the folder {name} has no files. Nothing was done.")
    return Attachment(path.name, files)


def _files_under(top: Path, name: str) -> Iterator[tuple[str, Path]]:
    """Yields each file under `top` with its relative path, and refuses links that lead out."""

    def fail(error: OSError) -> None:
        raise error

    count = 0
    for folder, folders, files in os.walk(top, onerror=fail):
        for path in (Path(folder, child) for child in sorted([*folders, *files])):
            inner = path.relative_to(top).as_posix()
            if path.is_symlink() and (path.is_dir() or not path.resolve().is_relative_to(top)):
                problem = f"{inner} in {name} is a link to a folder, or to something outside"
                raise Usage(f"{problem}. Nothing was done. Copy what it leads to, or remove it.")
            if (count := count + path.is_file()) > _MAX_FILES_PER_FOLDER:
                raise Usage(f"{name} has over {_MAX_FILES_PER_FOLDER:,} files. Nothing was done.")
            if path.is_file():
                yield inner.encode(errors="replace").decode(), path


def stage(broker: Broker, session: str, attachment: Attachment) -> str:
    """Sends the attachment to the broker, and returns the id by which a step can upload it."""

    def pieces() -> Iterator[StageFileRequest]:
        for inner, path in attachment.files.items():
            yield StageFileRequest(session=session, name=attachment.name, path=inner)
            with path.open("rb") as file:
                while data := file.read(_CHUNK_BYTES):
                    yield StageFileRequest(data=data)

    return broker.call(broker.browser.StageFile, pieces(), _UPLOAD_SECONDS).file_id
