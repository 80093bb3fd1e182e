"""What a fleet adds to the life of a session. A lone broker adds nothing."""

from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..chromium.keeper.deadline import LINK
from ..page.tabs.deadline import Deadline
from .records import Record


@dataclass(frozen=True)
class Places:
    """Where one session's things are."""

    tenant: str
    name: str
    folder: Path
    # Holds the checkpoint and Chromium's own data: the profile's folder, or else `folder`.
    logins: Path
    trace: Path


class OwnershipHooks:
    async def claim(self, places: Places, record: Record) -> tuple[str, str]:
        """Before a new session's first launch. Gives the record's `claim`, and any warning."""
        return "", ""

    def admitting(self, places: Places, deadline: Deadline) -> AbstractAsyncContextManager[None]:
        """Holds a place among the tenant's browsers while one is launched."""
        return nullcontext()

    def before_launch(self, places: Places) -> None:
        # The home may once have been a fleet's.
        (places.folder / LINK).unlink(missing_ok=True)

    async def publish(self, places: Places, closing: bool = False) -> None:
        """After the record, the checkpoint or the request ids were written. Raises StorageFailed.

        With `closing`, the browser has written its own data out too.
        """

    async def release(self, places: Places, record: Record) -> None:
        """After the session's folder has gone, and before its name is free."""
