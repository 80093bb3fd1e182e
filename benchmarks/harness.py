"""What the benchmarks share: a web server on loopback, and tools to run and time."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import psutil

OFFLINE = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]


class _Handler(SimpleHTTPRequestHandler):
    policy = ""

    def guess_type(self, path: str | os.PathLike[str]) -> str:
        return super().guess_type(path).replace("text/html", "text/html; charset=utf-8")

    def end_headers(self) -> None:
        if self.policy:
            self.send_header("Content-Security-Policy", self.policy)
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def serving(folder: Path, policy: str = "") -> Iterator[str]:
    """Gives the folder's URL. `policy` is a Content-Security-Policy to send."""
    handler = type("Handler", (_Handler,), {"policy": policy})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def quiet_moment() -> None:
    """Lets whatever the last command left running finish, so that neither tool pays for it."""
    deadline = time.monotonic() + 5
    while psutil.cpu_percent(0.1) > 15 and time.monotonic() < deadline:
        pass


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


class Row(NamedTuple):
    measure: str
    result: str


class Failed(Exception):
    """A command exited with an error, or gave a wrong answer."""


class Tool:
    def __init__(self, program: Path, **variables: str) -> None:
        self.program = program
        self.environment = os.environ | variables

    def __call__(self, *arguments: object) -> str:
        return self.timed(*arguments)[1]

    def timed(self, *arguments: object) -> tuple[float, str]:
        """The seconds from the process's start to its exit, and its output."""
        command = [str(self.program), *map(str, arguments)]
        began = time.perf_counter()
        done = subprocess.run(command, env=self.environment, capture_output=True)
        seconds = time.perf_counter() - began
        if done.returncode:
            raise Failed(f"{' '.join(command)[:200]}\n{(done.stdout + done.stderr).decode()}")
        return seconds, done.stdout.decode()


class Browserd(Tool):
    def __init__(self, home: Path, bin_folder: Path, **variables: str) -> None:
        flags = " ".join(f"'{flag}'" for flag in OFFLINE)
        variables |= {"BROWSERD_HOME": str(home), "BROWSERD_CHROMIUM_ARGS": flags}
        super().__init__(bin_folder / "session", **variables)
        self.home = home
        self.admin = Tool(bin_folder / "browserd", **variables)


@contextlib.contextmanager
def private_browserd(
    bin_folder: Path = Path(sys.executable).parent, **variables: str
) -> Iterator[Browserd]:
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        browserd = Browserd(Path(folder, "home"), bin_folder, **variables)
        try:
            yield browserd
        finally:
            browserd.admin("stop", "--end-sessions")
