"""The tenant that a session belongs to, with its limits and the paths of its files."""

from dataclasses import dataclass, field
from pathlib import Path

from ...cgroups import Cgroup
from ...chromium.walls import Walls
from ...config import BadConfig, Limits, load_policy
from ...errors.policy import BadPolicy
from ..persistence import profiles
from ..persistence.files import case_safe
from ..persistence.sealing import Sealer
from .ownership_hooks import OwnershipHooks, SessionPaths


def trace_file(session: str) -> str:
    return f"{case_safe(session)}.jsonl"


def browser_parts(folder: str, profile: str) -> list[str]:
    """Returns the folders that a session's browser keeps its data in, within the tenant's folder.

    `folder` is the name of the session's own.
    """
    return [f"sessions/{folder}", *([f"profiles/{case_safe(profile)}"] if profile else [])]


def disk_parts(session: str, folder: str, profile: str) -> list[str]:
    """Returns those folders, with the session's downloads and its trace."""
    own = f"downloads/{session}", f"traces/{trace_file(session)}"
    return [*browser_parts(folder, profile), *own]


@dataclass(eq=False)
class Tenant:
    # The name is empty for the user who runs the broker.
    name: str
    # The folder of all the tenant's files. For the broker's own user, it is the home itself.
    folder: Path
    limits: Limits
    sealer: Sealer
    ownership_hooks: OwnershipHooks = field(default_factory=OwnershipHooks)
    # The walls within which its browsers are launched, if any.
    walls: Walls | None = None

    @property
    def home(self) -> Path:
        """The broker's home folder."""
        return self.folder.parents[1] if self.is_remote else self.folder

    @property
    def is_remote(self) -> bool:
        """Whether this tenant calls over TCP with a token, and is not the broker's own user."""
        return bool(self.name)

    @property
    def cgroup(self) -> Cgroup:
        return Cgroup(self.name, self.limits.memory_mb, self.limits.cpu_percent)

    def reload_policy(self) -> None:
        """Takes up any change to the policy file of the broker's own user, or raises BadPolicy."""
        try:
            self.limits = self.limits if self.is_remote else load_policy(self.folder)
        except BadConfig as error:
            raise BadPolicy(problem=error) from None

    def trace_of(self, session: str) -> Path:
        return self.folder / "traces" / trace_file(session)

    def recording_of(self, session: str) -> Path:
        return self.folder / "recordings" / f"{case_safe(session)}.pictures"

    def paths_of(self, session: str, profile: str, folder: Path) -> SessionPaths:
        """Returns where the files are of the session that has this name, profile and folder."""
        logins = profiles.folder_of(self.folder, profile) if profile else folder
        return SessionPaths(self.name, session, folder, logins, self.trace_of(session))

    def qualified(self, session: str) -> str:
        """Returns `TENANT/SESSION`, or the session's name alone for the broker's own user."""
        return f"{self.name}/{session}" if self.name else session
