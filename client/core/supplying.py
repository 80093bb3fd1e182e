"""Gives local files their URLs, and supplies them to their session from a thread of this process.

The folders that a session has opened are noted in the home, so that any later command goes on.
"""

import contextlib
import os
import secrets
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import orjson

from browserd.v1.files_pb2 import SuppliedFile, SupplyFilesRequest

from ..transport import saving
from ..transport.connection import connect
from ..transport.errors import Abandoned, Failure, Usage
from ..transport.home import Home
from ..transport.invocation import Invocation
from . import local_files
from .values import require_name

FORMAT = 1
_MOST_FOLDERS = 200
_WAIT_SECONDS = 60
_RETRY_SECONDS = 0.03

_lock = threading.RLock()
# By their session's note.
_suppliers: dict[Path, "_Supplier"] = {}


def _note_of(invocation: Invocation, session: str) -> Path:
    # One home may use sessions of the same name on several brokers.
    broker = quote(invocation.environment.get("BROWSERD_ADDRESS", ""), safe="")[:150]
    return Home.of(invocation).path / "local-files" / f"{session}@{broker}.json"


def _read(note: Path) -> tuple[dict[str, str], set[str]]:
    """The folders by their sites, and the sites that are for pages opened with --share-folder.

    A note that cannot be read only means that a page must be opened again.
    """
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if (noted := orjson.loads(note.read_bytes()))["format"] == FORMAT:
            return dict(noted["folders"]), set(noted.get("shared", ()))
    return {}, set()


def url_of(invocation: Invocation, address: str, share_folder: bool = False) -> str:
    """Any address that is not a local file's is left as it is."""
    if not (named := local_files.named_file(invocation.folder, address)):
        return address
    path, rest = named
    try:
        local_files.content_of(path.parent, path)
        folder = os.fsencode(path.parent).decode()
    except (local_files.NotSupplied, UnicodeDecodeError) as refusal:
        raise Usage(f"{path} cannot be opened: {refusal}. Nothing was done.") from None
    with _lock:
        folders, shared = _read(note := _note_of(invocation, require_name(invocation.session)))
        # A page that may read the folder has an origin apart from its neighbours that may not.
        alike = (one for one in folders if (one in shared) == share_folder)
        if not (site := next((one for one in alike if folders[one] == folder), "")):
            folders[site := secrets.token_hex(8)] = folder
            if share_folder:
                shared.add(site)
            folders = dict([*folders.items()][-_MOST_FOLDERS:])
            noted = {"format": FORMAT, "folders": folders, "shared": [*shared & folders.keys()]}
            Home.of(invocation).make()
            note.parent.mkdir(mode=0o700, exist_ok=True)
            saving.save(invocation, note, [orjson.dumps(noted)], private=True)
    return f"https://{site}.local.invalid{quote(os.fsencode(path))}{rest}"


class _Supplier(threading.Thread):
    def __init__(self, invocation: Invocation, folders: dict[str, str]) -> None:
        super().__init__(daemon=True, name="browserd-local-files")
        # It outlives the command, and so must have nothing of the command's streams.
        self.call = Invocation([], invocation.folder, invocation.environment, invocation.umask)
        self.call.chosen_session = invocation.session
        self.folders = folders
        self.session_is_starting = False

    def run(self) -> None:
        files: list[SuppliedFile] = []
        with contextlib.suppress(Abandoned):
            while True:
                is_starting = self.session_is_starting
                try:
                    files = self._exchange(files)
                except Failure:
                    if not is_starting:
                        return
                    time.sleep(_RETRY_SECONDS)

    def _exchange(self, files: list[SuppliedFile]) -> list[SuppliedFile]:
        broker = connect(self.call, start=False)
        request = SupplyFilesRequest(session=self.call.session, sites=self.folders, files=files)
        answers, room = [], local_files.MOST_BYTES
        for wanted in broker.call(broker.browser.SupplyFiles, request, _WAIT_SECONDS).wanted:
            if wanted.site in self.folders:
                answer = local_files.supplied(Path(self.folders[wanted.site]), wanted.path)
                if (room := room - len(answer.data)) < 0:
                    break
                answer.id = wanted.id
                answers.append(answer)
        return answers


def keep_supplying(invocation: Invocation, is_starting: bool = False) -> "_Supplier | None":
    """Does nothing for a session that has opened no local file."""
    folders, _ = _read(note := _note_of(invocation, require_name(invocation.session)))
    if not folders:
        return None
    with _lock:
        supplier = _suppliers.get(note)
        if is_starting or not (supplier and supplier.is_alive() and supplier.folders == folders):
            if supplier:
                supplier.call.cancel()
            supplier = _suppliers[note] = _Supplier(invocation, folders)
            supplier.session_is_starting = is_starting
            supplier.start()
        return supplier


@contextlib.contextmanager
def while_starting(invocation: Invocation) -> Iterator[None]:
    """The session is not there yet, so its supplier must keep trying."""
    supplier = keep_supplying(invocation, is_starting=True)
    try:
        yield
    finally:
        if supplier:
            supplier.session_is_starting = False


def forget(invocation: Invocation, session: str) -> None:
    _note_of(invocation, session).unlink(missing_ok=True)
