"""The few etcd operations that a fleet needs, on JSON values under the fleet's name."""

import asyncio
import base64
import ssl
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
import requests
from etcd3gw.client import Etcd3Client
from etcd3gw.exceptions import ConnectionFailedError, ConnectionTimeoutError, Etcd3Exception
from etcd3gw.lease import Lease
from google.rpc import code_pb2
from urllib3.exceptions import NewConnectionError

from ..cdp.connection import Json
from ..config import Fleet, etcd_endpoint, read_configured_file
from ..decoding import decode
from ..errors.fleet import EtcdUnavailable, EtcdUnconfirmed

Value = TypeVar("Value")
Result = TypeVar("Result")

_RESPONSE_TIMEOUT_SECONDS = 3
_THREADS = 8
# By default, etcd refuses a transaction of more than 128 conditions or operations.
MAX_BATCH = 100
_CONNECTION_REFUSED = "nothing answers at its address"
# etcd gives these for a token that is missing, expired or outdated. It has then changed nothing.
_STALE_LOGIN_CODES = (code_pb2.INVALID_ARGUMENT, code_pb2.UNAUTHENTICATED)


@dataclass(frozen=True)
class Item(Generic[Value]):
    """A key in etcd, with its decoded value."""

    key: str
    value: Value
    # The revision of the key's last change.
    revision: int
    lease: int


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


class _Refusal(msgspec.Struct):
    """etcd answers a request that fails with this, in which `code` is a gRPC status code."""

    code: int = code_pb2.UNKNOWN
    message: str = "its answer is not etcd's"
    # A lease's renewal is a stream, whose refusal is nested in this field. Otherwise it holds text.
    error: "_Refusal | str" = ""
    # Before etcd 3.6, a stream's refusal has this in place of `code`.
    grpc_code: int = 0


def _refusal_in(error: Exception) -> _Refusal:
    """Returns the error that etcd sent, or a default one if the exception holds none."""
    try:
        sent = msgspec.json.decode(getattr(error, "detail_text", None) or "", type=_Refusal)
    except msgspec.DecodeError:
        return _Refusal()
    refusal = sent.error if isinstance(sent.error, _Refusal) else sent
    return _Refusal(refusal.grpc_code or refusal.code, refusal.message)


def _is_caused_by(error: BaseException | None, *kinds: type[Exception]) -> bool:
    """Returns whether the error's chain of causes has one of `kinds`.

    etcd3gw raises one type for every failed connection, so the real cause is further down.
    """
    while error and not isinstance(error, kinds):
        error = error.__cause__ or error.__context__
    return error is not None


def _cause(error: Exception) -> str:
    """Returns a short phrase that tells a user why a request to etcd failed."""
    if _is_caused_by(error, requests.exceptions.SSLError, ssl.SSLError):
        return "TLS failed"
    if _is_caused_by(error, NewConnectionError):
        return _CONNECTION_REFUSED
    if isinstance(error, ConnectionFailedError | ConnectionTimeoutError):
        return "it does not answer"
    return _refusal_in(error).message[:100]


class Etcd:
    """A client of etcd.

    Every request can raise EtcdUnavailable, and raises its subclass EtcdUnconfirmed if a change may
    have been made.
    """

    def __init__(self, config: Fleet) -> None:
        self._root = f"/{config.name}/"
        self._http = requests.Session()
        self._http.trust_env = False
        for key in ("etcd_ca", "etcd_certificate", "etcd_key"):
            if path := getattr(config, key):
                read_configured_file(path, f"fleet.{key}")
        self._http.verify = config.etcd_ca or True
        if config.etcd_certificate:
            self._http.cert = config.etcd_certificate, config.etcd_key
        self._login = None
        self._needs_login = True
        if config.etcd_user:
            password = read_configured_file(config.etcd_password_file, "fleet.etcd_password_file")
            password_text = decode(password, "replace").rstrip("\r\n")
            self._login = {"name": config.etcd_user, "password": password_text}
        self._clients = [
            Etcd3Client(
                host,
                port,
                scheme,
                timeout=_RESPONSE_TIMEOUT_SECONDS,
                api_path="/v3/",
                session=self._http,
            )
            for scheme, host, port in map(etcd_endpoint, config.etcd)
        ]
        self._threads = ThreadPoolExecutor(_THREADS)
        # Leases have a thread of their own, so that many lookups cannot delay a renewal.
        self._urgent_thread = ThreadPoolExecutor(1)

    def _log_in(self, client: Etcd3Client) -> None:
        """Gets a token for the configured user, which all later requests carry."""
        url, anonymous = client.get_url("/auth/authenticate"), {"Authorization": None}
        try:
            token = client.post(url, json=self._login, headers=anonymous)["token"]
            self._http.headers["Authorization"] = token
        except Etcd3Exception as error:
            # etcd gives this code if it has authentication turned off.
            if _refusal_in(error).code != code_pb2.FAILED_PRECONDITION:
                raise
        self._needs_login = False

    def _run_logged_in(self, client: Etcd3Client, work: Callable[[Etcd3Client], Result]) -> Result:
        """Runs `work`, logging in first if need be, and again if the token is stale.

        Some builds of etcd 3.4 answer a missing or stale token by closing the connection.
        """
        if self._login and self._needs_login:
            self._log_in(client)
        try:
            return work(client)
        except ConnectionFailedError:
            self._needs_login = True
            raise
        except Etcd3Exception as error:
            if not (self._login and _refusal_in(error).code in _STALE_LOGIN_CODES):
                raise
        self._log_in(client)
        return work(client)

    async def _request(self, work: Callable[[Etcd3Client], Result], urgent: bool = False) -> Result:
        """Runs `work` in a thread against the current etcd member, under a timeout.

        An `urgent` request uses the thread that is reserved for the lease.
        """
        client, threads = self._clients[0], self._urgent_thread if urgent else self._threads
        try:
            async with asyncio.timeout(2 * _RESPONSE_TIMEOUT_SECONDS):
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(threads, self._run_logged_in, client, work)
        except TimeoutError:
            raise EtcdUnavailable(cause="it does not answer") from None
        except (Etcd3Exception, OSError, LookupError) as error:
            # The next try goes to the next member.
            if self._clients[0] is client:
                self._clients.append(self._clients.pop(0))
            raise EtcdUnavailable(cause=_cause(error)) from None

    def _key(self, key: str) -> str:
        return _base64(f"{self._root}{key}".encode())

    def _key_range(self, folder: str, after: str = "") -> Json:
        """Returns the range of the keys in `folder`, or of those that sort after `after`."""
        # "0" is the character after "/", so it ends the range.
        start = f"{folder}/{after[:200]}\0" if after else f"{folder}/"
        return {"key": self._key(start), "range_end": self._key(f"{folder}0")}

    def _decode_item(self, pair: Json, kind: type[Value]) -> Item[Value]:
        key = base64.b64decode(pair["key"]).decode().removeprefix(self._root)
        try:
            value = msgspec.json.decode(base64.b64decode(pair.get("value", "")), type=kind)
        except msgspec.DecodeError:
            raise EtcdUnavailable(cause=f"the value of {key} is damaged") from None
        return Item(key, value, int(pair["mod_revision"]), int(pair.get("lease", 0)))

    async def _read_ranges(self, *ranges: Json, urgent: bool = False) -> tuple[list[Json], int]:
        """Reads the ranges in one transaction. Returns their results and etcd's revision."""
        steps = {"success": [{"request_range": entry} for entry in ranges]}
        reply: Any = await self._request(lambda client: client.transaction(steps), urgent)
        answers = [entry["response_range"] for entry in reply["responses"]]
        return answers, int(reply["header"]["revision"])

    async def get(self, key: str, kind: type[Value], urgent: bool = False) -> Item[Value] | None:
        (answer,), _ = await self._read_ranges({"key": self._key(key)}, urgent=urgent)
        return next((self._decode_item(pair, kind) for pair in answer.get("kvs", [])), None)

    async def get_each(self, keys: Sequence[str], kind: type[Value]) -> list[Item[Value] | None]:
        """Returns the item of each key, in one request. There may be up to MAX_BATCH."""
        answers, _ = await self._read_ranges(*({"key": self._key(key)} for key in keys))
        return [
            self._decode_item(answer["kvs"][0], kind) if answer.get("kvs") else None
            for answer in answers
        ]

    async def under(
        self, folder: str, kind: type[Value], after: str = "", limit: int = 0, since: int = 0
    ) -> dict[str, Item[Value]]:
        """Returns the items in `folder`, in order, keyed by the rest of their keys.

        With `since`, it returns only those that have changed after that revision.
        """
        options = {"limit": limit} | ({"min_mod_revision": since + 1} if since else {})
        (answer,), _ = await self._read_ranges(self._key_range(folder, after) | options)
        items = (self._decode_item(pair, kind) for pair in answer.get("kvs", []))
        return {item.key.removeprefix(f"{folder}/"): item for item in items}

    async def count(self, folder: str) -> tuple[int, Json]:
        """Returns the number of keys in `folder`, and the condition that none was added since."""
        (answer,), revision = await self._read_ranges(
            self._key_range(folder) | {"count_only": True}
        )
        none_newer = {"target": "CREATE", "result": "LESS", "create_revision": revision + 1}
        return int(answer.get("count", 0)), self._key_range(folder) | none_newer

    def unchanged(self, key: str, item: Item[Any] | None) -> Json:
        """Returns the condition that the key is still as in `item`, or with None, is absent."""
        revision = item.revision if item else 0
        return {"key": self._key(key), "target": "MOD", "mod_revision": revision}

    def leased(self, key: str, lease: int) -> Json:
        """Returns the condition that the key is under `lease`."""
        return {"key": self._key(key), "target": "LEASE", "lease": str(lease)}

    def put(self, key: str, value: object, lease: int = 0) -> Json:
        """Returns a change that sets the key, for `commit` to make."""
        encoded = _base64(msgspec.json.encode(value))
        return {"request_put": {"key": self._key(key), "value": encoded, "lease": str(lease)}}

    def delete(self, key: str) -> Json:
        """Returns a change that deletes the key, for `commit` to make."""
        return {"request_delete_range": {"key": self._key(key)}}

    async def commit(self, conditions: Sequence[Json], *changes: Json) -> bool:
        """Makes all the changes if all the conditions hold, and returns whether they held."""
        steps = {"compare": conditions, "success": changes}
        try:
            reply = await self._request(lambda client: client.transaction(steps))
        except EtcdUnavailable as error:
            # Unless the connection was refused, etcd may have received and made the changes.
            if changes and error.facts["cause"] != _CONNECTION_REFUSED:
                raise EtcdUnconfirmed(**error.facts) from None
            raise
        return bool(reply.get("succeeded"))

    async def grant(self, seconds: int) -> int:
        """Creates a lease, and returns its id."""
        return await self._request(lambda client: client.lease(seconds).id, urgent=True)

    async def renew(self, lease: int) -> bool:
        """Renews a lease. Returns False if it has already ended."""
        # `refresh` returns the seconds that the lease now has left.
        return await self._request(lambda client: Lease(lease, client).refresh(), urgent=True) > 0

    async def revoke(self, lease: int) -> None:
        await self._request(lambda client: Lease(lease, client).revoke(), urgent=True)
