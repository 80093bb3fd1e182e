"""Where the home is, for a caller with this working folder and environment."""

import os
from pathlib import Path

import platformdirs


def home_path(folder: Path, environment: dict[str, str]) -> Path:
    given = environment.get("BROWSERD_HOME") or platformdirs.user_state_dir("browserd")
    return Path(os.path.realpath(folder / os.path.expanduser(given)))
