"""A session's steps, as JSON Lines that outlive it. docs/traces.md gives the format."""

import contextlib
import datetime
import os
from collections import deque
from pathlib import Path

import msgspec

from browserd.v1 import event_pb2

from ...cdp.connection import Json
from .journal import Journal
from .masking import mask_values
from .secrets import Secrets
from .step_descriptions import describe_step

FORMAT = 1
_MAX_BYTES = 4 << 20
_MAX_RECENT_STEPS = 30
_READ_PREFIX = b'{"format":%d,"kind":"read"' % FORMAT


def _line(fields: Json) -> bytes:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
    return msgspec.json.encode({"format": FORMAT, **fields, "time": now}) + b"\n"


def without_read(data: bytes) -> bytes:
    """Returns a trace without its line of the kind `read`, which can only be the last."""
    start = data.rfind(b"\n", 0, -1) + 1
    return data[:start] if data.startswith(_READ_PREFIX, start) else data


class Trace:
    """Writes a trace, and masks each line. A step that cannot be written leaves a gap."""

    def __init__(self, path: Path, journal: Journal, secrets: Secrets) -> None:
        self._secrets = secrets
        self._path = path
        self._journal = journal
        self._last_step = 0
        self._header: Json = {}
        # This is where the file's line of the kind `read` begins, or 0 if it has none.
        self._read_offset = 0
        # These are the ids of the writes that were traced before they had an answer.
        self.pending: set[int] = set()
        # These are summaries of the latest steps, which the live view shows.
        self.recent: deque[str] = deque(maxlen=_MAX_RECENT_STEPS)

    def begin(self, header: Json) -> None:
        """Starts the file with its header, in place of any earlier trace of that name."""
        self._read_offset = 0
        self._header = header = mask_values(header, self._secrets.mask)
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._path.write_bytes(_line({"kind": "start", **header}))

    def resume(self) -> None:
        """Continues the trace of an earlier broker, which may have died in the middle of a line."""
        with contextlib.suppress(OSError, ValueError, LookupError):
            whole, _, part = self._path.read_bytes().rpartition(b"\n")
            if part:
                os.truncate(self._path, len(whole) + 1)
            steps = without_read(whole + b"\n")
            self._read_offset = len(steps) if len(steps) <= len(whole) else 0
            self._header = msgspec.json.decode(whole.partition(b"\n")[0])
            for line in steps.split(b"\n")[1:-1][-_MAX_RECENT_STEPS:]:
                self._remember(msgspec.json.decode(line))

    def _remember(self, step: Json) -> None:
        self._last_step = step["step"]
        self.recent.append(describe_step(step))

    def note(self, verb: str, outcome: str, args: Json, tab: int, ok: bool) -> None:
        """Appends a step that names no element, and whose effects were not observed."""
        fields = {"verb": verb, "args": args, "tab": tab, "elements": []}
        self.add(fields | {"ok": ok, "outcome": outcome, "caused": {}, "effects": {}})

    def add(self, fields: Json) -> None:
        """Appends a step. If the file is over its limit, the older half of the steps is dropped."""
        masked = mask_values(fields, self._secrets.mask) | {"verb": fields["verb"]}
        if masked["args"] != mask_values(fields["args"], str):
            masked["args"]["cut"] = True
        step = {"kind": "step", "step": self._last_step + 1, **masked}
        self._remember(step)
        try:
            if self._append(step) > _MAX_BYTES:
                self._drop_older_half()
        except OSError as error:
            text = f"the trace lacks this step ({error.strerror})"
            self._journal.add(event_pb2.EVENT_KIND_HINT, text)

    def note_read(self, fields: Json) -> None:
        """Appends what was read after the last step. The next step or read takes its place."""
        with contextlib.suppress(OSError):
            masked = mask_values(fields, self._secrets.mask)
            self._read_offset = self._append({"kind": "read", "step": self._last_step, **masked})

    def _append(self, fields: Json) -> int:
        """Writes a line in place of any read, and returns the offset at which it begins."""
        with self._path.open("ab") as file:
            if 0 < self._read_offset < file.tell():
                file.truncate(self._read_offset)
            size, self._read_offset = file.seek(0, os.SEEK_END), 0
            try:
                if not size:
                    # Somebody has deleted the file, so it needs its header again.
                    file.write(_line({"kind": "start", **self._header}))
                offset = file.tell()
                file.write(_line(fields))
                file.flush()
            except OSError:
                os.truncate(self._path, size)
                raise
        return offset

    def _drop_older_half(self) -> None:
        header, _, steps = self._path.read_bytes().partition(b"\n")
        draft = self._path.with_suffix(".new")
        draft.write_bytes(header + steps[steps.index(b"\n", len(steps) // 2) :])
        draft.replace(self._path)
