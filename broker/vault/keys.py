"""Creates and fetches a vault's key: a systemd credential, a keyring entry or a file.

Its functions do blocking I/O.
"""

import contextlib
import os
import secrets
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors.vault import VaultKeyUnavailable
from ..sessions.persistence import files

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SOURCES = ("credential", "keyring", "file")
_CREDENTIAL = "browserd-vault-key"
_KEY_FILE = "vault-key"
_SERVICE = "browserd"
_KEYRING_SECONDS = 5
_KEY_BYTES = 32

# Tenants share the key file.
_key_file_lock = threading.Lock()


def create(home: Path, vault_id: str) -> tuple[str, bytes]:
    """Returns the source and the key for a new vault.

    It prefers a systemd credential, then the keyring, and then a file.
    """
    if (credential := _credential()) and credential.exists():
        return "credential", fetch("credential", home, vault_id)
    key = secrets.token_hex(_KEY_BYTES)

    def store(backend: "KeyringBackend") -> str | None:
        backend.set_password(_SERVICE, vault_id, key)
        return backend.get_password(_SERVICE, vault_id)

    if _ask_keyring(store) == key:
        return "keyring", key.encode()
    with _key_file_lock:
        if not (home / _KEY_FILE).exists():
            files.write(home / _KEY_FILE, secrets.token_hex(_KEY_BYTES).encode())
    return "file", fetch("file", home, vault_id)


def fetch(source: str, home: Path, vault_id: str) -> bytes:
    """Returns an existing vault's key. It never makes a key, and never turns to another source."""
    if source == "keyring":
        if key := _ask_keyring(lambda backend: backend.get_password(_SERVICE, vault_id)):
            return key.encode()
        raise VaultKeyUnavailable(
            key="in the OS keyring",
            problem=f"was not given within {_KEYRING_SECONDS} s",
            fix="Unlock the keyring, and start the broker where it can reach it.",
        )
    if source == "file":
        return _read(home / _KEY_FILE, f"the file {home / _KEY_FILE}", private=True)
    name = f"the systemd credential {_CREDENTIAL}"
    if credential := _credential():
        return _read(credential, name, private=False)
    raise VaultKeyUnavailable(
        key=name, problem="was not given to this broker", fix="Start the broker by its unit."
    )


def _credential() -> Path | None:
    """Returns the path that the systemd credential would have, if the broker was given any."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, _CREDENTIAL) if folder else None


def _read(path: Path, name: str, private: bool) -> bytes:
    """Reads and checks a key file. With `private`, other users must have no access to it."""
    try:
        key, mode = path.read_bytes(), path.stat().st_mode
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
        raise VaultKeyUnavailable(key=name, problem=problem, fix="Put it back.") from error
    if private and mode & 0o077:
        raise VaultKeyUnavailable(key=name, problem="is open to others", fix="Run chmod 600 on it.")
    if len(key) < _KEY_BYTES:
        problem = f"has fewer than {_KEY_BYTES} bytes"
        raise VaultKeyUnavailable(key=name, problem=problem, fix="Supply the whole key.")
    return key


def _ask_keyring(question: Callable[["KeyringBackend"], str | None]) -> str | None:
    """Returns what `question` gets from the keyring, or None unless a real one answers in time.

    A locked keyring may wait for a person for ever.
    """
    import keyring

    answers: list[str | None] = []

    def ask() -> None:
        # Each backend has exceptions of its own.
        with contextlib.suppress(Exception):
            chosen = keyring.get_keyring()
            best = getattr(chosen, "backends", [chosen])[0]
            # Backends with a priority below 1 store nothing, or store it in the clear.
            if best.priority >= 1:
                answers.append(question(best))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_KEYRING_SECONDS)
    return answers[0] if answers else None
