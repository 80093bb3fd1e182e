"""One run of a command, or one call of the SDK: who asks, from where, and how to cancel it.

The warm client has many at once, so none uses the process's own state.
"""

import contextlib
import os
import select
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import projects
from .errors import Abandoned
from .home_path import home_path


@dataclass
class Invocation:
    arguments: list[str]
    folder: Path
    environment: dict[str, str]
    umask: int
    stdin: int = 0
    stdout: int = 1
    stderr: int = 2

    # From the options that every command takes.
    chosen_session: str | None = None
    json: bool = False
    timeout_ms: int = 0
    # Whether a reply must describe its elements, besides printing them.
    wants_data: bool = False
    # The folders whose files a model may name, if not just `folder`.
    fence: tuple[Path, ...] | None = None
    # The variables that a model may have typed. None for a caller who may name any.
    secret_variables: tuple[str, ...] | None = None
    # The folder that decides the project, if not `folder`.
    project_folder: Path | None = None

    on_connect: Callable[[str], None] | None = None
    # Takes the spinner off the terminal.
    before_io: Callable[[], None] | None = None
    _cancelled: bool = False
    _on_cancel: list[Callable[[], object]] = field(default_factory=list)

    @classmethod
    def of_this_process(cls) -> "Invocation":
        os.umask(umask := os.umask(0))
        return cls(sys.argv[1:], working_folder(), dict(os.environ), umask)

    @property
    def named_session(self) -> str | None:
        """None if the caller has named none, and so means its project's."""
        if self.chosen_session is not None:
            return self.chosen_session
        return self.environment.get("BROWSERD_SESSION") or None

    @property
    def project(self) -> str:
        return projects.project_of(self.project_folder or self.folder)

    @property
    def session(self) -> str:
        if self.named_session is not None:
            return self.named_session
        home = home_path(self.folder, self.environment)
        return projects.session_of(self.project, home, self.environment)

    def may_read(self, variable: str) -> bool:
        return self.secret_variables is None or variable in self.secret_variables

    def print(self, text: str, end: str = "\n") -> None:
        self._write(self.stdout, text and text + end)

    def warn(self, text: str) -> None:
        self._write(self.stderr, text and f"{text}\n")

    def _write(self, stream: int, text: str) -> None:
        if text and self.before_io:
            self.before_io()
        _write(stream, text)

    def read_input(self, most_bytes: int) -> bytes:
        if self.before_io:
            self.before_io()
        data = b""
        while len(data) <= most_bytes:
            # The terminal must not be read on behalf of a launcher that has been interrupted.
            while not select.select([self.stdin], [], [], 0.1)[0] and not self._cancelled:
                pass
            if self._cancelled:
                raise Abandoned
            if not (chunk := os.read(self.stdin, 1 << 16)):
                break
            data += chunk
        return data

    def cancel(self) -> None:
        self._cancelled = True
        for stop in list(self._on_cancel):
            stop()

    @contextlib.contextmanager
    def cancelling(self, stop: Callable[[], object]) -> Iterator[None]:
        self._on_cancel.append(stop)
        try:
            if self._cancelled:
                raise Abandoned
            yield
        finally:
            self._on_cancel.remove(stop)
            stop()


def _write(fd: int, text: str) -> None:
    """A reader that has left, as `head` does, is no error."""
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
