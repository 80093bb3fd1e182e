"""What the client and a Python script's process say to each other: one JSON object a line.

The client sends a Job. The child then sends, by `kind`:

    clock      `running`: whether the time from now on is the script's own
    evaluate   `source`, `params_json`, `target_id`; answered with `json` or `error`
    value      `json`; the last message
    failure    `reason`, `message`; the last message
"""

import json
import socket
from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]


@dataclass(frozen=True)
class Job:
    name: str
    # The file's bytes, as Latin-1.
    source: str
    params_json: str
    verify: bool
    cdp_url: str
    target_id: str
    # The folder for downloads. It replaces a temporary folder of Playwright's own, which a kill
    # would leave behind.
    artifacts_folder: str
    color_scheme: str
    # Whether the browser is a shared broker's, and so cannot see this machine's files.
    is_remote: bool


class Link:
    def __init__(self, end: socket.socket) -> None:
        self._end = end
        self._lines = end.makefile("rb")

    def send(self, **message: object) -> None:
        self._end.sendall(f"{json.dumps(message)}\n".encode())

    def receive(self, seconds: float | None = None) -> Message:
        """Returns the next message. Raises EOFError if the other side has gone, or TimeoutError."""
        if seconds is not None and seconds <= 0:
            raise TimeoutError
        self._end.settimeout(seconds)
        if not (line := self._lines.readline()).endswith(b"\n"):
            raise EOFError
        message: Message = json.loads(line)
        return message

    def close(self) -> None:
        self._lines.close()
        self._end.close()
