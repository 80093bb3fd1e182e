"""The broker's log: one JSON object a line, with nothing in it from a page or a caller."""

import datetime
import json
import logging
import logging.handlers
import traceback
from pathlib import Path

_MAX_BYTES = 1 << 20
_FIELDS = ("session", "version", "address", "method", "code", "cause", "fix")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.datetime.fromtimestamp(record.created, datetime.UTC)
        entry: dict[str, object] = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            # The message's arguments are left out, as is what a library adds on further lines.
            "event": str(record.msg).partition("\n")[0][:200],
        }
        entry |= {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a page, so only its type and its stack are kept.
            frames = traceback.extract_tb(error.__traceback__)
            stack = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
            entry |= {
                "error": type(error).__name__,
                "stack": stack + getattr(error, "__notes__", []),
            }
        return json.dumps(entry)


def begin(path: Path | None) -> None:
    """Sends the log to a rotating file at `path`, or to stderr if there is none."""
    handler: logging.Handler = logging.StreamHandler()
    if path:
        handler = logging.handlers.RotatingFileHandler(path, maxBytes=_MAX_BYTES, backupCount=1)
    handler.setFormatter(_Formatter())
    # A full disk must not stop the broker.
    logging.raiseExceptions = False
    logging.basicConfig(level=logging.INFO, handlers=[handler])
