"""The folder that holds one broker's state."""

import sys
from dataclasses import dataclass
from pathlib import Path

from .. import sockets
from . import sandboxes
from .errors import Exit, Failure
from .home_path import home_path
from .invocation import Invocation


@dataclass(frozen=True)
class Home:
    path: Path
    socket: str

    @classmethod
    def of(cls, invocation: Invocation) -> "Home":
        path = home_path(invocation.folder, invocation.environment)
        return cls(path, f"{sockets.prefix_in(str(path))}broker.sock")

    @property
    def log(self) -> Path:
        return self.path / "broker.log"

    def has_sessions(self) -> bool:
        patterns = "sessions/*/record.json", "tenants/*/sessions/*/record.json"
        return any(any(self.path.glob(pattern)) for pattern in patterns)

    def has_profiles(self) -> bool:
        return any(self.path.glob("profiles/*"))

    def make(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            Path(self.socket).parent.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise self.not_writable(error) from error
        if not sockets.is_private(self.socket):
            raise self.unusable(f"{Path(self.socket).parent} must be yours, with mode 700")

    def not_writable(self, error: OSError) -> Failure:
        advice = f"{sandboxes.WRITING} " * (error.errno in sandboxes.DENIALS)
        return self.unusable(f"{error.filename or self.path}: {error.strerror}", advice)

    def unusable(self, cause: str, advice: str = "") -> Failure:
        fix = "Mend that, or set BROWSERD_HOME to another folder."
        message = f"{cause}. Nothing was started. {advice}{fix}"
        return Failure("HOME_UNUSABLE", message, Exit.UNAVAILABLE)

    def broker_command(self) -> list[str]:
        where = ["--home", str(self.path), "--socket", self.socket]
        return [sys.executable, "-P", "-m", "browserd.broker", "serve", *where]
