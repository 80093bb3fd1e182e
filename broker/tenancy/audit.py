"""Who did what, where: one JSON object a line, with nothing in it that a caller typed."""

import datetime
import json
import logging
import logging.handlers
import time
from pathlib import Path

FORMAT = 1
_MOST_BYTES = 50 << 20
_OLDER_FILES = 9


class Audit:
    def __init__(self, home: Path) -> None:
        self._file = logging.handlers.RotatingFileHandler(
            home / "audit.log", maxBytes=_MOST_BYTES, backupCount=_OLDER_FILES, delay=True
        )
        self._refused_in: dict[tuple[str, str], int] = {}

    def write(self, **facts: object) -> None:
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        entry = {"format": FORMAT, "time": now} | {key: facts[key] for key in facts if facts[key]}
        self._file.handle(logging.makeLogRecord({"msg": json.dumps(entry)}))

    def refused(self, tenant: str, outcome: str, **facts: object) -> None:
        """One of a kind a second, so that a flood cannot push the rest out of the log."""
        second = int(time.monotonic())
        if self._refused_in.get((tenant, outcome)) != second:
            self._refused_in[tenant, outcome] = second
            self.write(tenant=tenant, **facts, outcome=outcome)
