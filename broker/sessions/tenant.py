"""Whose a session is."""

from dataclasses import dataclass, field
from pathlib import Path

from ..config import Limits
from . import profiles
from .files import case_safe
from .ownership_hooks import OwnershipHooks, Places
from .records import Record
from .sealing import Sealer


@dataclass(frozen=True)
class Tenant:
    # Empty for the user who runs the broker.
    name: str
    # Holds all that is the tenant's: the home itself, for that user.
    folder: Path
    limits: Limits
    sealer: Sealer
    ownership_hooks: OwnershipHooks = field(default_factory=OwnershipHooks)

    @property
    def home(self) -> Path:
        """The broker's."""
        return self.folder.parents[1] if self.is_remote else self.folder

    @property
    def is_remote(self) -> bool:
        return bool(self.name)

    def trace_of(self, session: str) -> Path:
        return self.folder / "traces" / f"{case_safe(session)}.jsonl"

    def recording_of(self, session: str) -> Path:
        return self.folder / "recordings" / f"{case_safe(session)}.pictures"

    def places_of(self, record: Record, folder: Path) -> Places:
        profile = record.settings.profile
        logins = profiles.folder_of(self.folder, profile) if profile else folder
        return Places(self.name, record.name, folder, logins, self.trace_of(record.name))

    def qualified(self, session: str) -> str:
        return f"{self.name}/{session}" if self.name else session
