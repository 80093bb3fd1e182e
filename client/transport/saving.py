"""Writes the files that a caller asks for."""

import itertools
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from .errors import FileFailed
from .invocation import Invocation


def save(
    invocation: Invocation, path: Path, chunks: Iterable[bytes], private: bool = False
) -> None:
    """What was there is kept if the new file cannot be written whole."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                device.writelines(chunks)
            return
        descriptor, draft = tempfile.mkstemp(dir=path.resolve().parent)
        try:
            with open(descriptor, "wb") as file:
                file.writelines(chunks)
            os.chmod(draft, 0o600 if private else 0o666 & ~invocation.umask)
            os.replace(draft, path.resolve())
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise FileFailed("write", path, error, "Nothing was saved. Name another file.") from error


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    return next(path for name in names if not (path := folder / name).exists())


def unused_name(invocation: Invocation, suffix: str) -> Path:
    stem = f"{invocation.session}-{time.strftime('%Y%m%d-%H%M%S')}"
    return unused_path(invocation.folder, stem, suffix)
