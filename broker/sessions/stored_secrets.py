"""Keeps a session's secrets in its record, encrypted, so that they stay masked for its life."""

import asyncio

import msgspec

from browserd.v1 import event_pb2

from ..page.browser_state import BrowserState
from .records import Record
from .sealing import Sealer

_KEY_LOST = "the key to this session's stored secrets has been lost, so they are no longer masked"


class _Held(msgspec.Struct):
    # Each secret is here with whether it is too plain to mask everywhere.
    secrets: dict[str, bool]
    persons_texts: list[str]
    persons_urls: list[str]


class StoredSecrets:
    def __init__(self, sealer: Sealer, shared: BrowserState, record: Record) -> None:
        self._sealer = sealer
        self._shared = shared
        self._sealed = record.sealed_secrets
        if self._sealed and (plain := sealer.open(self._sealed)):
            held = msgspec.json.decode(plain, type=_Held)
            for secret, is_plain in held.secrets.items():
                shared.secrets.add(secret, is_plain)
            shared.persons_text.restore(held.persons_texts, held.persons_urls)
        elif self._sealed:
            shared.journal.add(event_pb2.EVENT_KIND_HINT, _KEY_LOST)
        self._last = self._held()

    def _held(self) -> _Held:
        return _Held(self._shared.secrets.held(), *self._shared.persons_text.held())

    async def sealed(self) -> str:
        """Gives the record's `sealed_secrets`, which stays the same until there is more to keep."""
        if (held := self._held()) != self._last:
            plain = msgspec.json.encode(held)
            self._sealed, self._last = await asyncio.to_thread(self._sealer.seal, plain), held
        return self._sealed
