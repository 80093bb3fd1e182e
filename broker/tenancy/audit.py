"""The audit log of tenants' calls: one JSON object a line, with no text that a caller typed."""

import datetime
import json
import logging
import logging.handlers
import time
from pathlib import Path

FORMAT = 1
_MAX_BYTES = 50 << 20
_BACKUP_COUNT = 9


class Audit:
    def __init__(self, home: Path) -> None:
        self._file = logging.handlers.RotatingFileHandler(
            home / "audit.log", maxBytes=_MAX_BYTES, backupCount=_BACKUP_COUNT, delay=True
        )
        self._last_refusal_second: dict[tuple[str, str], int] = {}

    def write(self, **facts: object) -> None:
        """Appends an entry with the time and those facts that are not empty."""
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        entry = {"format": FORMAT, "time": now} | {key: facts[key] for key in facts if facts[key]}
        self._file.handle(logging.makeLogRecord({"msg": json.dumps(entry)}))

    def refused(self, tenant: str, outcome: str, **facts: object) -> None:
        """Logs a refused call, at most once a second for each tenant and outcome.

        A flood thus cannot push the rest out of the log.
        """
        second = int(time.monotonic())
        if self._last_refusal_second.get((tenant, outcome)) != second:
            self._last_refusal_second[tenant, outcome] = second
            self.write(tenant=tenant, **facts, outcome=outcome)
