"""The folder that holds one broker's state."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .. import sockets
from . import sandboxes
from .errors import Exit, Failure
from .home_path import home_path
from .invocation import Invocation


def open_private(name: str, flags: int) -> int:
    """Serves as the `opener` of `open`, so that only its owner can read a new file."""
    return os.open(name, flags, 0o600)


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
        """Returns whether the home has a session's record on disk, for any tenant."""
        patterns = "sessions/*/record.json", "tenants/*/sessions/*/record.json"
        return any(any(self.path.glob(pattern)) for pattern in patterns)

    def has_profiles(self) -> bool:
        return any(self.path.glob("profiles/*"))

    def has_policy(self) -> bool:
        return (self.path / "policy.toml").exists()

    def make(self) -> None:
        """Creates the home and its socket's folder, and checks that the latter is private."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            Path(self.socket).parent.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise self.not_writable(error) from error
        if not sockets.is_private(self.socket):
            raise self.unusable(f"{Path(self.socket).parent} must be yours, with mode 700")

    def not_writable(self, error: OSError) -> Failure:
        """Returns the failure for a write to the home, with advice on sandboxes for a denial."""
        advice = f"{sandboxes.WRITING} " if error.errno in sandboxes.DENIALS else ""
        return self.unusable(f"{error.filename or self.path}: {error.strerror}", advice)

    def unusable(self, cause: str, advice: str = "") -> Failure:
        fix = "Mend that, or set BROWSERD_HOME to another folder."
        message = f"{cause}. Nothing was started. {advice}{fix}"
        return Failure("HOME_UNUSABLE", message, Exit.UNAVAILABLE)

    def broker_command(self) -> list[str]:
        """Returns the command line that runs this home's broker."""
        where = ["--home", str(self.path), "--socket", self.socket]
        return [sys.executable, "-P", "-m", "browserd.broker", "serve", *where]
