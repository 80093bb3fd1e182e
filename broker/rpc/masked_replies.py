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
    """The mask of a session, or with no name, the one that needs no session's secrets."""

    def __init__(self, session: str | None, reveal: bool = False) -> None:
        self._session = session
        self._reveal = reveal
        self._secrets = _NO_SECRETS
        # The session may have ended by the time of the reply.
        self._find_secrets()

    def _find_secrets(self) -> Secrets:
        if self._session is not None and (caller := CALLER.get(None)):
            with contextlib.suppress(BrokerError):
                self._secrets = caller.registry.find(self._session).shared.secrets
        return self._secrets

    @property
    def mask(self) -> Mask:
        return functools.partial(self._find_secrets().mask, reveal=self._reveal)

    def masked(self, reply: Any) -> Any:
        for session in reply.sessions if isinstance(reply, ListSessionsResponse) else ():
            ReplyMask(session.name).masked(session)
        if isinstance(reply, Message):
            mask_message(reply, self.mask)
        return reply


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
