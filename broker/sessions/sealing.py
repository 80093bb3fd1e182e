"""Encrypts what a session must remember and may not store in the clear. Everything here blocks."""

import base64
import contextlib
import hmac
import secrets
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import StorageFailed
from . import files

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

FORMAT = 1
_KEY_FILE = "session-key"
_NONCE_BYTES = 12


def _cipher(key: bytes) -> "AESGCM":
    # Most brokers never need this import, which is slow.
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(hmac.digest(key, b"browserd session secrets", "sha256"))


class Sealer:
    """A fleet uses its store's key, so that any of its brokers can take a session over."""

    def __init__(self, home: Path, fleet_key_file: str = "") -> None:
        self._own = home / _KEY_FILE
        self._paths = [Path(fleet_key_file)] * bool(fleet_key_file) + [self._own]
        self._making = threading.Lock()

    def _keys(self) -> list[bytes]:
        """The first is for what is new. A session may be older than its fleet."""
        with self._making:
            if not any(path.exists() for path in self._paths):
                files.write(self._own, secrets.token_hex(32).encode())
        try:
            return [path.read_bytes().strip() for path in self._paths if path.exists()]
        except OSError as error:
            raise StorageFailed(path=error.filename, cause=error.strerror) from error

    def seal(self, plain: bytes) -> str:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = nonce + _cipher(self._keys()[0]).encrypt(nonce, plain, None)
        return f"{FORMAT}:{base64.b64encode(sealed).decode()}"

    def open(self, text: str) -> bytes | None:
        """Gives None if the key has been lost or replaced."""
        from cryptography.exceptions import InvalidTag

        with contextlib.suppress(StorageFailed, ValueError):
            sealed = base64.b64decode(text.removeprefix(f"{FORMAT}:"), validate=True)
            for key in self._keys():
                with contextlib.suppress(InvalidTag):
                    return _cipher(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        return None

    def digests(self, data: bytes) -> list[str]:
        """One for each key. Nobody who lacks the key can test a guess against them."""
        return [hmac.digest(key, b"digest " + data, "sha256").hex()[:32] for key in self._keys()]
