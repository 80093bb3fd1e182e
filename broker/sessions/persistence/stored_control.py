"""Stores who has control of a session, so that a person's turn and answer outlive the broker.

The file is encrypted, since an answer or typed text may be a secret. Its calls do blocking I/O.
"""

import contextlib
import os
from pathlib import Path

import msgspec

from ...errors import StorageFailed
from ...page.control_state import ControlState
from . import files
from .sealing import Sealer

FORMAT = 1
_FILE = "control.json"


class StoredControl(msgspec.Struct):
    state: ControlState
    # What a person typed, and the URLs of the pages that may show it. The session's record has
    # these only as of the agent's last call.
    persons_texts: list[str]
    persons_urls: list[str]


def load(folder: Path, sealer: Sealer) -> StoredControl | None:
    """Returns what was last saved, or None if there is nothing that can be read."""
    with contextlib.suppress(files.Unreadable, KeyError, msgspec.DecodeError):
        if plain := sealer.open(files.read(folder / _FILE, FORMAT)["sealed"]):
            return msgspec.json.decode(plain, type=StoredControl)
    return None


def is_with_person(folder: str, sealer: Sealer) -> bool:
    """Returns whether a person had control when the state was saved. It is quick with no file."""
    stored = os.access(f"{folder}/{_FILE}", os.F_OK) and load(Path(folder), sealer)
    return bool(stored and stored.state.is_with_person)


def save(folder: Path, sealer: Sealer, plain: bytes) -> None:
    """Saves an encoded StoredControl. A full disk must not stop a person, so it never raises."""
    with contextlib.suppress(StorageFailed):
        files.write(folder / _FILE, files.encode(FORMAT, {"sealed": sealer.seal(plain)}))
