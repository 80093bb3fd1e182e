"""Profiles: a browser's data and last checkpoint, under a name that outlives sessions."""

import os
from collections.abc import Container
from pathlib import Path

from ... import untrusted_files
from ...errors import NoSuchProfile, SessionDamaged, StorageFailed
from . import files

FORMAT = 1
_FILE = "profile.json"


def folder_of(home: Path, name: str) -> Path:
    return home / "profiles" / files.case_safe(name)


def names(home: Path, but: Container[str] = ()) -> list[str]:
    """Returns the names of the profiles, in order, other than those in `but`."""
    found = ((files.name_of(folder), folder) for folder in files.names_in(home / "profiles"))
    return sorted(
        name
        for name, folder in found
        if name not in but and os.path.exists(f"{home}/profiles/{folder}/{_FILE}")
    )


def ensure(home: Path, name: str) -> None:
    """Creates the profile if it is missing, and raises SessionDamaged if it cannot be read."""
    folder = folder_of(home, name)
    if (folder / _FILE).exists():
        try:
            files.read(folder / _FILE, FORMAT)
        except files.Unreadable as error:
            raise SessionDamaged(
                path=folder / _FILE, cause=error, fix=removal_advice(name)
            ) from error
        return
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise StorageFailed(path=folder, cause=error.strerror) from error
    files.write(folder / _FILE, files.encode(FORMAT, {}))


def removal_advice(name: str) -> str:
    return f"`session profile delete {name}` removes the profile."


def delete(home: Path, name: str) -> None:
    folder = folder_of(home, name)
    if not folder.is_dir():
        raise NoSuchProfile(name=name)
    try:
        untrusted_files.remove(folder)
    except OSError as error:
        raise StorageFailed(path=folder, cause=error.strerror) from error
