"""Gives finished downloads their names, and reports them."""

import itertools
import re
import shutil
from pathlib import Path

from browserd.v1 import event_pb2

from ..cdp.connection import Json
from .grammar import head, inline
from .journal import Journal

_MOST_BYTES = 10 << 30


class Downloads:
    def __init__(self, folder: Path, journal: Journal) -> None:
        self.folder = folder
        self._journal = journal
        # By the id under which the browser writes each file.
        self.running: dict[str, Json] = {}
        self.begun = 0

    def begin(self, params: Json) -> None:
        held = sum(path.stat().st_size for path in self.folder.glob("*") if path.is_file())
        self.running[params["guid"]] = params | {"room": _MOST_BYTES - held}
        self.begun += 1

    def progress(self, params: Json) -> bool:
        """False if the download must be cancelled."""
        if params["state"] != "inProgress":
            self._ended(params, self.running.pop(params["guid"], {}))
            return True
        start = self.running.get(params["guid"], {})
        start["received"] = params["receivedBytes"]
        size = max(params["totalBytes"], params["receivedBytes"])
        start["too_large"] = size > start.get("room", _MOST_BYTES)
        return not start["too_large"]

    def _ended(self, params: Json, start: Json) -> None:
        name, url = start.get("suggestedFilename", "download"), start.get("url", "")[:2000]
        reason = "it was cut short"
        if start.get("too_large"):
            reason = f"{self.folder} would pass its limit of {_MOST_BYTES >> 30} GiB"
        if params["state"] == "completed":
            try:
                file = self.folder / params["guid"]
                if (
                    written := Path(params.get("filePath") or file)
                ).name == file.name and not file.exists():
                    # Playwright has had it written to a folder of its own, which it will delete.
                    self.folder.mkdir(exist_ok=True)
                    shutil.copyfile(written, file)
                path = self._keep(file, name)
                size = path.stat().st_size
            except OSError as error:
                reason = error.strerror or "it could not be saved"
            else:
                text = f"downloaded: {inline(str(path), 1000)} ({size} bytes)"
                self._journal.add(
                    event_pb2.EVENT_KIND_DOWNLOAD, text, path=path, bytes=size, url=url
                )
                return
        text = f"download of {inline(name)} failed: {reason}"
        self._journal.add(event_pb2.EVENT_KIND_REQUEST_FAILED, text, url=url, reason=reason)

    def finished(self) -> list[Path]:
        """Oldest first."""
        whole = (path for path in self.folder.glob("*") if path.name[:36] not in self.running)
        return sorted(filter(Path.is_file, whole), key=lambda path: path.stat().st_mtime_ns)

    def discard_unfinished(self) -> None:
        """For when the browser has gone. Whole files outlive the session."""
        for guid in self.running:
            for part in self.folder.glob(f"{guid}*"):
                part.unlink(missing_ok=True)
        self.running.clear()

    def _keep(self, file: Path, suggested: str) -> Path:
        """Never overwrites, and never makes a name that is hidden or needs quoting in a shell."""
        safe = Path(re.sub(r"[^\w.+@-]+", "_", suggested).lstrip(".-") or "download")
        stem, suffix = head(safe.stem, 150), safe.suffix[:20]
        tags = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        names = (self.folder / f"{stem}{tag}{suffix}" for tag in tags)
        return file.rename(next(path for path in names if not path.exists()))
