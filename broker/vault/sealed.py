"""Reads and writes the encrypted file of a tenant's vault. Its calls do blocking I/O."""

import base64
import dataclasses
import secrets
from typing import TYPE_CHECKING

import msgspec

from ..errors import StorageFailed
from ..errors.vault import VaultUnreadable
from ..sessions.persistence import files
from ..sessions.settings.tenant import Tenant
from . import keys
from .entries import Entry

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

FORMAT = 1
_NONCE_BYTES = 12
_RESTORE = "Restore it from a backup, or move it away to start an empty vault."


class SealedFile:
    """A vault's file. The constructor reads it, so a file that cannot be read is never written."""

    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self._path = tenant.folder / "vault.json"
        self._source = self._id = ""
        self._key = b""
        self.entries = self._read() if self._path.exists() else []

    def _read(self) -> list[Entry]:
        """Fetches the key, and returns the decrypted entries or raises VaultUnreadable."""
        from cryptography.exceptions import InvalidTag

        try:
            fields = files.read(self._path, FORMAT)
            self._source, self._id = fields["key_source"], fields["id"]
            if self._source not in keys.SOURCES or not isinstance(self._id, str):
                raise ValueError
            sealed = base64.b64decode(fields["sealed"], validate=True)
            self._key = keys.fetch(self._source, self._tenant.home, self._id)
            plain = self._cipher().decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
            return [Entry(**entry) for entry in msgspec.json.decode(plain)]
        except files.NewerFormat as error:
            cause, fix = str(error), "Upgrade browserd."
        except files.Unreadable as error:
            cause, fix = str(error), _RESTORE
        except (LookupError, TypeError, ValueError):
            cause, fix = "it is damaged", _RESTORE
        except InvalidTag:
            cause = f"the key from the {self._source} is wrong, or it is damaged or another's"
            fix = f"Put the right key back. Otherwise: {_RESTORE.lower()}"
        raise VaultUnreadable(path=self._path, cause=cause, fix=fix)

    def _cipher(self) -> "AESGCM":
        """Returns the file's cipher.

        Its key depends on the tenant's name and on the file's unencrypted fields.
        """
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        binding = ["browserd vault", FORMAT, self._tenant.name, self._source, self._id]
        return AESGCM(HKDF(SHA256(), 32, None, msgspec.json.encode(binding)).derive(self._key))

    def save(self) -> None:
        """Encrypts and writes `entries`, creating the key if the vault is new."""
        try:
            for folder in (self._path.parent.parent, self._path.parent):
                folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise StorageFailed(path=self._path, cause=error.strerror) from error
        if not self._key:
            self._id = secrets.token_hex(16)
            self._source, self._key = keys.create(self._tenant.home, self._id)
        nonce = secrets.token_bytes(_NONCE_BYTES)
        plain = msgspec.json.encode([dataclasses.asdict(entry) for entry in self.entries])
        sealed = base64.b64encode(nonce + self._cipher().encrypt(nonce, plain, None)).decode()
        fields = {"key_source": self._source, "id": self._id, "sealed": sealed}
        files.write(self._path, files.encode(FORMAT, fields))
