"""Writes the files that a caller asks for."""

import itertools
import os
import time
from collections.abc import Iterable
from pathlib import Path

from .errors import FileFailed
from .invocation import INHERITED_UMASK, Invocation


def save(
    invocation: Invocation, path: Path, chunks: Iterable[bytes], private: bool = False
) -> None:
    """Writes the file atomically, so what was there is kept if the write fails.

    With `private`, only its owner can read it. A device or a pipe is written to directly.
    """
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                device.writelines(chunks)
            return
        # The system applies this process's umask to the mode of a new file.
        draft = path.resolve().with_name(f".browserd-{os.urandom(8).hex()}")
        mode = 0o600 if private else 0o666
        is_inherited = invocation.umask == INHERITED_UMASK
        if not (private or is_inherited):
            mode &= ~invocation.umask
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            with open(descriptor, "wb") as file:
                file.writelines(chunks)
            if not is_inherited:
                # The warm client's own umask may be stricter than its caller's.
                os.chmod(draft, mode)
            os.replace(draft, path.resolve())
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileFailed("write", path, error, "Nothing was saved. Name another file.") from error


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    """Returns a path that does not exist yet, adding -2, -3 and so on to the stem if needed."""
    names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    return next(path for name in names if not (path := folder / name).exists())


def unused_name(invocation: Invocation, suffix: str) -> Path:
    """Returns a new path in the working folder, named after the session and the time."""
    stem = f"{invocation.session}-{time.strftime('%Y%m%d-%H%M%S')}"
    return unused_path(invocation.folder, stem, suffix)
