"""Creates, checks and revokes the tokens of a broker's tenants. Only their hashes are stored."""

import asyncio
import contextlib
import dataclasses
import hashlib
import secrets
import time
from collections.abc import AsyncIterator
from pathlib import Path

from ..errors import SessionDamaged
from ..errors.tenancy import BadToken, NoSuchToken
from ..page.reporting.grammar import quoted
from ..sessions.persistence import files

FORMAT = 1


@dataclasses.dataclass(frozen=True)
class Token:
    id: str
    tenant: str
    # The secret is too random to be guessed, so a plain hash is enough.
    sha256: str
    created: float
    # The Unix time at which the token expires, or 0 for never.
    expires: float
    approver: bool

    @property
    def expired(self) -> bool:
        return 0 < self.expires <= time.time()


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, home: Path) -> None:
        self._path = home / "tokens.json"
        self._by_hash: dict[str, Token] | None = None
        self._writing = asyncio.Lock()
        self._open_calls: dict[asyncio.Timeout, Token] = {}

    def _held(self) -> dict[str, Token]:
        """Returns the tokens by their hashes, reading the file on the first call."""
        if self._by_hash is None:
            try:
                stored = files.read(self._path, FORMAT)["tokens"] if self._path.exists() else []
                self._by_hash = {fields["sha256"]: Token(**fields) for fields in stored}
            except (files.Unreadable, LookupError, TypeError) as error:
                cause = error if isinstance(error, files.Unreadable) else "it is damaged"
                fix = "Restore it, or delete it and create new tokens."
                raise SessionDamaged(path=self._path, cause=cause, fix=fix) from error
        return self._by_hash

    def all(self) -> list[Token]:
        return sorted(self._held().values(), key=lambda token: token.id)

    async def refresh(self) -> None:
        """Loads the changes that other brokers have made. A lone broker has none to load."""

    async def _add(self, token: Token) -> None:
        await self._store([*self.all(), token])

    async def _remove(self, token: Token) -> None:
        await self._store([kept for kept in self.all() if kept != token])

    async def _store(self, tokens: list[Token]) -> None:
        encoded = files.encode(FORMAT, {"tokens": tokens})
        await files.in_thread(files.write, self._path, encoded)
        self._hold(tokens)

    def _hold(self, tokens: list[Token]) -> None:
        """Replaces the tokens in memory, and cuts off the open calls of any that has gone."""
        self._by_hash = {token.sha256: token for token in tokens}
        for call, holder in self._open_calls.items():
            if holder.sha256 not in self._by_hash and not call.expired():
                call.reschedule(0)

    async def create(self, tenant: str, seconds: int, approver: bool) -> tuple[Token, str]:
        """Stores a new token, and returns it with its secret, which cannot be had again.

        It expires after `seconds`, or with 0 never. An `approver` may decide on held downloads.
        """
        token_id, now = secrets.token_hex(6), time.time()
        secret = f"browserd_{token_id}_{secrets.token_hex(32)}"
        token = Token(token_id, tenant, _hash(secret), now, seconds and now + seconds, approver)
        async with self._writing:
            await self._add(token)
        return token, secret

    async def revoke(self, token_id: str) -> Token:
        """Removes a token, given its id or its secret, so that a leaked one can be pasted in."""
        await self.refresh()
        async with self._writing:
            named = (
                candidate
                for candidate in self.all()
                if token_id == candidate.id or _hash(token_id) == candidate.sha256
            )
            if not (token := next(named, None)):
                raise NoSuchToken(id=quoted(token_id, 24))
            await self._remove(token)
        return token

    async def check(self, secret: str) -> Token:
        """Returns the token that has this secret, or raises BadToken."""
        if _hash(secret) not in self._held():
            await self.refresh()
        token = self._held().get(_hash(secret))
        if not token or token.expired:
            raise BadToken(problem="has expired" if token else "is not known, or was revoked")
        return token

    @contextlib.asynccontextmanager
    async def while_valid(self, token: Token) -> AsyncIterator[None]:
        """Cuts the block off when the token expires, or is revoked."""
        if token.sha256 not in self._held():
            raise BadToken(problem="was revoked")
        call = asyncio.timeout(token.expires - time.time() if token.expires else None)
        try:
            async with call:
                self._open_calls[call] = token
                yield
        except TimeoutError:
            if not call.expired():
                raise
            how = "expired" if token.expired else "was revoked"
            error = BadToken(problem=how)
            error.message = f"the token {how} during this call, which may have taken effect."
            raise error from None
        finally:
            self._open_calls.pop(call, None)
