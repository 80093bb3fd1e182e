"""Whose a session is."""

from dataclasses import dataclass
from pathlib import Path

from ..config import Limits
from .files import case_safe


@dataclass(frozen=True)
class Tenant:
    # Empty for the user who runs the broker.
    name: str
    # Holds all that is the tenant's: the home itself, for that user.
    folder: Path
    limits: Limits

    @property
    def home(self) -> Path:
        """The broker's."""
        return self.folder.parents[1] if self.is_remote else self.folder

    @property
    def is_remote(self) -> bool:
        return bool(self.name)

    def trace_of(self, session: str) -> Path:
        return self.folder / "traces" / f"{case_safe(session)}.jsonl"

    def qualified(self, session: str) -> str:
        return f"{self.name}/{session}" if self.name else session
