"""Finds the session that a command with no name means, which depends on its project.

A project is a git work tree, or else the working folder. The home has a note of the session of each
project that has run `start`. Every command reads it, so this module imports little.
"""

import contextlib
import os
from pathlib import Path

import orjson

DEFAULT = "default"
FILE = "projects.json"
FORMAT = 1


def project_of(folder: Path) -> str:
    folder = Path(os.path.realpath(folder))
    root = next((one for one in (folder, *folder.parents) if os.path.exists(one / ".git")), folder)
    # JSON cannot hold a name that is not UTF-8.
    return os.fsencode(root).decode(errors="backslashreplace")


def broker_of(environment: dict[str, str]) -> str:
    """One home may be used with several brokers. Its own has no address."""
    return environment.get("BROWSERD_ADDRESS", "").strip()


def read(note: Path) -> dict[str, dict[str, str]]:
    """The names of the sessions, by broker and then by project."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if (noted := orjson.loads(note.read_bytes()))["format"] == FORMAT:
            return {broker: dict(names) for broker, names in noted["sessions"].items()}
    return {}


def session_of(project: str, home: Path, environment: dict[str, str]) -> str:
    return str(read(home / FILE).get(broker_of(environment), {}).get(project, DEFAULT))
