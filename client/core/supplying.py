"""Gives local files their URLs, and keeps a process running that supplies them to their session.

The folders that a session has opened are noted in the home, where that process reads them.
"""

import contextlib
import fcntl
import json
import os
import secrets
import threading
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from ..transport import background_servers, saving
from ..transport.errors import Failure, Usage
from ..transport.home import Home
from ..transport.invocation import Invocation
from . import local_files
from .values import require_name

FORMAT = 1
_MAX_FOLDERS = 200

_lock = threading.Lock()


def folders_file_of(invocation: Invocation, session: str) -> Path:
    """Returns the path of the file that lists the local folders which a session has opened."""
    # One home may use sessions of the same name on several brokers.
    broker = quote(invocation.environment.get("BROWSERD_ADDRESS", ""), safe="")[:150]
    return Home.of(invocation).path / "local-files" / f"{session}@{broker}.json"


def read_folders_file(folders_file: Path) -> tuple[dict[str, str], set[str]]:
    """Returns the folders by their sites, and the sites of pages opened with --share-folder.

    A site is the random id in a folder's host name, SITE.local.invalid. An unreadable file counts
    as empty, which only means that local pages must be opened again.
    """
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if (stored := json.loads(folders_file.read_bytes()))["format"] == FORMAT:
            return dict(stored["folders"]), set(stored.get("shared", ()))
    return {}, set()


def url_of(invocation: Invocation, address: str, share_folder: bool = False) -> str:
    """Returns the URL at which the session can load a local file, and records its folder.

    Any address that is not a local file's is returned as it is.
    """
    if not (named := local_files.named_file(invocation.folder, address)):
        return address
    path, rest = named
    try:
        local_files.content_of(path.parent, path)
        folder = os.fsencode(path.parent).decode()
    except (local_files.NotSupplied, UnicodeDecodeError) as refusal:
        raise Usage(f"{path} cannot be opened: {refusal}. Nothing was done.") from None
    with _lock:
        folders, shared_sites = read_folders_file(
            folders_file := folders_file_of(invocation, require_name(invocation.session))
        )
        # A folder gets one site for pages opened with --share-folder and another for the rest, so
        # that the two have different origins. A site is reused only if it is of the same kind.
        alike = (
            known_site for known_site in folders if (known_site in shared_sites) == share_folder
        )
        if not (
            site := next((known_site for known_site in alike if folders[known_site] == folder), "")
        ):
            folders[site := secrets.token_hex(8)] = folder
            if share_folder:
                shared_sites.add(site)
            folders = dict([*folders.items()][-_MAX_FOLDERS:])
            stored = {
                "format": FORMAT,
                "folders": folders,
                "shared": [*shared_sites & folders.keys()],
            }
            Home.of(invocation).make()
            folders_file.parent.mkdir(mode=0o700, exist_ok=True)
            saving.save(invocation, folders_file, [json.dumps(stored).encode()], private=True)
    return f"https://{site}.local.invalid{quote(os.fsencode(path))}{rest}"


def version_of(folders_file: Path) -> str:
    """Returns a stamp that changes with the file, or "" if it is missing.

    A supplier serves one version, and exits when there is another, or none.
    """
    try:
        status = folders_file.stat()
    except OSError:
        return ""
    return f"@{status.st_ino}.{status.st_mtime_ns}"


def ensure_supplier(invocation: Invocation) -> None:
    """Starts the session's supplier, unless it is running or no local file has been opened."""
    session = require_name(invocation.session)
    if version := version_of(folders_file_of(invocation, session)):
        # The command may not need the files. If it does, the page says that none was supplied.
        with contextlib.suppress(Failure, OSError):
            background_servers.url_of(invocation, "supplier", session, version)


@contextlib.contextmanager
def while_starting(invocation: Invocation) -> Iterator[None]:
    """Locks the folders file while the session starts, which tells the supplier to keep trying."""
    folders_file = folders_file_of(invocation, require_name(invocation.session))
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            fcntl.flock(held.enter_context(folders_file.open("rb")), fcntl.LOCK_SH)
            # Touching the file changes its version, so a new supplier is started. The supplier of
            # an earlier session of this name may be about to exit.
            os.utime(folders_file)
        ensure_supplier(invocation)
        yield


def is_starting(folders_file: Path) -> bool:
    """Returns whether a command is starting the session, and so has locked its folders file."""
    try:
        with folders_file.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def forget(invocation: Invocation, session: str) -> None:
    """Deletes the session's folders file, which makes its supplier exit."""
    folders_file_of(invocation, session).unlink(missing_ok=True)
