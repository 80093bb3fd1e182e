"""Keeps a fleet's tokens in etcd, at `tokens/HASH`. Each broker checks calls against a copy."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..cdp.connection import Json
from ..tenancy.tokens import Token, Tokens
from .etcd import Etcd
from .waiting import with_retries

# This key is written with every change, so that one small read tells whether there was any.
_CHANGED_KEY = "tokens-changed"
_RETRY_SECONDS = 10


class FleetTokens(Tokens):
    """`Tokens`, kept in etcd instead of the home's file."""

    def __init__(self, home: Path, etcd: Etcd) -> None:
        super().__init__(home)
        self._home = home
        self._etcd = etcd
        # `_hold` replaces the tokens in memory. With it empty, the home's own file is never read.
        self._hold([])
        self._revision = -1
        self._reading = asyncio.Lock()
        self._read_at = 0.0
        # A callback that has the other brokers refresh their copies now, and not at their next
        # renewal.
        self.announce: Callable[[], Awaitable[None]] | None = None

    async def refresh(self) -> None:
        await with_retries(self.poll, _RETRY_SECONDS)

    async def poll(self) -> None:
        """Reloads the tokens if they have changed.

        Callers share reads, so a flood of wrong tokens costs etcd one read at a time.
        """
        asked_at = time.monotonic()
        async with self._reading:
            # A read that began after this call did has already answered it.
            if self._read_at > asked_at:
                return
            began, changed = time.monotonic(), await self._etcd.get(_CHANGED_KEY, float)
            if (revision := changed.revision if changed else 0) != self._revision:
                stored = await self._etcd.under("tokens", Token)
                self._hold([item.value for item in stored.values()])
                self._revision = revision
            self._read_at = began

    async def _change(self, change: Json) -> None:
        """Makes one change in etcd, and marks the tokens as changed for the other brokers."""
        changes = change, self._etcd.put(_CHANGED_KEY, time.time())
        await with_retries(lambda: self._etcd.commit([], *changes), _RETRY_SECONDS)

    async def _add(self, token: Token) -> None:
        await self._change(self._etcd.put(f"tokens/{token.sha256}", token))

    async def _remove(self, token: Token) -> None:
        """Deletes a token from etcd and from this broker's copy, and tells the other brokers."""
        await self._change(self._etcd.delete(f"tokens/{token.sha256}"))
        async with self._reading:
            self._hold([other for other in self.all() if other != token])
        if self.announce:
            await self.announce()

    async def enrol(self) -> None:
        """Moves into etcd the tokens that were made while this home was in no fleet."""
        own = Tokens(self._home)
        for token in own.all():
            await self._add(token)
            await own.revoke(token.id)
        await self.refresh()
