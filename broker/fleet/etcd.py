"""The few etcd operations that a fleet needs, on JSON values under the fleet's name."""

import asyncio
import base64
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
import requests
from etcd3gw.client import Etcd3Client
from etcd3gw.exceptions import ConnectionFailedError, ConnectionTimeoutError, Etcd3Exception
from etcd3gw.lease import Lease

from ..cdp.connection import Json
from ..config import Fleet, content, etcd_endpoint
from ..errors.fleet import EtcdUnavailable, EtcdUnconfirmed

Value = TypeVar("Value")
Result = TypeVar("Result")

_ANSWER_SECONDS = 3
_THREADS = 8
_REFUSED = "nothing answers at its address"


@dataclass(frozen=True)
class Item(Generic[Value]):
    key: str
    value: Value
    # Of its last change.
    revision: int
    lease: int


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _cause(error: Exception) -> str:
    detail = str(getattr(error, "detail_text", ""))
    if "SSL" in detail:
        return "TLS failed"
    if "NewConnectionError" in detail:
        return _REFUSED
    if isinstance(error, ConnectionFailedError | ConnectionTimeoutError):
        return "it does not answer"
    try:
        return str(msgspec.json.decode(detail)["message"])[:100]
    except (msgspec.DecodeError, LookupError, TypeError):
        return "its answer is not etcd's"


class Etcd:
    """Every method raises EtcdUnavailable: as EtcdUnconfirmed, if a change may have been made."""

    def __init__(self, config: Fleet) -> None:
        self._root = f"/{config.name}/"
        self._http = requests.Session()
        self._http.trust_env = False
        for key in ("etcd_ca", "etcd_certificate", "etcd_key"):
            if path := getattr(config, key):
                content(path, f"fleet.{key}")
        self._http.verify = config.etcd_ca or True
        if config.etcd_certificate:
            self._http.cert = config.etcd_certificate, config.etcd_key
        self._login = None
        self._needs_login = True
        if config.etcd_user:
            password = content(config.etcd_password_file, "fleet.etcd_password_file")
            typed = password.decode("utf-8-sig", "replace").rstrip("\r\n")
            self._login = {"name": config.etcd_user, "password": typed}
        self._clients = [
            Etcd3Client(
                host, port, scheme, timeout=_ANSWER_SECONDS, api_path="/v3/", session=self._http
            )
            for scheme, host, port in map(etcd_endpoint, config.etcd)
        ]
        self._threads = ThreadPoolExecutor(_THREADS)
        # So that a lease is never renewed late for a crowd of lookups.
        self._urgent = ThreadPoolExecutor(1)

    def _log_in(self, client: Etcd3Client) -> None:
        url, anonymous = client.get_url("/auth/authenticate"), {"Authorization": None}
        try:
            token = client.post(url, json=self._login, headers=anonymous)["token"]
            self._http.headers["Authorization"] = token
        except Etcd3Exception as error:
            if "authentication is not enabled" not in (error.detail_text or ""):
                raise
        self._needs_login = False

    def _logged_in(self, client: Etcd3Client, work: Callable[[Etcd3Client], Result]) -> Result:
        """Some builds of 3.4 answer a missing or stale token by closing the connection."""
        if self._login and self._needs_login:
            self._log_in(client)
        try:
            return work(client)
        except ConnectionFailedError:
            self._needs_login = True
            raise
        except Etcd3Exception as error:
            stale = ("user name is empty", "invalid auth token", "auth store is old")
            if not (self._login and any(words in (error.detail_text or "") for words in stale)):
                raise
        self._log_in(client)
        return work(client)

    async def _ask(self, work: Callable[[Etcd3Client], Result], urgent: bool = False) -> Result:
        client, threads = self._clients[0], self._urgent if urgent else self._threads
        try:
            async with asyncio.timeout(2 * _ANSWER_SECONDS):
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(threads, self._logged_in, client, work)
        except TimeoutError:
            raise EtcdUnavailable(cause="it does not answer") from None
        except (Etcd3Exception, OSError, LookupError) as error:
            # The next try goes to the next member.
            if self._clients[0] is client:
                self._clients.append(self._clients.pop(0))
            raise EtcdUnavailable(cause=_cause(error)) from None

    def _key(self, key: str) -> str:
        return _text(f"{self._root}{key}".encode())

    def _span(self, folder: str, after: str = "") -> Json:
        # "0" follows "/".
        start = f"{folder}/{after[:200]}\0" if after else f"{folder}/"
        return {"key": self._key(start), "range_end": self._key(f"{folder}0")}

    def _item(self, pair: Json, kind: type[Value]) -> Item[Value]:
        key = base64.b64decode(pair["key"]).decode().removeprefix(self._root)
        try:
            value = msgspec.json.decode(base64.b64decode(pair.get("value", "")), type=kind)
        except msgspec.DecodeError:
            raise EtcdUnavailable(cause=f"the value of {key} is damaged") from None
        return Item(key, value, int(pair["mod_revision"]), int(pair.get("lease", 0)))

    async def _ranges(self, *ranges: Json, urgent: bool = False) -> tuple[list[Json], int]:
        steps = {"success": [{"request_range": one} for one in ranges]}
        reply: Any = await self._ask(lambda client: client.transaction(steps), urgent)
        answers = [one["response_range"] for one in reply["responses"]]
        return answers, int(reply["header"]["revision"])

    async def get(self, key: str, kind: type[Value], urgent: bool = False) -> Item[Value] | None:
        (answer,), _ = await self._ranges({"key": self._key(key)}, urgent=urgent)
        return next((self._item(pair, kind) for pair in answer.get("kvs", [])), None)

    async def under(
        self, folder: str, kind: type[Value], after: str = "", most: int = 0
    ) -> dict[str, Item[Value]]:
        """In order, by the rest of their keys."""
        (answer,), _ = await self._ranges(self._span(folder, after) | {"limit": most})
        items = (self._item(pair, kind) for pair in answer.get("kvs", []))
        return {item.key.removeprefix(f"{folder}/"): item for item in items}

    async def count(self, folder: str) -> tuple[int, Json]:
        """Also gives the condition that none has been added since."""
        (answer,), revision = await self._ranges(self._span(folder) | {"count_only": True})
        none_newer = {"target": "CREATE", "result": "LESS", "create_revision": revision + 1}
        return int(answer.get("count", 0)), self._span(folder) | none_newer

    def as_seen(self, key: str, item: Item[Any] | None) -> Json:
        """The condition that the key has not changed, or with None, that it is absent."""
        revision = item.revision if item else 0
        return {"key": self._key(key), "target": "MOD", "mod_revision": revision}

    def leased(self, key: str, lease: int) -> Json:
        return {"key": self._key(key), "target": "LEASE", "lease": str(lease)}

    def put(self, key: str, value: object, lease: int = 0) -> Json:
        encoded = _text(msgspec.json.encode(value))
        return {"request_put": {"key": self._key(key), "value": encoded, "lease": str(lease)}}

    def delete(self, key: str) -> Json:
        return {"request_delete_range": {"key": self._key(key)}}

    async def commit(self, conditions: Sequence[Json], *changes: Json) -> bool:
        """Makes all the changes if all the conditions hold, and otherwise none."""
        steps = {"compare": conditions, "success": changes}
        try:
            reply = await self._ask(lambda client: client.transaction(steps))
        except EtcdUnavailable as error:
            if changes and error.facts["cause"] != _REFUSED:
                raise EtcdUnconfirmed(**error.facts) from None
            raise
        return bool(reply.get("succeeded"))

    async def grant(self, seconds: int) -> int:
        return await self._ask(lambda client: client.lease(seconds).id, urgent=True)

    async def renew(self, lease: int) -> bool:
        """False if it has ended."""
        return await self._ask(lambda client: Lease(lease, client).refresh(), urgent=True) > 0

    async def revoke(self, lease: int) -> None:
        await self._ask(lambda client: Lease(lease, client).revoke(), urgent=True)
