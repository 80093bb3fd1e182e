"""What survives a browser: cookies, storage and tabs.

A small checkpoint is written whole. A large one is followed by a log, each line of which holds a
merge patch and the `saved_at` of the whole one that the log began from.
"""

import contextlib
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..cdp.connection import Json
from ..errors import SessionDamaged
from ..page.storage.web_storage import Origins
from . import files, merge_patch

FORMAT = 1
_FILE = "checkpoint.json"
_PREVIOUS = "checkpoint.previous.json"
_LOG = "checkpoint.changes.jsonl"
_LOG_FORMAT = 1
# Up to this size, a whole one costs no more than a change.
SMALL_BYTES = 8 << 10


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


def identity_of(cookie: Json) -> tuple[str, ...]:
    return cookie["domain"], cookie["path"], cookie["name"], str(cookie.get("partitionKey"))


def _fields_of(checkpoint: Checkpoint) -> Json:
    return {name: value for name, value in vars(checkpoint).items() if name != "is_fallback"}


def encode(checkpoint: Checkpoint) -> bytes:
    return files.encode(FORMAT, _fields_of(checkpoint))


def _keyed(checkpoint: Checkpoint) -> Json:
    """With objects for its lists, so that a patch can name one cookie or tab."""
    return _fields_of(checkpoint) | {
        "cookies": {"\t".join(identity_of(one)): one for one in checkpoint.cookies},
        "tabs": {str(tab.number): dict(vars(tab)) for tab in checkpoint.tabs},
    }


def change_between(old: Checkpoint, new: Checkpoint, base: float) -> bytes:
    """A line of the log that follows the checkpoint that was saved at `base`."""
    patch = merge_patch.between(_keyed(old), _keyed(new))
    return files.encode(_LOG_FORMAT, {"base": base, "patch": patch}) + b"\n"


def with_changes(whole: Checkpoint, log: bytes) -> Checkpoint:
    """Uses `whole` up. A last line that was cut off was never reported as saved."""
    keyed, is_damaged = _keyed(whole), False
    try:
        for line in log.split(b"\n")[:-1]:
            change = files.decode(line, _LOG_FORMAT)
            if change["base"] != whole.saved_at:
                break
            merge_patch.apply(keyed, change["patch"])
    except files.FromTheFuture:
        raise
    except (files.Unreadable, LookupError, AttributeError):
        is_damaged = True
    try:
        cookies = sorted(keyed["cookies"].values(), key=identity_of)
        tabs = [keyed["tabs"][number] for number in sorted(keyed["tabs"], key=int)]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise files.Unreadable("it is damaged") from error
    changed = _of(keyed | {"cookies": cookies, "tabs": tabs})
    changed.is_fallback = is_damaged
    return changed


def save(folder: Path, encoded: bytes, keep_previous: bool) -> None:
    files.write(folder / _FILE, encoded, folder / _PREVIOUS if keep_previous else None)


class Writer:
    """Writes a whole checkpoint only when the log has grown as large as the last one was."""

    def __init__(self, folder: Path, latest_is_good: bool) -> None:
        self._folder = folder
        # A file that could not be read must not take the place of the one before it.
        self._latest_is_good = latest_is_good
        self._last: Checkpoint | None = None
        self._base = 0.0
        self._whole_bytes = self._logged_bytes = 0

    def write(self, checkpoint: Checkpoint) -> None:
        """Nothing in it may change afterwards."""
        # After a failure, what is on disk is not known.
        last, self._last = self._last, None
        if last and self._whole_bytes > max(SMALL_BYTES, self._logged_bytes):
            line = change_between(last, checkpoint, self._base)
            (files.append if self._logged_bytes else files.write)(self._folder / _LOG, line)
            self._logged_bytes += len(line)
        else:
            save(self._folder, encoded := encode(checkpoint), self._latest_is_good)
            self._base, self._whole_bytes, self._logged_bytes = checkpoint.saved_at, len(encoded), 0
            # It may hold what the page has since deleted.
            with contextlib.suppress(OSError):
                (self._folder / _LOG).unlink()
        self._last, self._latest_is_good = checkpoint, True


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
                with contextlib.suppress(FileNotFoundError):
                    checkpoint = with_changes(checkpoint, (folder / _LOG).read_bytes())
                checkpoint.is_fallback |= problem is not None
                return checkpoint
        except files.FromTheFuture as error:
            raise SessionDamaged(path=path, cause=error, fix="Upgrade browserd.") from error
        except (files.Unreadable, OSError) as error:
            problem = problem or SessionDamaged(path=path, cause=error, fix=fix)
    if problem:
        raise problem
    return None
