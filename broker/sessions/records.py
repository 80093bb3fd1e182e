"""What a broker must know to adopt a session that another one started."""

import dataclasses
import os
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from ..chromium.launch import Keeper, Process
from ..errors import StorageFailed

FORMAT = 1
FILE = "record.json"


class UnreadableRecord(Exception):
    pass


@dataclass
class Record:
    name: str
    keeper: Keeper
    hook_name: str
    viewport: tuple[int, int] | None
    # None until the browser has answered.
    browser: Process | None = None
    # No number from here up has been given out.
    free_number: int = 1
    # Tab numbers, by target id.
    tabs: dict[str, int] = field(default_factory=dict)
    next_tab: int = 1
    current_tab: int = 0


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".new")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise StorageFailed(path=path, cause=error.strerror) from error


def save(folder: Path, record: Record) -> None:
    write_atomically(folder / FILE, orjson.dumps({"format": FORMAT, **dataclasses.asdict(record)}))


def load(folder: Path) -> Record:
    try:
        fields = orjson.loads((folder / FILE).read_bytes())
        if (found := fields.pop("format")) != FORMAT:
            raise UnreadableRecord(f"it has format {found}, from a later browserd")
        keeper = fields["keeper"]
        fields["keeper"] = Keeper(**keeper | {"process": Process(**keeper["process"])})
        fields["browser"] = fields["browser"] and Process(**fields["browser"])
        fields["viewport"] = fields["viewport"] and tuple(fields["viewport"])
        return Record(**fields)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableRecord(f"it is damaged ({error})") from error
