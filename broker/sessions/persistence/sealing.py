"""Encrypts the secrets that a session must store. Its calls do blocking I/O."""

import base64
import contextlib
import hmac
import secrets
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from ...decoding import key_in
from ...errors import StorageFailed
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
    """Encrypts with a key in the home.

    A fleet uses its store's key, so that any of its brokers can take a session over.
    """

    def __init__(self, home: Path, fleet_key_file: str = "") -> None:
        self._own_key_path = home / _KEY_FILE
        self._paths = [self._own_key_path]
        if fleet_key_file:
            self._paths.insert(0, Path(fleet_key_file))
        self._creation_lock = threading.Lock()

    def _keys(self) -> list[bytes]:
        """Returns the keys, and creates one if there is none.

        The first encrypts new data. The home's own key is still needed in a fleet, since a session
        may be older than the fleet.
        """
        with self._creation_lock:
            if not any(path.exists() for path in self._paths):
                files.write(self._own_key_path, secrets.token_hex(32).encode())
        try:
            return [key_in(path.read_bytes()) for path in self._paths if path.exists()]
        except OSError as error:
            raise StorageFailed(path=error.filename, cause=error.strerror) from error

    def seal(self, plain: bytes) -> str:
        """Encrypts the bytes, and returns them in base64 after the format's version."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = nonce + _cipher(self._keys()[0]).encrypt(nonce, plain, None)
        return f"{FORMAT}:{base64.b64encode(sealed).decode()}"

    def open(self, text: str) -> bytes | None:
        """Decrypts what `seal` returned. Returns None if the key has been lost or replaced."""
        from cryptography.exceptions import InvalidTag

        with contextlib.suppress(StorageFailed, ValueError):
            sealed = base64.b64decode(text.removeprefix(f"{FORMAT}:"), validate=True)
            for key in self._keys():
                with contextlib.suppress(InvalidTag):
                    return _cipher(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        return None

    def digests(self, data: bytes) -> list[str]:
        """Returns a keyed hash of `data` for each key. Without a key, nobody can test a guess."""
        return [hmac.digest(key, b"digest " + data, "sha256").hex()[:32] for key in self._keys()]
