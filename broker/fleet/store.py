"""Encrypted objects in a shared folder, or in S3."""

import asyncio
import logging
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

from ..config import BadConfig, Fleet, read_configured_file
from ..decoding import key_in
from ..errors import StorageFailed
from ..errors.fleet import StoreUnavailable
from ..sessions.persistence import files

Result = TypeVar("Result")

# An object consists of this header, a salt, and its content under AES-256-GCM.
_HEADER = b"browserd store 1\n"
_SALT_BYTES = 32
# The nonce can be fixed, since each object has a key of its own.
_NONCE = bytes(12)
_KEY_BYTES = 32
_THREADS = 8
_SILENCE_SECONDS = 30
_FAILURES = (BaseError, OSError)

log = logging.getLogger(__name__)


def _cause(error: Exception) -> str:
    """Returns why the store failed. Tenants read the text, so it names no address."""
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return "it refused the broker's credentials"
    if isinstance(error, FileNotFoundError):
        return "its bucket or folder does not exist"
    return "it refused, or did not answer"


def _open(config: Fleet) -> LocalStore | S3Store:
    """Returns a client for the configured S3 bucket, or for the folder, which it creates."""
    if not config.store.startswith("s3://"):
        folder = Path(config.store).absolute()
        missing = [path for path in (folder, *folder.parents) if not path.exists()]
        store = LocalStore(folder, mkdir=True)
        for made in missing:
            files.sync(made.parent)
        return store
    return S3Store.from_url(
        config.store,
        config={"endpoint": config.store_endpoint} if config.store_endpoint else {},
        # Some compatible servers lack DeleteObjects, which would be used even for one object.
        disable_bulk_delete=True,
        client_options={
            "allow_http": True,
            "connect_timeout": "2s",
            "read_timeout": timedelta(seconds=_SILENCE_SECONDS),
            # This includes the whole body, which may be hundreds of megabytes of site data.
            "timeout": "10m",
        },
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=3)},
    )


def _put_durably(folder: LocalStore, path: str, data: bytes) -> None:
    """Writes an object and syncs it to disk, which `LocalStore.put` does not do."""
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
        self._key = key_in(read_configured_file(config.store_key_file, "fleet.store_key_file"))
        if len(self._key) < _KEY_BYTES:
            raise BadConfig("fleet.store_key_file: too short. Use `openssl rand -hex 32`")
        try:
            self._objects = _open(config)
        except (*_FAILURES, ValueError) as error:
            raise BadConfig(f"fleet.store: {str(error).splitlines()[0][:200]}") from None
        self._threads = ThreadPoolExecutor(_THREADS)

    def _cipher(self, path: str, salt: bytes) -> AESGCM:
        """Returns an object's cipher.

        Its key depends on the path, so a moved object cannot be read.
        """
        return AESGCM(HKDF(SHA256(), 32, salt, _HEADER + path.encode()).derive(self._key))

    async def _run(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def put(self, path: str, data: bytes) -> None:
        """Encrypts and writes an object, or raises StorageFailed."""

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
        """Returns an object's decrypted content, or None if it does not exist."""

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
        """Raises BadConfig if the broker may not list the bucket.

        To a caller who may not list the bucket, S3 answers 403 for what is not there.
        """
        try:
            await self._run(lambda: self._objects.get("fleets/absent"))
        except PermissionDeniedError:
            raise BadConfig(
                "fleet.store: it refused the broker's credentials. Check them, and that they have "
                "s3:ListBucket as well as s3:GetObject, s3:PutObject and s3:DeleteObject"
            ) from None
        except _FAILURES:
            return

    async def _run_deletion(self, path: str, work: Callable[[], None]) -> None:
        """Runs a deletion. A failure is only logged, since nothing names the object any more."""
        try:
            await self._run(work)
        except FileNotFoundError:
            return
        except _FAILURES as error:
            log.warning("%s was left in the fleet's store: %s", path, _cause(error))

    async def delete(self, path: str) -> None:
        """Deletes an object, if it exists."""

        def work() -> None:
            self._objects.delete(path)
            self._sync_removal(path)

        await self._run_deletion(path, work)

    def _sync_removal(self, path: str) -> None:
        """Syncs a deletion to disk, so that a deleted login cannot be back after a power cut."""
        if isinstance(self._objects, LocalStore) and self._objects.prefix:
            files.sync((self._objects.prefix / path).parent)

    async def delete_under(self, folder: str) -> None:
        """Deletes every object whose path is under `folder`."""

        def work() -> None:
            self._objects.delete([entry["path"] for entry in self._objects.list(folder).collect()])
            if isinstance(self._objects, LocalStore) and self._objects.prefix:
                (self._objects.prefix / folder).rmdir()
            self._sync_removal(folder)

        await self._run_deletion(folder, work)
