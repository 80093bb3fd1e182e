"""Reads and writes checkpoints: the cookies, storage and tabs that survive a browser.

A small checkpoint is written whole each time. A large one is written whole once, and later changes
are appended to a log. Each line of the log holds a JSON merge patch, and the `saved_at` of the
whole checkpoint that it applies to. The whole checkpoint's `log_bytes` holds the log's length, so
that a truncated log can be detected.
"""

import contextlib
import time
from dataclasses import dataclass, field
from pathlib import Path

from ...cdp.connection import Json
from ...errors import SessionDamaged
from ...page.storage.web_storage import Origins
from . import files, merge_patch

FORMAT = 1
_FILE = "checkpoint.json"
_PREVIOUS = "checkpoint.previous.json"
_LOG = "checkpoint.changes.jsonl"
_LOG_FORMAT = 1
# Up to this size, a whole checkpoint costs no more to write than a change.
SMALL_BYTES = 8 << 10
# The file begins with this, which has a fixed width so that it can be rewritten in place.
_HEADER = b'{"log_bytes":%-16d,'


@dataclass
class SavedTab:
    number: int
    # An address that is safe to open by GET.
    url: str
    # Whether the tab showed the answer to a form, and `url` is the page before that.
    posted: bool
    session_storage: Origins


@dataclass
class Checkpoint:
    # The cookies, as CDP gives them.
    cookies: list[Json] = field(default_factory=list)
    local_storage: Origins = field(default_factory=dict)
    tabs: list[SavedTab] = field(default_factory=list)
    current_tab: int = 0
    title: str = ""
    # The passkeys, as CDP gives them.
    passkeys: list[Json] = field(default_factory=list)
    saved_at: float = field(default_factory=time.time)
    # Whether a later checkpoint was saved, and could not be read. A copy in a fleet's store keeps
    # this.
    is_fallback: bool = False
    # Whether the checkpoint has moved to this machine without the files that its last browser
    # wrote.
    lacks_browser_files: bool = False

    @property
    def url(self) -> str:
        return next((tab.url for tab in self.tabs if tab.number == self.current_tab), "")


def identity_of(cookie: Json) -> tuple[str, ...]:
    """Returns the fields that tell one cookie from another."""
    return cookie["domain"], cookie["path"], cookie["name"], str(cookie.get("partitionKey"))


def encode(checkpoint: Checkpoint) -> bytes:
    return files.encode(FORMAT, vars(checkpoint))


def _keyed(checkpoint: Checkpoint) -> Json:
    """Returns the fields with objects in place of lists, so a patch can name one cookie or tab."""
    return vars(checkpoint) | {
        "cookies": {"\t".join(identity_of(cookie)): cookie for cookie in checkpoint.cookies},
        "tabs": {str(tab.number): dict(vars(tab)) for tab in checkpoint.tabs},
    }


def change_between(old: Checkpoint, new: Checkpoint, base: float) -> bytes:
    """Returns the line of the log that turns `old` into `new`.

    `base` is the `saved_at` of the whole checkpoint that the log follows.
    """
    patch = merge_patch.between(_keyed(old), _keyed(new))
    return files.encode(_LOG_FORMAT, {"base": base, "patch": patch}) + b"\n"


def with_changes(whole: Checkpoint, log: bytes, log_bytes: int = 0) -> Checkpoint:
    """Returns `whole` with the log applied.

    `whole` must not be used afterwards. At least `log_bytes` of the log were reported as saved, so
    the result is marked as a fallback if fewer apply.
    """
    keyed, applied_bytes = _keyed(whole), 0
    try:
        for line in log.splitlines(keepends=True):
            change = files.decode(line, _LOG_FORMAT)
            if change["base"] != whole.saved_at:
                break
            merge_patch.apply(keyed, change["patch"])
            applied_bytes += len(line)
        is_damaged = applied_bytes < log_bytes
    except files.NewerFormat:
        raise
    except (files.Unreadable, LookupError, AttributeError):
        is_damaged = True
    try:
        cookies = sorted(keyed["cookies"].values(), key=identity_of)
        tabs = [keyed["tabs"][number] for number in sorted(keyed["tabs"], key=int)]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise files.Unreadable("it is damaged") from error
    changed = _from_fields(keyed | {"cookies": cookies, "tabs": tabs})
    changed.is_fallback |= is_damaged
    return changed


def save(folder: Path, encoded: bytes, keep_previous: bool) -> None:
    """Writes a whole checkpoint. With `keep_previous`, the last one is kept as the fallback."""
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
        """Writes the checkpoint, whole or as a change. The caller must not change it afterwards."""
        # After a failure, what is on disk is not known.
        last, self._last = self._last, None
        # A change is logged only while the whole checkpoint is large, and larger than the log.
        if last and self._whole_bytes > max(SMALL_BYTES, self._logged_bytes):
            line = change_between(last, checkpoint, self._base)
            (files.append if self._logged_bytes else files.write)(self._folder / _LOG, line)
            self._logged_bytes += len(line)
            files.overwrite(self._folder / _FILE, 0, _HEADER % self._logged_bytes)
        else:
            encoded = _HEADER % 0 + encode(checkpoint).removeprefix(b"{")
            save(self._folder, encoded, self._latest_is_good)
            self._base, self._whole_bytes, self._logged_bytes = checkpoint.saved_at, len(encoded), 0
            # The old log may hold what the page has since deleted.
            with contextlib.suppress(OSError):
                (self._folder / _LOG).unlink()
        self._last, self._latest_is_good = checkpoint, True


def decode(data: bytes) -> Checkpoint:
    return _from_fields(files.decode(data, FORMAT))


def _from_fields(fields: Json) -> Checkpoint:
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
            is_fallback=bool(fields.get("is_fallback")),
            lacks_browser_files=bool(fields.get("lacks_browser_files")),
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise files.Unreadable("it is damaged") from error


def _log_bytes_of_0_2(log: bytes | None) -> int:
    """Returns the least length of a log from release 0.2.0, which stored no length.

    That release never left a log empty, so an empty one has been cut.
    """
    return 1 if log == b"" else 0


def _read(path: Path) -> Checkpoint:
    """Reads a whole checkpoint, and applies the log that is beside it."""
    fields, log = files.read(path, FORMAT), None
    with contextlib.suppress(FileNotFoundError):
        log = path.with_name(_LOG).read_bytes()
    log_bytes = fields.get("log_bytes", _log_bytes_of_0_2(log))
    if not isinstance(log_bytes, int):
        raise files.Unreadable("it is damaged")
    return with_changes(_from_fields(fields), log or b"", log_bytes)


def load(folder: Path, fix: str) -> Checkpoint | None:
    """Returns the latest readable checkpoint, or None if there has never been one.

    `fix` is the advice in the error if none can be read.
    """
    problem = None
    for path in (folder / _FILE, folder / _PREVIOUS):
        try:
            if path.exists():
                checkpoint = _read(path)
                checkpoint.is_fallback |= path.name == _PREVIOUS
                return checkpoint
        except files.NewerFormat as error:
            raise SessionDamaged(path=path, cause=error, fix="Upgrade browserd.") from error
        except (files.Unreadable, OSError) as error:
            problem = problem or SessionDamaged(path=path, cause=error, fix=fix)
    if not problem and (folder / _LOG).exists():
        problem = SessionDamaged(path=folder / _FILE, cause="it is missing", fix=fix)
    if problem:
        raise problem
    return None
