"""A session's steps, as JSON Lines that outlive it. docs/traces.md gives the format."""

import contextlib
import datetime
import os
from collections import deque
from pathlib import Path

import orjson

from browserd.v1 import event_pb2

from ...cdp.connection import Json
from .grammar import head
from .journal import Journal
from .masking import mask_values
from .secrets import Secrets

FORMAT = 1
_MOST_BYTES = 4 << 20
_RECENT = 30


def _line(fields: Json) -> bytes:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
    return orjson.dumps({"format": FORMAT, **fields, "time": now}) + b"\n"


class Trace:
    """It masks each line as it writes it. A step that cannot be written leaves a gap."""

    def __init__(self, path: Path, journal: Journal, secrets: Secrets) -> None:
        self._secrets = secrets
        self._path = path
        self._journal = journal
        self._last_step = 0
        self._header: Json = {}
        # For the live view.
        self.recent: deque[str] = deque(maxlen=_RECENT)

    def begin(self, header: Json) -> None:
        """Takes the place of the last trace of that name."""
        self._header = header = mask_values(header, self._secrets.mask)
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._path.write_bytes(_line({"kind": "start", **header}))

    def resume(self) -> None:
        """After another broker, which may have died in the middle of a line."""
        with contextlib.suppress(OSError, ValueError, LookupError):
            whole, _, part = self._path.read_bytes().rpartition(b"\n")
            if part:
                os.truncate(self._path, len(whole) + 1)
            self._header = orjson.loads(whole.partition(b"\n")[0])
            for line in whole.split(b"\n")[1:][-_RECENT:]:
                self._remember(orjson.loads(line))

    def _remember(self, step: Json) -> None:
        self._last_step = step["step"]
        self.recent.append(
            f"{step['step']} {'ok' if step['ok'] else 'failed'} {head(step['outcome'], 200)}"
        )

    def add(self, fields: Json) -> None:
        masked = mask_values(fields, self._secrets.mask) | {"verb": fields["verb"]}
        if masked["args"] != mask_values(fields["args"], str):
            masked["args"]["cut"] = True
        step = {"kind": "step", "step": self._last_step + 1, **masked}
        self._remember(step)
        try:
            with self._path.open("ab") as file:
                size = file.tell()
                try:
                    if not size:
                        # Somebody has deleted it.
                        file.write(_line({"kind": "start", **self._header}))
                    file.write(_line(step))
                    file.flush()
                except OSError:
                    os.truncate(self._path, size)
                    raise
            if size > _MOST_BYTES:
                self._drop_older_half()
        except OSError as error:
            text = f"the trace lacks this step ({error.strerror})"
            self._journal.add(event_pb2.EVENT_KIND_HINT, text)

    def _drop_older_half(self) -> None:
        header, _, steps = self._path.read_bytes().partition(b"\n")
        draft = self._path.with_suffix(".new")
        draft.write_bytes(header + steps[steps.index(b"\n", len(steps) // 2) :])
        draft.replace(self._path)
