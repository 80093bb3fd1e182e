"""Keeps a session's secrets in its record, encrypted, so that they stay masked for its life."""

import asyncio

import msgspec

from browserd.v1 import event_pb2

from ...page.reporting.journal import Journal
from ...page.reporting.persons_text import PersonsText
from ...page.reporting.secrets import Secrets
from .records import Record
from .sealing import Sealer

_KEY_LOST = "the key to this session's stored secrets has been lost, so they are no longer masked"


class _Contents(msgspec.Struct):
    # Maps each secret to whether it is common text, which pages may also show for other reasons.
    secrets: dict[str, bool]
    # What a person typed in the live view, and the URLs of the pages that may show it.
    persons_texts: list[str]
    persons_urls: list[str]


class StoredSecrets:
    def __init__(
        self,
        sealer: Sealer,
        record: Record,
        secrets: Secrets,
        persons_text: PersonsText,
        journal: Journal,
    ) -> None:
        """Decrypts the record's secrets into `secrets` and `persons_text`, or adds a warning."""
        self._sealer = sealer
        self._secrets = secrets
        self._persons_text = persons_text
        self._sealed = record.sealed_secrets
        if self._sealed and (plain := sealer.open(self._sealed)):
            held = msgspec.json.decode(plain, type=_Contents)
            for secret, is_plain in held.secrets.items():
                secrets.add(secret, is_plain)
            persons_text.restore(held.persons_texts, held.persons_urls)
        elif self._sealed:
            journal.add(event_pb2.EVENT_KIND_HINT, _KEY_LOST)
        self._last = self._current_contents()

    def _current_contents(self) -> _Contents:
        return _Contents(self._secrets.held(), *self._persons_text.held())

    async def sealed(self) -> str:
        """Returns the record's `sealed_secrets`, which changes only if the secrets have."""
        if (held := self._current_contents()) != self._last:
            plain = msgspec.json.encode(held)
            self._sealed, self._last = await asyncio.to_thread(self._sealer.seal, plain), held
        return self._sealed
