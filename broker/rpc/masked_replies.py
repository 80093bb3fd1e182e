"""Masks every reply as it leaves, so that the code which writes one cannot forget to."""

import contextlib
import functools
from typing import Any

from google.protobuf.message import Message

from browserd.v1.session_pb2 import ListSessionsResponse

from ..errors import BrokerError
from ..page.reporting.masking import Mask, mask_message
from ..page.reporting.secrets import Secrets
from .caller import CALLER

_NO_SECRETS = Secrets()


class ReplyMask:
    """Masks a session's secrets. With no session, it masks only what needs no known secret."""

    def __init__(self, session: str | None, reveal: bool = False) -> None:
        """`session` is a session's name. `reveal` says that the caller asked to see credentials."""
        self._session = session
        self._reveal = reveal
        self._secrets = _NO_SECRETS
        # The secrets are looked up now too, since the session may have ended by the time of the
        # reply.
        self._find_secrets()

    def _find_secrets(self) -> Secrets:
        """Returns the session's secrets, or those last found if the session has gone."""
        if self._session is not None and (caller := CALLER.get(None)):
            with contextlib.suppress(BrokerError):
                self._secrets = caller.registry.find(self._session).process.secrets
        return self._secrets

    @property
    def mask(self) -> Mask:
        return functools.partial(self._find_secrets().mask, reveal=self._reveal)

    def masked(self, reply: Any) -> Any:
        """Masks the reply in place, and returns it."""
        if isinstance(reply, ListSessionsResponse):
            _mask_each(reply)
        elif isinstance(reply, Message):
            mask_message(reply, self.mask)
        return reply


def _mask_each(reply: ListSessionsResponse) -> None:
    """Masks each session in a list with its own secrets.

    One that is not loaded has only a title and an address, which were masked as they were stored.
    """
    loaded = caller.registry.roster.loaded if (caller := CALLER.get(None)) else {}
    for described in reply.sessions:
        session = loaded.get(described.name)
        mask_message(described, (session.process.secrets if session else _NO_SECRETS).mask)


class MaskingContext:
    """A call's context, whose `write` masks."""

    def __init__(self, context: Any, request: object) -> None:
        self._context = context
        self.reply_mask = ReplyMask(
            getattr(request, "session", None), getattr(request, "reveal", False)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    async def write(self, reply: object) -> None:
        await self._context.write(self.reply_mask.masked(reply))
