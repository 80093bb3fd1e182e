"""Gives a table, a field or a part of a page as data, for `snapshot --as`."""

import asyncio
import csv
import io
import re
from collections.abc import Callable

import msgspec

from browserd.v1 import event_pb2, snapshot_pb2
from browserd.v1.snapshot_pb2 import SnapshotRequest, SnapshotResponse

from ...errors import BadRequest
from ..reporting.grammar import head
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import locate
from ..values import Markup, TableData

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# A signed number or a lone dash begins like a formula, but is left unescaped.
_NUMBER = re.compile(r"[+-]?(?:[$€£¥₹]?[\d.,' ]*\d(?:[eE][+-]?\d+)? ?[%$€£¥₹]?)?")
# This much of the call's time is kept back from reading a table, to scroll it back and reply.
_RESTORING_SECONDS = 3


def validate(request: SnapshotRequest) -> None:
    """Raises BadRequest if a snapshot's format is unknown, or conflicts with another option."""
    if request.format not in snapshot_pb2.DataFormat.values():
        raise BadRequest(problem="this broker does not know that format")
    if request.format and not (request.HasField("within") or request.HasField("scope")):
        raise BadRequest(problem="--as needs --in, to say which element")
    if request.HasField("name") and (request.format or request.HasField("find")):
        raise BadRequest(problem="`name` does not go with `format` or `find`")
    if request.format and (request.HasField("find") or request.readable_text or request.urls):
        raise BadRequest(problem="--as does not go with --find, --text or --urls")


def _escape_formula(cell: str) -> str:
    """Puts an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _csv_line(row: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_escape_formula, row))
    return line.getvalue().removesuffix("\r\n")


def _keys(table: TableData) -> list[str]:
    """Returns a unique JSON key for each column.

    Headings above one another are joined. One that is empty or repeated gets a number.
    """
    keys: dict[str, None] = {}
    for column in range(len(table.rows[0]) if table.rows else 0):
        headings = dict.fromkeys(row[column] for row in table.rows[: table.headers] if row[column])
        key = " / ".join(headings) or str(column + 1)
        while key in keys:
            key += f" ({column + 1})"
        keys[key] = None
    return list(keys)


def _incompleteness_notes(table: TableData) -> list[str]:
    """Returns a note for each way in which the table that was read may be incomplete."""
    rows, declared = len(table.rows) - table.headers, table.declared_rows
    notes = []
    if not table.finished:
        notes.append(
            f"cells are missing: the time (see --timeout), or the limit of a million, ran out at "
            f"{rows} rows"
        )
    elif table.late_rows:
        notes.append(f"rows are missing: {table.late_rows} had not loaded, and {rows} were read")
    elif rows < declared:
        notes.append(
            f"rows are missing: the table says it has {declared}, and {rows} could be read"
        )
    elif not table.settled:
        notes.append("rows may be missing or out of date: the table was still loading")
    # A table declares -1 rows if it does not know how many it has.
    elif declared < 0:
        notes.append(
            f"rows may be missing: {rows} were read, and the table does not know its length"
        )
    if table.missing_columns:
        notes.append(f"columns are missing: {table.missing_columns} could not be read")
    return notes


def _table_text(table: TableData, as_csv: bool, budget: int) -> tuple[str, list[str]]:
    """Returns the table as CSV or JSON Lines within the budget, and notes on what is missing."""
    if as_csv:
        lines = [*map(_csv_line, table.rows)]
    else:
        keys, rows = _keys(table), table.rows[table.headers :]
        lines = [msgspec.json.encode(dict(zip(keys, row, strict=True))).decode() for row in rows]
    notes, bytes_left = _incompleteness_notes(table), budget
    for index, line in enumerate(lines if budget else ()):
        if (bytes_left := bytes_left - len(line.encode()) - 1) < 0:
            notes.append(f"rows are missing: the last {len(lines) - index} are past --max-bytes")
            return "\n".join(lines[:index]), notes
    return "\n".join(lines), notes


def _markdown(markup: Markup, mask: Callable[[str], str]) -> tuple[str, list[str]]:
    """Returns the markup as Markdown, and notes on what is missing."""
    from . import markdown

    notes = []
    if markup.unexpressed:
        notes.append(f"left out, since Markdown cannot hold them: {', '.join(markup.unexpressed)}")
    if not markup.is_whole:
        notes.append("a part is missing: it is very large, or has a grid that needs --as csv")
    return markdown.from_html(markup.html, mask), notes


def _within_budget(text: str, notes: list[str], budget: int) -> tuple[str, list[str]]:
    """Cuts the text to `budget` bytes, unless that is 0, and adds a note if it was cut."""
    kept = head(text, budget) if budget else text
    return kept, notes if kept == text else [*notes, "the rest is past --max-bytes"]


async def take(browser: Browser, request: SnapshotRequest, deadline: Deadline) -> SnapshotResponse:
    """Returns the element `request.within` in the requested format."""
    tab = await browser.current()
    await tab.arrived()
    page = (await locate(browser, tab, request.within)).frame.page
    if request.format == snapshot_pb2.DATA_FORMAT_TEXT:
        content = await page.content_of(request.within)
        partial = "lines are missing: the editor gives only those that it has drawn"
        text = browser.secrets.mask(content.text)
        notes = [] if content.is_whole else [partial]
        text, notes = _within_budget(text, notes, request.max_bytes)
    elif request.format == snapshot_pb2.DATA_FORMAT_MARKDOWN:
        markup = await page.markup_of(request.within)
        text, notes = await asyncio.to_thread(_markdown, markup, browser.secrets.mask)
        text, notes = _within_budget(text, notes, request.max_bytes)
    else:
        seconds = max(deadline.remaining() - _RESTORING_SECONDS, deadline.remaining() / 2)
        table = await page.read_table(request.within, seconds * 1000)
        table.rows = [[*map(browser.secrets.mask, row)] for row in table.rows]
        as_csv = request.format == snapshot_pb2.DATA_FORMAT_CSV
        text, notes = _table_text(table, as_csv, request.max_bytes)
    for note in notes:
        browser.journal.add(event_pb2.EVENT_KIND_INCOMPLETE, note)
    with browser.journal.reporting() as events:
        return SnapshotResponse(events=events, text=text)
