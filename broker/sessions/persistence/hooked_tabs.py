"""Remembers which tabs of an attached browser have our hooks, the patches that we make in pages.

A keeper takes the hooks out as it leaves. One that is killed or cut off cannot, and its tabs are
then found again by this list.
"""

import asyncio
import contextlib
from pathlib import Path

from ...cdp.connection import Channel, Connection, Json
from ...cdp.errors import CdpError
from ...errors import StorageFailed
from . import files

_FORMAT = 1
_FILE = "hooked-tabs.json"


class HookedTabs:
    def __init__(self, folder: Path) -> None:
        self._path = folder / _FILE
        self.target_ids: set[str] = set()
        with contextlib.suppress(files.Unreadable, LookupError, TypeError):
            self.target_ids = set(files.read(self._path, _FORMAT)["target_ids"])

    async def save(self, target_ids: set[str]) -> None:
        """Stores the list.

        A failure to write is ignored, since this broker still has it in memory.
        """
        if target_ids != self.target_ids:
            self.target_ids = target_ids
            encoded = files.encode(_FORMAT, {"target_ids": sorted(target_ids)})
            with contextlib.suppress(StorageFailed):
                await files.in_thread(files.write, self._path, encoded)

    async def attach(self, connection: Connection) -> None:
        """Attaches to the hooked tabs that are still open, and their frames. It sets nothing up."""

        async def attach_to(target_id: str) -> None:
            with contextlib.suppress(CdpError):
                attached = await connection.root.call(
                    "Target.attachToTarget", targetId=target_id, flatten=True
                )
                await _attach_to_frames(Channel(connection, attached["sessionId"]))

        await asyncio.gather(*map(attach_to, self.target_ids))


async def _attach_to_frames(parent: Channel) -> None:
    """Attaches to the frames under `parent` that run in other processes, and to theirs in turn."""
    frames: list[Channel] = []

    def note(method: str, params: Json) -> None:
        if method == "Target.attachedToTarget":
            frames.append(Channel(parent.connection, params["sessionId"]))

    parent.listen(note)
    with contextlib.suppress(CdpError):
        await parent.call(
            "Target.setAutoAttach",
            autoAttach=True,
            waitForDebuggerOnStart=False,
            flatten=True,
            filter=[{"type": "iframe"}],
        )
    await asyncio.gather(*map(_attach_to_frames, frames))
