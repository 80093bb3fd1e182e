"""Packs a profile's logins into a ZIP file, and unpacks that into a new session's folder.

The copy has the profile's checkpoint, and Chromium's own files for local storage and IndexedDB.
Copying files keeps what no script can export, such as a CryptoKey.
"""

import contextlib
import dataclasses
import io
import time
import zipfile
from pathlib import Path

from ... import untrusted_files
from ...chromium.launch import DATA
from ...errors import ProfileNotCopied, StorageFailed
from . import checkpoints, profiles

_MAX_BYTES = 256 << 20
_ATTEMPTS = 20
_RETRY_SECONDS = 0.05
_CHECKPOINT = "checkpoint"
# Service workers are left behind, and so are the writes that they have queued for later.
_SITE_FOLDERS = ("IndexedDB", "Local Storage", "WebStorage")


def _site_files(folder: Path) -> dict[Path, tuple[int, int]]:
    """Returns the size and the time of change of each file that holds sites' data.

    The paths are from Chromium's own folder.
    """
    found: dict[Path, tuple[int, int]] = {}
    for name in _SITE_FOLDERS:
        files = untrusted_files.files_under(folder / DATA, Path("Default", name), {"CacheStorage"})
        found |= {path: (status.st_size, status.st_mtime_ns) for path, status in files.items()}
    return found


def _try_pack(folder: Path, name: str) -> bytes | None:
    """Returns the ZIP file, or None if a browser changed the files while they were read."""
    before, zipped = _site_files(folder), io.BytesIO()
    if sum(size for size, _ in before.values()) > _MAX_BYTES:
        raise ProfileNotCopied(name=name, cause=f"its site data is over {_MAX_BYTES >> 20} MiB")
    with zipfile.ZipFile(zipped, "w") as archive:
        for path, (size, _) in before.items():
            archive.writestr(f"{DATA}/{path}", untrusted_files.read(folder / DATA, path, size))
        if _site_files(folder) != before:
            return None
        if last := checkpoints.load(folder, profiles.removal_advice(name)):
            # A site may take a passkey that is used from two browsers for a stolen one.
            logins = dataclasses.replace(last, tabs=[], current_tab=0, title="", passkeys=[])
            archive.writestr(_CHECKPOINT, checkpoints.encode(logins))
    return zipped.getvalue()


def pack(folder: Path, name: str) -> bytes:
    """Returns a copy of the profile `name` in `folder`, which a running browser may be using."""
    try:
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(FileNotFoundError):
                if zipped := _try_pack(folder, name):
                    return zipped
            time.sleep(_RETRY_SECONDS)
    except OSError as error:
        raise ProfileNotCopied(name=name, cause=error.strerror) from error
    raise ProfileNotCopied(
        name=name, cause="its pages keep changing its data; hibernate its session"
    )


def unpack(zipped: bytes, folder: Path) -> None:
    """Writes a copy into the folder of a session that has not had a browser yet."""
    with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
        names = archive.namelist()
        try:
            archive.extractall(folder, [name for name in names if name != _CHECKPOINT])
        except OSError as error:
            raise StorageFailed(path=folder, cause=error.strerror) from error
        if _CHECKPOINT in names:
            checkpoints.save(folder, archive.read(_CHECKPOINT), keep_previous=False)
