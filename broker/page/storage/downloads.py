"""Gives finished downloads their names, holds those that need approval, and reports them."""

import asyncio
import collections
import contextlib
import hashlib
import itertools
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from browserd.v1 import event_pb2

from ...cdp.connection import Json
from ...confined_folders import INNER_DOWNLOADS, ConfinedFolders
from ...errors import StorageFailed
from ...errors.policy import NoHeldDownload
from ...policy import Policy
from ...polling import poll
from ..reporting.grammar import head, inline, quoted
from ..reporting.journal import Journal

_MAX_BYTES = 10 << 30
_MAX_RECENT = 100
# Another CDP client may hear of a download's end this long before the broker does.
_NEWS_SECONDS = 2
# This matches a file that the browser is writing, perhaps since before this broker started.
_PART = re.compile(r"[\da-f-]{36}\.crdownload")
# The browser's id for a download becomes a file's name, so any other id is ignored.
_GUID = re.compile(r"[\da-f-]{36}")
_BROWSER_STOPPED = "its browser stopped first"
_DENIED = "the policy is `--downloads deny`"


class Ended(NamedTuple):
    """How a download ended, and when, on the monotonic clock."""

    name: str
    state: Literal["saved", "held", "failed"]
    at: float


class Downloads:
    def __init__(
        self,
        kept: Path,
        held: Path,
        policy: Policy,
        journal: Journal,
        on_copied: Callable[[], None],
    ) -> None:
        """`kept` is the folder for finished downloads, and `held` for those awaiting approval.

        `on_copied` is called when the copying of a file that Playwright saved elsewhere has ended.
        """
        self.kept = kept
        self._held = held
        self.mode = policy.downloads
        self._shows_paths = not policy.is_remote
        self._journal = journal
        # These are the downloads in progress, by the id under which the browser writes each file.
        self.running: dict[str, Json] = {}
        self.begun = 0
        # These are the ids of the latest downloads, each with the name that its file was given.
        self._recent: collections.deque[tuple[str, str]] = collections.deque(maxlen=_MAX_RECENT)
        self.last_ended: Ended | None = None
        self._copies: set[asyncio.Task[None]] = set()
        self._on_copied = on_copied
        # Downloads may still take this many bytes of the tenant's quota, if there is one.
        self.quota_bytes_left: int | None = None
        # These are the browser's folders, if it is confined. It cannot reach `kept` or `held` then.
        self.confined: ConfinedFolders | None = None

    @property
    def folder(self) -> Path:
        """Where downloads go. Nothing reaches `kept` that the policy has not let through."""
        return {"allow": self.kept, "ask": self._held, "deny": self._held / "refused"}[self.mode]

    @property
    def browsers_folder(self) -> Path:
        """Where the browser is told to write, as it knows that path."""
        return INNER_DOWNLOADS if self.confined else self.folder

    def begin(self, params: Json) -> None:
        """Records a new download, with how many bytes it may take."""
        if not _GUID.fullmatch(params["guid"]):
            return
        files = [*self.kept.glob("*"), *self._held.glob("*")]
        bytes_left = _MAX_BYTES - sum(path.stat().st_size for path in files if path.is_file())
        excess = f"the session's downloads would pass their limit of {_MAX_BYTES >> 30} GiB"
        if self.quota_bytes_left is not None and self.quota_bytes_left < bytes_left:
            bytes_left, excess = self.quota_bytes_left, "it would pass the tenant's disk quota"
        self.running[params["guid"]] = params | {"bytes_left": bytes_left, "limit_message": excess}
        self.begun += 1

    def progress(self, params: Json) -> bool:
        """Records a download's progress or end, and returns False if it must be cancelled."""
        if not _GUID.fullmatch(params["guid"]):
            return False
        start = self.running.get(params["guid"], {})
        start["received"] = params["receivedBytes"]
        others = sum(
            download.get("received", 0)
            for download in self.running.values()
            if download is not start
        )
        size = max(params["totalBytes"], params["receivedBytes"])
        if self.mode == "deny":
            start["refusal"] = _DENIED
        elif "bytes_left" in start and size + others > start["bytes_left"]:
            start["refusal"] = start["limit_message"]
        if params["state"] == "inProgress":
            return "refusal" not in start
        self.running.pop(params["guid"], None)
        # "adopted" marks an event that the keeper replays to a new broker.
        is_repeat = params.get("adopted") and params["state"] == "completed"
        # An earlier broker has dealt with one whose file has been moved.
        if not is_repeat or params["guid"] in self._written_names():
            self._ended(params, start)
        return True

    def _written_names(self) -> list[str]:
        """Returns the names of the files in the folder where the browser writes."""
        if self.confined:
            return self.confined.download_names()
        return [path.name for path in self.folder.glob("*")]

    def note_elsewhere(self, params: Json) -> None:
        """Follows a download of an attached browser, which keeps the file in its own folder."""
        # The key is never a name that the browser chose, since files are found by these keys.
        key = hashlib.sha256(params["guid"].encode()).hexdigest()
        if "state" not in params:
            self.running[key] = params | {"bytes_left": 0}
            self.begun += 1
        elif params["state"] != "inProgress" and (start := self.running.pop(key, None)):
            name = start["suggestedFilename"]
            if params["state"] != "completed":
                return self._report_failure(name, "it was cut short, or the browser declined it")
            self.last_ended = Ended(name, "saved", time.monotonic())
            text = f"the browser saved {inline(name)} among its own downloads"
            self._journal.add(
                event_pb2.EVENT_KIND_HINT, f"{text} ({params['receivedBytes']} bytes)"
            )

    def _ended(self, params: Json, start: Json) -> None:
        """Keeps the file of a download that has ended, or deletes it and reports the failure."""
        name, url = start.get("suggestedFilename", "download"), start.get("url", "")[:2000]
        file = self.folder / params["guid"]
        written = Path(params.get("filePath") or self.browsers_folder / file.name)
        if "refusal" in start or params["state"] != "completed":
            # A small one may be whole before it can be cancelled.
            with contextlib.suppress(OSError):
                (self.confined.take(written) if self.confined else file).unlink()
            return self._report_failure(name, start.get("refusal", "it was cut short"), url=url)
        if self.confined:
            try:
                self.folder.mkdir(mode=0o700, exist_ok=True)
                self.confined.take(written).rename(file)
            except OSError as error:
                return self._report_save_error(name, url, error)
        if written.name != file.name or file.exists():
            return self._keep(file, name, url)
        # Playwright has had it written to a folder of its own, which it may delete at any moment.
        try:
            source = written.open("rb")
        except OSError as error:
            return self._report_save_error(name, url, error)
        # It counts as running until the copy is whole.
        self.running[file.name] = {"suggestedFilename": name, "url": url, "bytes_left": 0} | start
        self._copies.add(task := asyncio.create_task(self._copy(source, file, name, url)))
        task.add_done_callback(self._copies.discard)

    async def _copy(self, source: BinaryIO, file: Path, name: str, url: str) -> None:
        """Copies a file that was saved elsewhere into the session's folder, and then keeps it."""
        part = file.with_suffix(".crdownload")
        try:
            await asyncio.to_thread(_copy_to, source, part)
            # If the browser has gone meanwhile, the download has been reported as failed.
            if self.running.pop(file.name, None):
                self._keep(part, name, url)
        except OSError as error:
            if self.running.pop(file.name, None):
                self._report_save_error(name, url, error)
        finally:
            with contextlib.suppress(OSError):
                part.unlink()
            self._on_copied()

    async def wait_for_copies(self, seconds: float) -> None:
        """Waits up to `seconds` for the files that Playwright saved elsewhere to be copied."""
        if self._copies:
            await asyncio.wait(self._copies, timeout=seconds)

    async def name_of(self, guid: str) -> str:
        """Returns the name of the download with that id once it is kept, or else the id itself."""

        async def kept_name(_: bool) -> str | None:
            return dict(self._recent).get(guid)

        if name := await poll(kept_name, pause=0.01, seconds=_NEWS_SECONDS):
            return name
        if self._copies:
            await asyncio.wait(self._copies)
        return await kept_name(True) or guid

    def _report_save_error(self, name: str, url: str, error: OSError) -> None:
        self._report_failure(name, error.strerror or "it could not be saved", url=url)

    def _keep(self, file: Path, name: str, url: str) -> None:
        """Gives a complete file its name, and reports it as downloaded or as held for approval.

        The file's stem is the download's id.
        """
        try:
            path = _move(file, self.folder, name)
            size = path.stat().st_size
        except OSError as error:
            return self._report_save_error(name, url, error)
        self._recent.append((file.stem, path.name))
        if self.quota_bytes_left is not None:
            self.quota_bytes_left = max(0, self.quota_bytes_left - size)
        for other in self.running.values():
            other["bytes_left"] -= size
        if self.mode == "allow":
            return self._report_saved(path, size, url=url)
        self.last_ended = Ended(path.name, "held", time.monotonic())
        text = f"download held for approval: {inline(path.name)} ({size} bytes)"
        kind = event_pb2.EVENT_KIND_DOWNLOAD_HELD
        self._journal.add(kind, text, name=path.name, bytes=size, url=url)

    def _report_saved(self, path: Path, size: int, **facts: object) -> None:
        """Adds the "downloaded" event, with the command that reads the file if it is a PDF."""
        self.last_ended = Ended(path.name, "saved", time.monotonic())
        facts |= {"path": path} if self._shows_paths else {}
        text = f"downloaded: {inline(self.path_of(path) or path.name, 1000)} ({size} bytes)"
        if path.suffix.lower() == ".pdf":
            facts["advice"] = f"to read it: session inspect downloads {path.name} --text"
            text += f"; {facts['advice']}"
        kind = event_pb2.EVENT_KIND_DOWNLOAD
        self._journal.add(kind, text, None, name=path.name, bytes=size, **facts)

    def _report_failure(self, name: str, reason: str, **facts: object) -> None:
        self.last_ended = Ended(name, "failed", time.monotonic())
        text = f"download of {inline(name)} failed: {reason}"
        self._journal.add(event_pb2.EVENT_KIND_REQUEST_FAILED, text, None, reason=reason, **facts)

    def path_of(self, file: Path) -> str:
        """Returns the file's path, or "" for a remote caller, who may not know it."""
        return str(file) if self._shows_paths else ""

    def _complete_files(self, folder: Path) -> list[Path]:
        """Returns a folder's files, oldest first, without those of running downloads."""
        whole = (path for path in folder.glob("*") if path.name[:36] not in self.running)
        return sorted(filter(Path.is_file, whole), key=lambda path: path.stat().st_mtime_ns)

    def finished(self) -> list[Path]:
        """Returns the files that have been downloaded, oldest first."""
        return self._complete_files(self.kept)

    def held(self) -> list[Path]:
        """Returns the files that are waiting for approval, oldest first."""
        return [path for path in self._complete_files(self._held) if not _PART.fullmatch(path.name)]

    def _find_held(self, name: str) -> Path:
        if not (file := next((path for path in self.held() if path.name == name), None)):
            raise NoHeldDownload(name=quoted(name))
        return file

    def approve(self, name: str) -> str:
        """Moves a held file to the session's downloads, and returns the name that it has there."""
        file = self._find_held(name)
        try:
            self.kept.mkdir(mode=0o700, exist_ok=True)
            path = _move(file, self.kept, name)
            self._report_saved(path, path.stat().st_size)
        except OSError as error:
            raise StorageFailed(
                path=self.path_of(self.kept) or name, cause=error.strerror
            ) from None
        return path.name

    def deny(self, name: str) -> None:
        """Deletes a held file, and reports that."""
        self._find_held(name).unlink()
        self._report_failure(name, "an approver denied it")

    def report_unfinished(self) -> None:
        """Reports each running download as failed, when the browser has gone or is about to."""
        for start in self.running.values():
            if not start.get("is_reported"):
                start["is_reported"] = True
                self._report_failure(
                    start["suggestedFilename"], _BROWSER_STOPPED, url=start["url"][:2000]
                )

    def discard_unfinished(self) -> None:
        """Deletes the partial files of a browser that has gone.

        Whole files outlive the session, unless they are held. A confined browser's partial files
        are only reported here, and are deleted with its folders.
        """
        self.report_unfinished()
        for part in (self.folder / name for name in self._written_names()):
            if _PART.fullmatch(part.name) and part.stem not in self.running:
                part.unlink(missing_ok=True)
                self._report_failure("a file", _BROWSER_STOPPED)
        for guid in self.running:
            for part in self.folder.glob(f"{guid}*"):
                part.unlink(missing_ok=True)
        self.running.clear()
        shutil.rmtree(self._held / "refused", ignore_errors=True)


def _copy_to(source: BinaryIO, path: Path) -> None:
    with source:
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as copy:
            shutil.copyfileobj(source, copy, 1 << 20)


def _move(file: Path, folder: Path, suggested: str) -> Path:
    """Moves a file into the folder under a name like `suggested`, and returns its path.

    It never overwrites, and never makes a name that is hidden or needs quoting in a shell.
    """
    safe = Path(re.sub(r"[^\w.+@-]+", "_", suggested).lstrip(".-") or "download")
    stem, suffix = head(safe.stem, 150), safe.suffix[:20]
    tags = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (folder / f"{stem}{tag}{suffix}" for tag in tags)
    return file.rename(next(path for path in names if not path.exists()))
