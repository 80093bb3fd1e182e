"""What the benchmarks share: a web server on loopback, and a private home to run commands in."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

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


class Failed(Exception):
    """A command exited with an error."""


class Browserd:
    def __init__(self, home: Path, bin_folder: Path) -> None:
        self.home = home
        self.bin = bin_folder
        flags = " ".join(f"'{flag}'" for flag in OFFLINE)
        self.environment = os.environ | {
            "BROWSERD_HOME": str(home),
            "BROWSERD_CHROMIUM_ARGS": flags,
        }

    def __call__(self, *arguments: object, program: str = "session") -> str:
        command = [str(self.bin / program), *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise Failed(f"{' '.join(command[1:])}\n{done.stdout}{done.stderr}")
        return done.stdout


@contextlib.contextmanager
def private_browserd(bin_folder: Path = Path(sys.executable).parent) -> Iterator[Browserd]:
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        browserd = Browserd(Path(folder, "home"), bin_folder)
        try:
            yield browserd
        finally:
            browserd("stop", "--end-sessions", program="browserd")
