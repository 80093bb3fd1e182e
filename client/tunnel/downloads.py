"""Brings a CDP client's downloads to the folder that it chose, which the browser cannot reach."""

import contextlib
import json
from pathlib import Path

from browserd.v1.files_pb2 import FetchDownloadRequest

from ..transport import saving
from ..transport.connection import connect
from ..transport.errors import Failure
from ..transport.invocation import Invocation

_FETCH_SECONDS = 3600


class Downloads:
    """Follows the messages of one CDP connection."""

    def __init__(self, invocation: Invocation, session: str) -> None:
        self._invocation = invocation
        self._session = session
        self._folder: Path | None = None

    def note_call(self, message: bytes) -> None:
        """Remembers the folder, if the client's message chooses one."""
        if b'"Browser.setDownloadBehavior"' not in message:
            return
        with contextlib.suppress(ValueError):
            match json.loads(message):
                case {
                    "method": "Browser.setDownloadBehavior",
                    "params": {"downloadPath": str(path)},
                }:
                    self._folder = Path(path)

    def deliver(self, message: bytes) -> bytes:
        """Fetches the file if the browser's message ends a download, and returns what to pass on.

        A file that cannot be fetched, such as one that is held for approval, counts as cancelled.
        """
        if not (self._folder and message.startswith(b'{"method":"Browser.downloadProgress"')):
            return message
        params = (event := json.loads(message))["params"]
        if params["state"] != "completed":
            return message
        path = self._folder / Path(params.pop("filePath", params["guid"])).name
        try:
            self._fetch(params["guid"], path)
            params["filePath"] = str(path)
        except (Failure, OSError):
            params["state"] = "canceled"
        return json.dumps(event).encode()

    def _fetch(self, guid: str, path: Path) -> None:
        broker = connect(self._invocation)
        request = FetchDownloadRequest(session=self._session, guid=guid)
        pieces = broker.stream(broker.browser.FetchDownload, request, _FETCH_SECONDS)
        path.parent.mkdir(parents=True, exist_ok=True)
        saving.save(self._invocation, path, (piece.data for piece in pieces), private=True)
