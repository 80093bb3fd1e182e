"""Profiles: a browser's data and last checkpoint, under a name that outlives sessions."""

import shutil
from pathlib import Path

from ..errors import NoSuchProfile, SessionDamaged, StorageFailed
from . import files

FORMAT = 1
_FILE = "profile.json"


def folder_of(home: Path, name: str) -> Path:
    return home / "profiles" / files.case_safe(name)


def names(home: Path) -> list[str]:
    marked = (path.parent.name for path in (home / "profiles").glob(f"*/{_FILE}"))
    return sorted(map(files.name_of, marked))


def ensure(home: Path, name: str) -> None:
    folder = folder_of(home, name)
    if (folder / _FILE).exists():
        try:
            files.read(folder / _FILE, FORMAT)
        except files.Unreadable as error:
            raise SessionDamaged(path=folder / _FILE, cause=error, fix=removal(name)) from error
        return
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise StorageFailed(path=folder, cause=error.strerror) from error
    files.write(folder / _FILE, files.encode(FORMAT, {}))


def removal(name: str) -> str:
    return f"`session profile delete {name}` removes the profile."


def delete(home: Path, name: str) -> None:
    folder = folder_of(home, name)
    if not folder.is_dir():
        raise NoSuchProfile(name=name)
    try:
        shutil.rmtree(folder)
    except OSError as error:
        raise StorageFailed(path=folder, cause=error.strerror) from error
