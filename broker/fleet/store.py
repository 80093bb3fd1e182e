"""Encrypted objects in a shared folder, or in S3."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import LocalStore, S3Store

from ..config import BadConfig, Fleet, content
from ..errors import StorageFailed
from ..errors.fleet import StoreUnavailable
from ..sessions import files

Result = TypeVar("Result")

# An object is this, a salt, and its content under AES-256-GCM.
_HEADER = b"browserd store 1\n"
_SALT_BYTES = 32
# Each object has a key of its own.
_NONCE = bytes(12)
_KEY_BYTES = 32
_THREADS = 8
_FAILURES = (BaseError, OSError)


def _cause(error: Exception) -> str:
    """Tenants read it, so it names no address."""
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return "it refused the broker's credentials"
    return "it refused, or did not answer"


def _open(config: Fleet) -> LocalStore | S3Store:
    if not config.store.startswith("s3://"):
        folder = Path(config.store).absolute()
        missing = [one for one in (folder, *folder.parents) if not one.exists()]
        store = LocalStore(folder, mkdir=True)
        for made in missing:
            files.sync(made.parent)
        return store
    return S3Store.from_url(
        config.store,
        config={"endpoint": config.store_endpoint} if config.store_endpoint else {},
        client_options={"allow_http": True, "connect_timeout": "2s", "timeout": "30s"},
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=3)},
    )


def _put_durably(folder: LocalStore, path: str, data: bytes) -> None:
    """A folder's own `put` leaves the data in the host's cache."""
    assert folder.prefix
    draft = f"{path}.{secrets.token_hex(4)}.new"
    folder.put(draft, data)
    try:
        files.sync(folder.prefix / draft)
        folder.rename(draft, path)
    except _FAILURES:
        folder.delete(draft)
        raise
    for parent in PurePosixPath(path).parents:
        files.sync(folder.prefix / parent)


class Store:
    def __init__(self, config: Fleet) -> None:
        # An editor may have added to it on one host, and not on another.
        key = content(config.store_key_file, "fleet.store_key_file")
        self._key = key.removeprefix(b"\xef\xbb\xbf").strip()
        if len(self._key) < _KEY_BYTES:
            raise BadConfig("fleet.store_key_file: too short. Use `openssl rand -hex 32`")
        try:
            self._objects = _open(config)
        except (*_FAILURES, ValueError) as error:
            raise BadConfig(f"fleet.store: {str(error).splitlines()[0][:200]}") from None
        self._threads = ThreadPoolExecutor(_THREADS)

    def _cipher(self, path: str, salt: bytes) -> AESGCM:
        """An object that is put in another's place cannot be opened."""
        return AESGCM(HKDF(SHA256(), 32, salt, _HEADER + path.encode()).derive(self._key))

    async def _run(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def put(self, path: str, data: bytes) -> None:
        def work() -> None:
            salt = secrets.token_bytes(_SALT_BYTES)
            sealed = self._cipher(path, salt).encrypt(_NONCE, data, None)
            if isinstance(self._objects, LocalStore):
                _put_durably(self._objects, path, _HEADER + salt + sealed)
            else:
                self._objects.put(path, _HEADER + salt + sealed)

        try:
            await self._run(work)
        except _FAILURES as error:
            raise StorageFailed(path="to the fleet's store", cause=_cause(error)) from None

    async def get(self, path: str) -> bytes | None:
        def work() -> bytes:
            whole = bytes(self._objects.get(path).bytes())
            if not whole.startswith(_HEADER):
                raise StoreUnavailable(cause="an object is damaged, or from a later browserd")
            body = whole.removeprefix(_HEADER)
            return self._cipher(path, body[:_SALT_BYTES]).decrypt(_NONCE, body[_SALT_BYTES:], None)

        try:
            return await self._run(work)
        except FileNotFoundError:
            return None
        except InvalidTag:
            raise StoreUnavailable(cause="an object is damaged, or has another key") from None
        except _FAILURES as error:
            raise StoreUnavailable(cause=_cause(error)) from None

    async def require_listing(self) -> None:
        """To a caller who may not list the bucket, S3 answers 403 for what is not there."""
        try:
            await self._run(lambda: self._objects.get("fleets/absent"))
        except PermissionDeniedError:
            raise BadConfig(
                "fleet.store: it refused the broker's credentials. Check them, and that they have "
                "s3:ListBucket as well as s3:GetObject, s3:PutObject and s3:DeleteObject"
            ) from None
        except _FAILURES:
            return

    async def delete(self, path: str) -> None:
        """What cannot be deleted is left: nothing names it any more."""

        def work() -> None:
            self._objects.delete(path)
            self._sync_removal(path)

        with contextlib.suppress(*_FAILURES):
            await self._run(work)

    def _sync_removal(self, path: str) -> None:
        """Otherwise a login that was deleted could be back after a power cut."""
        if isinstance(self._objects, LocalStore) and self._objects.prefix:
            files.sync((self._objects.prefix / path).parent)

    async def delete_under(self, folder: str) -> None:
        def work() -> None:
            self._objects.delete([one["path"] for one in self._objects.list(folder).collect()])
            if isinstance(self._objects, LocalStore) and self._objects.prefix:
                (self._objects.prefix / folder).rmdir()
            self._sync_removal(folder)

        with contextlib.suppress(*_FAILURES):
            await self._run(work)
