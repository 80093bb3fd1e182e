"""Gives a table or a field as data, for `snapshot --as`."""

import csv
import io
import re

import orjson

from browserd.v1 import event_pb2, snapshot_pb2
from browserd.v1.snapshot_pb2 import SnapshotRequest, SnapshotResponse

from ...errors import BadRequest
from ..reporting.grammar import head
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import locate
from ..values import TableData

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# A lone dash is how many tables write nothing.
_NUMBER = re.compile(r"[+-]?(?:[$€£¥₹]?[\d.,' ]*\d(?:[eE][+-]?\d+)? ?[%$€£¥₹]?)?")
_RESTORING_SECONDS = 3


def validate(request: SnapshotRequest) -> None:
    if request.format not in snapshot_pb2.DataFormat.values():
        raise BadRequest(problem="this broker does not know that format")
    if request.format and not (request.HasField("within") or request.HasField("scope")):
        raise BadRequest(problem="--as needs --in, to say which table or field")
    if request.HasField("name") and (request.format or request.HasField("find")):
        raise BadRequest(problem="`name` does not go with `format` or `find`")
    if request.format and (request.HasField("find") or request.readable_text or request.urls):
        raise BadRequest(problem="--as does not go with --find, --text or --urls")


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _csv_line(row: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_as_text, row))
    return line.getvalue().removesuffix("\r\n")


def _keys(table: TableData) -> list[str]:
    """Headings above one another are joined. One that is empty or repeated gets a number."""
    keys: dict[str, None] = {}
    for column in range(len(table.rows[0]) if table.rows else 0):
        headings = dict.fromkeys(row[column] for row in table.rows[: table.headers] if row[column])
        key = " / ".join(headings) or str(column + 1)
        while key in keys:
            key += f" ({column + 1})"
        keys[key] = None
    return list(keys)


def _shortfalls(table: TableData) -> list[str]:
    rows, declared = len(table.rows) - table.headers, table.declared_rows - table.headers
    columns = len(table.rows[0]) if table.rows else 0
    notes = []
    if not table.finished:
        notes.append(
            f"cells are missing: the time (see --timeout), or the limit of a million, ran out at "
            f"{rows} rows"
        )
    elif rows < declared:
        notes.append(
            f"rows are missing: the table says it has {declared}, and {rows} could be read"
        )
    elif table.declared_rows < 0:
        notes.append(
            f"rows may be missing: {rows} were read, and the table does not know its length"
        )
    if columns < table.declared_columns:
        notes.append(f"columns are missing: {columns} of {table.declared_columns} could be read")
    return notes


def _table_text(table: TableData, as_csv: bool, budget: int) -> tuple[str, list[str]]:
    if as_csv:
        lines = [*map(_csv_line, table.rows)]
    else:
        keys, rows = _keys(table), table.rows[table.headers :]
        lines = [orjson.dumps(dict(zip(keys, row, strict=True))).decode() for row in rows]
    notes, room = _shortfalls(table), budget
    for index, line in enumerate(lines if budget else ()):
        if (room := room - len(line.encode()) - 1) < 0:
            notes.append(f"rows are missing: the last {len(lines) - index} are past --max-bytes")
            return "\n".join(lines[:index]), notes
    return "\n".join(lines), notes


async def take(browser: Browser, request: SnapshotRequest, deadline: Deadline) -> SnapshotResponse:
    shared, tab = browser.shared, await browser.current()
    await tab.arrived()
    page = (await locate(browser, tab, request.within)).frame.page
    if request.format == snapshot_pb2.DATA_FORMAT_TEXT:
        content = await page.content_of(request.within)
        whole = shared.secrets.mask(content.text)
        text = head(whole, request.max_bytes) if request.max_bytes else whole
        notes = ["lines are missing: the editor gives only those that it has drawn"]
        notes = notes * (not content.is_whole) + ["the rest is past --max-bytes"] * (text != whole)
    else:
        seconds = max(deadline.spare() - _RESTORING_SECONDS, deadline.spare() / 2)
        table = await page.read_table(request.within, seconds * 1000)
        table.rows = [[*map(shared.secrets.mask, row)] for row in table.rows]
        as_csv = request.format == snapshot_pb2.DATA_FORMAT_CSV
        text, notes = _table_text(table, as_csv, request.max_bytes)
    for note in notes:
        shared.journal.add(event_pb2.EVENT_KIND_INCOMPLETE, note)
    with shared.journal.reporting() as events:
        return SnapshotResponse(events=events, text=text)
