"""What survives a browser: cookies, storage and tabs."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from ..cdp.connection import Json
from ..errors import SessionDamaged
from ..page.storage.web_storage import Origins
from . import files

FORMAT = 1
_FILE = "checkpoint.json"
_PREVIOUS = "checkpoint.previous.json"


@dataclass
class SavedTab:
    number: int
    # Safe to open by GET.
    url: str
    # Whether the tab showed the answer to a form, and `url` is the page before that.
    posted: bool
    session_storage: Origins


@dataclass
class Checkpoint:
    # As CDP gives them.
    cookies: list[Json] = field(default_factory=list)
    local_storage: Origins = field(default_factory=dict)
    tabs: list[SavedTab] = field(default_factory=list)
    current_tab: int = 0
    title: str = ""
    # As CDP gives them.
    passkeys: list[Json] = field(default_factory=list)
    saved_at: float = field(default_factory=time.time)
    # Whether the latest could not be read, and this is the one before. Never stored.
    is_fallback: bool = False

    @property
    def url(self) -> str:
        return next((tab.url for tab in self.tabs if tab.number == self.current_tab), "")


def encode(checkpoint: Checkpoint) -> bytes:
    return files.encode(FORMAT, {k: v for k, v in vars(checkpoint).items() if k != "is_fallback"})


def save(folder: Path, encoded: bytes, keep_previous: bool) -> None:
    files.write(folder / _FILE, encoded, folder / _PREVIOUS if keep_previous else None)


def decode(data: bytes) -> Checkpoint:
    return _of(files.decode(data, FORMAT))


def _of(fields: Json) -> Checkpoint:
    try:
        return Checkpoint(
            cookies=[dict(cookie) for cookie in fields["cookies"]],
            local_storage={
                origin: dict(items) for origin, items in fields["local_storage"].items()
            },
            tabs=[SavedTab(**tab) for tab in fields["tabs"]],
            current_tab=fields["current_tab"],
            title=str(fields["title"]),
            passkeys=[dict(passkey) for passkey in fields.get("passkeys", ())],
            saved_at=float(fields["saved_at"]),
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise files.Unreadable("it is damaged") from error


def load(folder: Path, fix: str) -> Checkpoint | None:
    """None if there has never been one. `fix` is the advice if none can be read."""
    problem = None
    for path in (folder / _FILE, folder / _PREVIOUS):
        try:
            if path.exists():
                checkpoint = _of(files.read(path, FORMAT))
                checkpoint.is_fallback = problem is not None
                return checkpoint
        except files.FromTheFuture as error:
            raise SessionDamaged(path=path, cause=error, fix="Upgrade browserd.") from error
        except files.Unreadable as error:
            problem = problem or SessionDamaged(path=path, cause=error, fix=fix)
    if problem:
        raise problem
    return None
