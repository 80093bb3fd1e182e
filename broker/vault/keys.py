"""Where a vault's key comes from. Everything here blocks."""

import contextlib
import os
import secrets
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors.vault import VaultKeyUnavailable
from ..sessions import files

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SOURCES = ("credential", "keyring", "file")
_CREDENTIAL = "browserd-vault-key"
_KEY_FILE = "vault-key"
_SERVICE = "browserd"
_KEYRING_SECONDS = 5
_KEY_BYTES = 32

# Tenants share the key file.
_making_file = threading.Lock()


def create(home: Path, vault_id: str) -> tuple[str, bytes]:
    """The source and the key for a vault that does not exist yet."""
    if (credential := _credential()) and credential.exists():
        return "credential", fetch("credential", home, vault_id)
    key = secrets.token_hex(_KEY_BYTES)

    def store(backend: "KeyringBackend") -> str | None:
        backend.set_password(_SERVICE, vault_id, key)
        return backend.get_password(_SERVICE, vault_id)

    if _ask_keyring(store) == key:
        return "keyring", key.encode()
    with _making_file:
        if not (home / _KEY_FILE).exists():
            files.write(home / _KEY_FILE, secrets.token_hex(_KEY_BYTES).encode())
    return "file", fetch("file", home, vault_id)


def fetch(source: str, home: Path, vault_id: str) -> bytes:
    """Never makes a key, and never turns to another source."""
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
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, _CREDENTIAL) if folder else None


def _read(path: Path, name: str, private: bool) -> bytes:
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
    """None unless a real keyring answers in time. A locked one may wait for a person for ever."""
    import keyring

    answers: list[str | None] = []

    def ask() -> None:
        # Each backend has exceptions of its own.
        with contextlib.suppress(Exception):
            chosen = keyring.get_keyring()
            best = getattr(chosen, "backends", [chosen])[0]
            # Those below 1 store nothing, or store it in the clear.
            if best.priority >= 1:
                answers.append(question(best))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_KEYRING_SECONDS)
    return answers[0] if answers else None
