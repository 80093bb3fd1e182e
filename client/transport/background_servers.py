"""Finds or starts a client's helper process: the CDP tunnel, the live view or a file supplier.

Each reads its job, which may hold a token, as JSON on standard input, and answers with a line of
JSON that has its URL. It keeps its file in the home locked for as long as it lives.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

from . import background
from .errors import Exit, Failure
from .home import Home, open_private
from .invocation import Invocation


@contextlib.contextmanager
def _start_lock(home: Path) -> Iterator[None]:
    """Keeps the helpers' files in the home from being made or deleted by another process."""
    with (home / "resident.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _lock_file(invocation: Invocation, kind: str, key: str) -> Iterator[tuple[IO[str], str]]:
    """Yields a helper's lock file, and its URL if it is running.

    If the helper is not running, the file is locked, and the caller can pass that lock to a new
    helper. There is one file for each `kind`, broker address, token and `key`.
    """
    caller_identity = [
        invocation.environment.get(f"BROWSERD_{name}") for name in ("ADDRESS", "TOKEN")
    ]
    home = Home.of(invocation)
    home.make()
    digest = hashlib.sha256(json.dumps([*caller_identity, key]).encode()).hexdigest()[:16]
    path = home.path / f"{kind}-{digest}"
    with (
        _start_lock(home.path),
        open(path, "a+", opener=open_private) as file,
    ):
        url = ""
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            url = path.read_text()
        yield file, url


def running_url(invocation: Invocation, kind: str) -> str:
    """Returns the URL of the helper `kind`, or "" if it is not running."""
    with _lock_file(invocation, kind, "") as (_, url):
        return url


def url_of(invocation: Invocation, kind: str, session: str = "", version: str = "") -> str:
    """Returns the URL of the helper in the package `kind`.

    It is started unless it is running for this caller, session and version.
    """
    with _lock_file(invocation, kind, session + version) as (file, url):
        # The helper reads the file's modification time to learn when it was last needed.
        os.utime(file.fileno())
        if not url:
            variables = {
                name: value
                for name, value in invocation.environment.items()
                if name.startswith("BROWSERD_") or name.endswith("_proxy")
            }
            variables["BROWSERD_HOME"] = str(Home.of(invocation).path)
            job = {
                "variables": variables,
                "folder": str(invocation.folder),
                "session": session,
                "version": version,
                "path": str(file.name),
            }
            url = _start(kind, job, file.fileno())
            file.truncate(0)
            file.write(url)
        return url


def _start(kind: str, job: dict[str, Any], lock: int) -> str:
    """Starts a helper, which inherits `lock`, and returns the URL that it answers with."""
    process = background.spawn(
        [sys.executable, "-P", "-m", f"browserd.client.{kind}"],
        message=json.dumps(job).encode(),
        stdout=subprocess.PIPE,
        pass_fds=[lock],
    )
    assert process.stdout
    with process.stdout:
        answer = json.loads(process.stdout.readline() or "{}")
    if "url" not in answer:
        cause = answer.get("error", "its process ended at once. Try again.")
        raise Failure(
            f"{kind.upper()}_FAILED", f"the {kind} did not open: {cause}", Exit.UNAVAILABLE
        )
    return str(answer["url"])


class Job:
    """A helper's job, as the helper itself reads it from standard input."""

    def __init__(self) -> None:
        self._fields = json.loads(sys.stdin.readline())
        self.session: str = self._fields["session"]
        self.version: str = self._fields.get("version", "")
        self.path = Path(self._fields["path"])

    def invocation(self) -> Invocation:
        """Returns a new invocation with the folder and variables of the command that started it."""
        invocation = Invocation([], Path(self._fields["folder"]), self._fields["variables"], 0o077)
        invocation.chosen_session = self.session or None
        return invocation

    def answer(self, **fields: str) -> None:
        """Sends the starting command a `url` or an `error`. Only the first answer is read."""
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(fields), flush=True)

    def last_requested_at(self) -> float:
        """Returns when a command last asked for this process, or 0 if its file has gone."""
        try:
            return self.path.stat().st_mtime
        except OSError:
            return 0

    def end(self) -> NoReturn:
        """Deletes the helper's lock file, and exits at once."""
        # The whole home may have been deleted.
        with contextlib.suppress(OSError), _start_lock(self.path.parent):
            self.path.unlink()
        os._exit(0)
