"""A fleet's tokens, at `tokens/HASH`. Each broker checks calls against a copy in its memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..cdp.connection import Json
from ..tenancy.tokens import Token, Tokens
from .etcd import Etcd
from .waiting import patiently

# Written with every change, so that one small read tells whether there was any.
_CHANGED = "tokens-changed"
_PATIENCE_SECONDS = 10


class FleetTokens(Tokens):
    def __init__(self, home: Path, etcd: Etcd) -> None:
        super().__init__(home)
        self._home = home
        self._etcd = etcd
        self._hold([])
        self._revision = -1
        self._reading = asyncio.Lock()
        self._read_at = 0.0
        # Has the other brokers refresh their copies now, and not at their next renewal.
        self.announce: Callable[[], Awaitable[None]] | None = None

    async def refresh(self) -> None:
        await patiently(self.poll, _PATIENCE_SECONDS)

    async def poll(self) -> None:
        """A flood of wrong tokens costs etcd one read at a time."""
        asked_at = time.monotonic()
        async with self._reading:
            if self._read_at > asked_at:
                return
            began, changed = time.monotonic(), await self._etcd.get(_CHANGED, float)
            if (revision := changed.revision if changed else 0) != self._revision:
                stored = await self._etcd.under("tokens", Token)
                self._hold([item.value for item in stored.values()])
                self._revision = revision
            self._read_at = began

    async def _change(self, change: Json) -> None:
        changes = change, self._etcd.put(_CHANGED, time.time())
        await patiently(lambda: self._etcd.commit([], *changes), _PATIENCE_SECONDS)

    async def _add(self, token: Token) -> None:
        await self._change(self._etcd.put(f"tokens/{token.sha256}", token))

    async def _remove(self, token: Token) -> None:
        await self._change(self._etcd.delete(f"tokens/{token.sha256}"))
        async with self._reading:
            self._hold([one for one in self.all() if one != token])
        if self.announce:
            await self.announce()

    async def enrol(self) -> None:
        """Moves in those that were made while this home was in no fleet."""
        own = Tokens(self._home)
        for token in own.all():
            await self._add(token)
            await own.revoke(token.id)
        await self.refresh()
