"""Gives finished downloads their names, holds those that need approval, and reports them."""

import hashlib
import itertools
import re
import shutil
from pathlib import Path

from browserd.v1 import event_pb2

from ...cdp.connection import Json
from ...errors import StorageFailed
from ...errors.policy import NoHeldDownload
from ...policy import Policy
from ..reporting.grammar import head, inline, quoted
from ..reporting.journal import Journal

_MOST_BYTES = 10 << 30
# What the browser is writing, perhaps since before this broker started.
_PART = re.compile(r"[\da-f-]{36}\.crdownload")
_ORPHANED = "its browser stopped first"
_DENIED = "the policy is `--downloads deny`"


class Downloads:
    def __init__(self, kept: Path, held: Path, policy: Policy, journal: Journal) -> None:
        self.kept = kept
        self._held = held
        self._mode = policy.downloads
        self._shows_paths = not policy.is_remote
        # Where the browser writes. Nothing reaches `kept` that the policy has not let through.
        self.folder = {"allow": kept, "ask": held, "deny": held / "refused"}[self._mode]
        self._journal = journal
        # By the id under which the browser writes each file.
        self.running: dict[str, Json] = {}
        self.begun = 0
        # The bytes that downloads may still take, under a quota.
        self.room: int | None = None

    def begin(self, params: Json) -> None:
        files = [*self.kept.glob("*"), *self._held.glob("*")]
        room = _MOST_BYTES - sum(path.stat().st_size for path in files if path.is_file())
        excess = f"the session's downloads would pass their limit of {_MOST_BYTES >> 30} GiB"
        if self.room is not None and self.room < room:
            room, excess = self.room, "it would pass the tenant's disk quota"
        self.running[params["guid"]] = params | {"room": room, "excess": excess}
        self.begun += 1

    def progress(self, params: Json) -> bool:
        """False if the download must be cancelled."""
        start = self.running.get(params["guid"], {})
        start["received"] = params["receivedBytes"]
        others = sum(one.get("received", 0) for one in self.running.values() if one is not start)
        size = max(params["totalBytes"], params["receivedBytes"])
        if self._mode == "deny":
            start["refusal"] = _DENIED
        elif "room" in start and size + others > start["room"]:
            start["refusal"] = start["excess"]
        if params["state"] == "inProgress":
            return "refusal" not in start
        self.running.pop(params["guid"], None)
        is_repeat = params.get("adopted") and params["state"] == "completed"
        # An earlier broker has dealt with one whose file has been moved.
        if not is_repeat or (self.folder / params["guid"]).exists():
            self._ended(params, start)
        return True

    def note_elsewhere(self, params: Json) -> None:
        """For a download of an attached browser, which keeps the file with its own."""
        # Never a name that the browser chose, since files are found by these.
        key = hashlib.sha256(params["guid"].encode()).hexdigest()
        if "state" not in params:
            self.running[key] = params | {"room": 0}
            self.begun += 1
        elif params["state"] != "inProgress" and (start := self.running.pop(key, None)):
            name = start["suggestedFilename"]
            if params["state"] != "completed":
                return self._failed(name, "it was cut short, or the browser declined it")
            text = f"the browser saved {inline(name)} among its own downloads"
            self._journal.add(
                event_pb2.EVENT_KIND_HINT, f"{text} ({params['receivedBytes']} bytes)"
            )

    def _ended(self, params: Json, start: Json) -> None:
        name, url = start.get("suggestedFilename", "download"), start.get("url", "")[:2000]
        file = self.folder / params["guid"]
        if "refusal" in start or params["state"] != "completed":
            # A small one may be whole before it can be cancelled.
            file.unlink(missing_ok=True)
            return self._failed(name, start.get("refusal", "it was cut short"), url=url)
        try:
            written = Path(params.get("filePath") or file)
            if written.name == file.name and not file.exists():
                # Playwright has had it written to a folder of its own, which it will delete.
                self.folder.mkdir(exist_ok=True)
                shutil.copyfile(written, file)
            path = _move(file, self.folder, name)
            size = path.stat().st_size
        except OSError as error:
            return self._failed(name, error.strerror or "it could not be saved", url=url)
        if self.room is not None:
            self.room = max(0, self.room - size)
        for other in self.running.values():
            other["room"] -= size
        if self._mode == "allow":
            return self._arrived(path, size, url=url)
        text = f"download held for approval: {inline(path.name)} ({size} bytes)"
        kind = event_pb2.EVENT_KIND_DOWNLOAD_HELD
        self._journal.add(kind, text, name=path.name, bytes=size, url=url)

    def _arrived(self, path: Path, size: int, **facts: object) -> None:
        facts |= {"path": path} if self._shows_paths else {}
        text = f"downloaded: {inline(self.path_of(path) or path.name, 1000)} ({size} bytes)"
        if path.suffix.lower() == ".pdf":
            facts["advice"] = f"to read it: session inspect downloads {path.name} --text"
            text += f"; {facts['advice']}"
        kind = event_pb2.EVENT_KIND_DOWNLOAD
        self._journal.add(kind, text, None, name=path.name, bytes=size, **facts)

    def _failed(self, name: str, reason: str, **facts: object) -> None:
        text = f"download of {inline(name)} failed: {reason}"
        self._journal.add(event_pb2.EVENT_KIND_REQUEST_FAILED, text, None, reason=reason, **facts)

    def path_of(self, file: Path) -> str:
        """Empty for a caller who may not know it."""
        return str(file) if self._shows_paths else ""

    def _whole(self, folder: Path) -> list[Path]:
        whole = (path for path in folder.glob("*") if path.name[:36] not in self.running)
        return sorted(filter(Path.is_file, whole), key=lambda path: path.stat().st_mtime_ns)

    def finished(self) -> list[Path]:
        """Oldest first."""
        return self._whole(self.kept)

    def held(self) -> list[Path]:
        return [path for path in self._whole(self._held) if not _PART.fullmatch(path.name)]

    def _find_held(self, name: str) -> Path:
        if not (file := next((path for path in self.held() if path.name == name), None)):
            raise NoHeldDownload(name=quoted(name))
        return file

    def approve(self, name: str) -> str:
        """Gives the name that it has now."""
        file = self._find_held(name)
        try:
            self.kept.mkdir(mode=0o700, exist_ok=True)
            path = _move(file, self.kept, name)
            self._arrived(path, path.stat().st_size)
        except OSError as error:
            raise StorageFailed(
                path=self.path_of(self.kept) or name, cause=error.strerror
            ) from None
        return path.name

    def deny(self, name: str) -> None:
        self._find_held(name).unlink()
        self._failed(name, "an approver denied it")

    def report_unfinished(self) -> None:
        """For when the browser has gone, or is about to."""
        for start in self.running.values():
            if not start.get("is_reported"):
                start["is_reported"] = True
                self._failed(start["suggestedFilename"], _ORPHANED, url=start["url"][:2000])

    def discard_unfinished(self) -> None:
        """For when the browser has gone. Whole files outlive the session, unless they are held."""
        self.report_unfinished()
        for part in self.folder.glob("*.crdownload"):
            if _PART.fullmatch(part.name) and part.stem not in self.running:
                part.unlink(missing_ok=True)
                self._failed("a file", _ORPHANED)
        for guid in self.running:
            for part in self.folder.glob(f"{guid}*"):
                part.unlink(missing_ok=True)
        self.running.clear()
        shutil.rmtree(self._held / "refused", ignore_errors=True)


def _move(file: Path, folder: Path, suggested: str) -> Path:
    """Never overwrites, and never makes a name that is hidden or needs quoting in a shell."""
    safe = Path(re.sub(r"[^\w.+@-]+", "_", suggested).lstrip(".-") or "download")
    stem, suffix = head(safe.stem, 150), safe.suffix[:20]
    tags = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (folder / f"{stem}{tag}{suffix}" for tag in tags)
    return file.rename(next(path for path in names if not path.exists()))
