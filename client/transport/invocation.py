"""The context of one command or SDK call: its arguments, environment, streams and cancellation.

The warm client runs many commands at once, so none may use the process's own working folder,
environment or streams.
"""

import contextlib
import os
import select
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import projects
from .errors import Abandoned
from .home_path import home_path

# This stands for the process's own umask, as it does to `subprocess`. Reading that would change it
# for other threads.
INHERITED_UMASK = -1


@dataclass
class Invocation:
    arguments: list[str]
    folder: Path
    environment: dict[str, str]
    umask: int
    stdin: int = 0
    stdout: int = 1
    stderr: int = 2

    # These three come from the options that every command takes.
    chosen_session: str | None = None
    json: bool = False
    timeout_ms: int = 0
    # Whether a reply must include its elements as structured data, as well as its text.
    wants_data: bool = False
    # The folders whose files a model may name, if not just `folder`.
    allowed_folders: tuple[Path, ...] | None = None
    # The environment variables that a model may use as secrets. None allows any variable.
    secret_variables: tuple[str, ...] | None = None
    # The folder that decides the project, if not `folder`.
    project_folder: Path | None = None

    # This is called once, with the broker's socket, when the command first reaches a broker.
    on_connect: Callable[[str], None] | None = None
    # This is called before any read or write, to take the spinner off the terminal.
    before_io: Callable[[], None] | None = None
    # A copy that `dataclasses.replace` makes shares these two, and so is cancelled with this one.
    _cancelled: threading.Event = field(default_factory=threading.Event)
    _on_cancel: list[Callable[[], object]] = field(default_factory=list)

    @classmethod
    def of_this_process(cls) -> "Invocation":
        # The umask can be read only by setting it, so it is set back at once.
        os.umask(umask := os.umask(0))
        return cls(sys.argv[1:], working_folder(), dict(os.environ), umask)

    @property
    def named_session(self) -> str | None:
        """The session that the caller named, or None if the project's session is meant."""
        if self.chosen_session is not None:
            return self.chosen_session
        return self.environment.get("BROWSERD_SESSION") or None

    @property
    def project(self) -> str:
        """The path of the caller's git work tree, or else of its folder."""
        return projects.project_of(self.project_folder or self.folder)

    @property
    def session(self) -> str:
        """The name of the session to use: the one that the caller named, or else its project's."""
        if self.named_session is not None:
            return self.named_session
        home = home_path(self.folder, self.environment)
        return projects.session_of(self.project, home, self.environment)

    def may_read(self, variable: str) -> bool:
        """Returns whether the variable may be read as a secret."""
        return self.secret_variables is None or variable in self.secret_variables

    def print(self, text: str, end: str = "\n") -> None:
        self._write(self.stdout, text and text + end)

    def warn(self, text: str) -> None:
        """Prints a line on the caller's stderr, unless the text is empty."""
        self._write(self.stderr, text and f"{text}\n")

    def _write(self, stream: int, text: str) -> None:
        if text and self.before_io:
            self.before_io()
        _write(stream, text)

    def read_input(self, max_bytes: int) -> bytes:
        """Reads standard input to its end, or until it is over `max_bytes`."""
        if self.before_io:
            self.before_io()
        data = b""
        while len(data) <= max_bytes:
            # The terminal must not be read on behalf of a launcher that has been interrupted.
            while not select.select([self.stdin], [], [], 0.1)[0] and not self._cancelled.is_set():
                pass
            self.raise_if_cancelled()
            if not (chunk := os.read(self.stdin, 1 << 16)):
                break
            data += chunk
        return data

    def cancel(self) -> None:
        """Marks the invocation as cancelled, and stops whatever it is waiting for."""
        self._cancelled.set()
        for stop in list(self._on_cancel):
            stop()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Abandoned

    @contextlib.contextmanager
    def stop_on_cancel(self, stop: Callable[[], object]) -> Iterator[None]:
        """Calls `stop` if the invocation is cancelled during the block, and again on leaving.

        It raises Abandoned if the invocation has been cancelled already.
        """
        self._on_cancel.append(stop)
        try:
            self.raise_if_cancelled()
            yield
        finally:
            self._on_cancel.remove(stop)
            stop()


def _write(fd: int, text: str) -> None:
    """Writes all of the text. A reader that has left, as `head` does, is no error."""
    data = memoryview(text.encode(errors="replace"))
    while data:
        try:
            data = data[os.write(fd, data) :]
        except BlockingIOError:
            select.select([], [fd], [])
        except BrokenPipeError:
            return


def working_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return Path()
