"""Reads, writes and deletes in a folder that a browser can write to, without following a link.

A confined browser could leave a link there to a file that it may not open itself. In each function,
`top` is a folder that the browser cannot replace, and `relative` is a path beneath it. A link on
that path raises OSError, even if it is put there during the call.
"""

import contextlib
import errno
import os
import shutil
import stat
import subprocess
from collections.abc import Container, Iterator
from pathlib import Path
from typing import BinaryIO

# Chromium's own folders are far less deep than this.
MAX_DEPTH = 64


@contextlib.contextmanager
def _opened_folder(top: Path, relative: Path, create: bool = False) -> Iterator[int]:
    """Yields a folder's descriptor. With `create`, it makes the folders that are missing."""
    if relative.is_absolute() or ".." in relative.parts or len(relative.parts) > MAX_DEPTH:
        raise OSError(errno.EACCES, "the path leaves the browser's folder, or is too deep")
    descriptor = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in relative.parts:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        yield descriptor
    finally:
        os.close(descriptor)


def _require_plain_file(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a plain file")


def read(top: Path, relative: Path, max_bytes: int) -> bytes:
    """Returns up to `max_bytes` from the start of a plain file."""
    with (
        _opened_folder(top, relative.parent) as folder,
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        _open(folder, relative.name, "rb", os.O_NOFOLLOW | os.O_NONBLOCK) as file,
    ):
        _require_plain_file(status := os.fstat(file.fileno()))
        return file.read(min(max_bytes, status.st_size))


def write(top: Path, relative: Path, data: bytes) -> None:
    """Writes a new file in place of whatever has that name, and makes its folders if need be."""
    top.mkdir(exist_ok=True)
    with _opened_folder(top, relative.parent, create=True) as folder:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(relative.name, dir_fd=folder)
        with _open(folder, relative.name, "xb", os.O_NOFOLLOW) as file:
            file.write(data)


def _open(folder: int, name: str, mode: str, flags: int) -> BinaryIO:
    def opener(name: str, mode_flags: int) -> int:
        return os.open(name, mode_flags | flags, 0o600, dir_fd=folder)

    return open(name, mode, opener=opener)  # type: ignore[return-value]


def names_in(top: Path, relative: Path) -> list[str]:
    """Returns the names in a folder, or none if it cannot be opened."""
    with contextlib.suppress(OSError), _opened_folder(top, relative) as folder:
        return os.listdir(folder)
    return []


def files_under(top: Path, relative: Path, skipped: Container[str]) -> dict[Path, os.stat_result]:
    """Returns the status of each plain file under a folder, by its path from `top`.

    It leaves out the folders whose names are `skipped`, those that cannot be opened, and names that
    are not text, which Chromium never writes and a ZIP file cannot hold.
    """
    found, unread = {}, [relative]
    while unread:
        parent = unread.pop()
        with contextlib.ExitStack() as opened:
            try:
                folder = opened.enter_context(_opened_folder(top, parent))
            except OSError:
                continue
            for entry in opened.enter_context(os.scandir(folder)):
                if not entry.name.isprintable():
                    continue
                if entry.is_file(follow_symlinks=False):
                    with contextlib.suppress(FileNotFoundError):
                        found[parent / entry.name] = entry.stat(follow_symlinks=False)
                elif entry.is_dir(follow_symlinks=False) and entry.name not in skipped:
                    unread.append(parent / entry.name)
    return found


def move_out(top: Path, relative: Path, destination: Path) -> None:
    """Moves a plain file to `destination`, which the browser must be unable to reach."""
    # A folder cannot replace a file, so no folder that the browser has open is ever moved out.
    destination.unlink(missing_ok=True)
    destination.touch()
    with _opened_folder(top, relative.parent) as folder:
        os.rename(relative.name, destination, src_dir_fd=folder)
    # It is checked only now, since until the move the browser could have replaced it.
    try:
        _require_plain_file(destination.lstat())
    except OSError:
        destination.unlink()
        raise


def remove(path: Path, ignore_errors: bool = False) -> None:
    """Deletes a file, a link, or a folder with all that is in it. It may be missing already."""
    with contextlib.suppress(OSError if ignore_errors else FileNotFoundError):
        if not stat.S_ISDIR(path.lstat().st_mode):
            return path.unlink()
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):
            # These programs cope with folders that are read-only or very deep, and follow no link.
            for program in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*program, path.absolute()], stderr=subprocess.DEVNULL, check=False)
            if path.exists():
                raise OSError(errno.ENOTEMPTY, "it could not be emptied") from None
