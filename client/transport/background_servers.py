"""Processes that serve a loopback URL in the background: the CDP tunnel and the live view.

Each reads its job, which may hold a token, as a line of JSON on standard input, and answers with
another. It keeps its file in the home locked for as long as it lives.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

from .errors import Exit, Failure
from .home import Home
from .invocation import Invocation


@contextlib.contextmanager
def _file(invocation: Invocation, kind: str, session: str) -> Iterator[tuple[IO[str], str]]:
    """Gives the URL too, if one is running."""
    whose = [invocation.environment.get(f"BROWSERD_{name}") for name in ("ADDRESS", "TOKEN")]
    home = Home.of(invocation)
    home.make()
    digest = hashlib.sha256(json.dumps([*whose, session]).encode()).hexdigest()[:16]
    path = home.path / f"{kind}-{digest}"
    with (home.path / "resident.lock").open("a") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        with open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            url = ""
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                url = path.read_text()
            yield file, url


def running_url(invocation: Invocation, kind: str) -> str:
    with _file(invocation, kind, "") as (_, url):
        return url


def url_of(invocation: Invocation, kind: str, session: str = "") -> str:
    """Starts the package `kind`, unless it is running for this caller and session already."""
    with _file(invocation, kind, session) as (file, url):
        if not url:
            variables = {
                k: v for k, v in invocation.environment.items() if k.startswith("BROWSERD_")
            }
            variables["BROWSERD_HOME"] = str(Home.of(invocation).path)
            job = {"variables": variables, "folder": str(invocation.folder), "session": session}
            url = _start(kind, job | {"path": str(file.name)}, file.fileno())
            file.truncate(0)
            file.write(url)
        return url


def _start(kind: str, job: dict[str, Any], lock: int) -> str:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"browserd.client.{kind}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock],
        cwd="/",
        start_new_session=True,
        text=True,
    )
    assert process.stdin and process.stdout
    with process.stdin, process.stdout:
        print(json.dumps(job), file=process.stdin, flush=True)
        answer = json.loads(process.stdout.readline() or "{}")
    threading.Thread(target=process.wait, daemon=True).start()
    if "url" not in answer:
        cause = answer.get("error", "its process ended at once. Try again.")
        raise Failure(
            f"{kind.upper()}_FAILED", f"the {kind} did not open: {cause}", Exit.UNAVAILABLE
        )
    return str(answer["url"])


class Job:
    """As the process itself sees it."""

    def __init__(self) -> None:
        self._fields = json.loads(sys.stdin.readline())
        self.session: str = self._fields["session"]
        self.path = Path(self._fields["path"])

    def invocation(self) -> Invocation:
        invocation = Invocation([], Path(self._fields["folder"]), self._fields["variables"], 0o077)
        invocation.chosen_session = self.session or None
        return invocation

    def answer(self, **fields: str) -> None:
        """With `url` or `error`. Only the first is heard."""
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(fields), flush=True)

    def end(self) -> NoReturn:
        self.path.unlink(missing_ok=True)
        os._exit(0)
