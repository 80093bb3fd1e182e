"""Finds the session that a command with no name means, which depends on its project.

A project is a git work tree, or else the working folder. The home has a note of the session of each
project that has run `start`. Every command reads it, so this module imports little.
"""

import contextlib
import json
import os
from pathlib import Path

DEFAULT = "default"
FILE = "projects.json"
FORMAT = 1


def project_of(folder: Path) -> str:
    """Returns the path of the folder's git work tree, or else of the folder itself."""
    folder = Path(os.path.realpath(folder))
    root = next(
        (parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), folder
    )
    # JSON cannot hold a name that is not UTF-8.
    return os.fsencode(root).decode(errors="backslashreplace")


def broker_of(environment: dict[str, str]) -> str:
    """Returns the shared broker's address, or "" for the home's own. A home may use several."""
    return environment.get("BROWSERD_ADDRESS", "").strip()


def read(path: Path) -> dict[str, dict[str, str]]:
    """Returns the names of the sessions, by broker and then by project."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if (stored := json.loads(path.read_bytes()))["format"] == FORMAT:
            return {broker: dict(names) for broker, names in stored["sessions"].items()}
    return {}


def session_of(project: str, home: Path, environment: dict[str, str]) -> str:
    """Returns the name of the session that the project's commands go to."""
    return str(read(home / FILE).get(broker_of(environment), {}).get(project, DEFAULT))
