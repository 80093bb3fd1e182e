"""The hooks by which a fleet follows a session's life. These defaults are for a lone broker."""

from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from ...chromium.keeper.deadline import LINK
from ...page.tabs.deadline import Deadline
from ..persistence.records import Record


@dataclass(frozen=True)
class SessionPaths:
    """A session's tenant and name, and where its files are."""

    tenant: str
    name: str
    folder: Path
    # The folder of the checkpoint and Chromium's own data: the profile's, or else `folder`.
    logins: Path
    trace: Path


class OwnershipHooks:
    async def claim(self, paths: SessionPaths, record: Record) -> tuple[str, str]:
        """Registers a new session before its first launch. Returns its claim, and any warning."""
        return "", ""

    def admitting(
        self, paths: SessionPaths, deadline: Deadline
    ) -> AbstractAsyncContextManager[None]:
        """Holds a slot in the tenant's quota of browsers while one is launched."""
        return nullcontext()

    def before_launch(self, paths: SessionPaths) -> None:
        """Prepares the session's folder for a new keeper."""
        # The home may once have been in a fleet, whose deadline would stop the browser.
        (paths.folder / LINK).unlink(missing_ok=True)

    async def publish(self, paths: SessionPaths, closing: bool = False) -> None:
        """Shares the record, the checkpoint or the request ids after a write. Raises StorageFailed.

        With `closing`, the browser has written its own data out too.
        """

    async def release(self, paths: SessionPaths, record: Record) -> None:
        """Gives the session up, after its folder has gone and before its name is free."""
