"""Reads the tables of a PDF page as text, with a line to a row and a tab between cells.

pdfplumber finds the tables that have borders. Its strategy for the others cuts through words and
drops sparse columns, so those are read here.
"""

import itertools
import re
from collections.abc import Iterator
from operator import itemgetter

import pypdfium2
from pdfminer.utils import Rect, apply_matrix_rect
from pdfplumber import table
from pdfplumber.utils.geometry import bbox_to_rect, rect_to_edges
from pypdfium2 import raw

from .pdf_bidi import is_mostly_right_to_left
from .pdf_lines import Line, lines_of
from .pdf_words import Word, upright, word_at

# A drawing has more paths than this, and pdfplumber's time grows as their square.
_MAX_PATHS = 3000
_MAX_EDGES = 300
_LIST_MARKER = re.compile(r"[^\w\s]|o|\(?(\d{1,3}|[a-z]|[ivx]+)[.)]|\[(\d+|[ x])\]|\( \)")
_ORDER = itemgetter("order")
_NUMBER = re.compile(r"[\W\d]*\d[\W\d]*")


def _as_text(rows: list[list[list[Word]]]) -> str:
    """Returns a table's text, with a line for each row and a tab between cells."""
    texts = [[" ".join(phrase["text"] for phrase in cell) for cell in row] for row in rows]
    step = -1 if is_mostly_right_to_left("".join(texts[0])) else 1
    return "\n".join("\t".join(row[::step]) for row in texts if any(row))


def _edges(page: pypdfium2.PdfPage, degrees: int) -> Iterator[Word]:
    """Yields the edges of the box around each path that the page draws."""
    objects = (raw.FPDFPage_GetObject(page, i) for i in range(raw.FPDFPage_CountObjects(page)))
    paths = [item for item in objects if raw.FPDFPageObj_GetType(item) == raw.FPDF_PAGEOBJ_PATH]
    for path in paths if len(paths) <= _MAX_PATHS else ():
        bounds = pypdfium2.PdfObject(path, page=page).get_bounds()
        x0, top, x1, bottom = box = apply_matrix_rect(upright(degrees), bounds)
        sizes = {"width": x1 - x0, "height": bottom - top, "y0": 0, "y1": 0, "doctop": top}
        yield from rect_to_edges(bbox_to_rect(box) | sizes)


def _is_in(word: Word, box: Rect) -> bool:
    """Returns whether the middle of a word lies in the box."""
    x, y = (word["x0"] + word["x1"]) / 2, word["bottom"] - word["height"] / 4
    return bool(box[0] <= x < box[2] and box[1] <= y < box[3])


def take_ruled_tables(
    page: pypdfium2.PdfPage, degrees: int, words: list[Word], is_right_to_left: bool
) -> Iterator[Word]:
    """Yields each table that has borders as one phrase, and removes its words from `words`."""
    # Each 3 is a tolerance in points, within which edges are taken to meet.
    edges = table.merge_edges(list(_edges(page, degrees)), 3, 3, 3, 3)
    crossings = table.edges_to_intersections(edges if len(edges) <= _MAX_EDGES else [], 3, 3)
    for cells in table.cells_to_tables(table.intersections_to_cells(crossings)):
        found, rows, taken = table.Table(page, cells), [], set[int]()
        for row in found.rows:
            box = row.bbox
            level = [word for word in words if _is_in(word, box) and id(word) not in taken]
            inside = [[word for word in level if cell and _is_in(word, cell)] for cell in row.cells]
            taken.update(id(word) for cell in inside for word in cell)
            rows.append([[*itertools.chain(*lines_of(cell, is_right_to_left))] for cell in inside])
        # Several figures in one cell show that the borders do not divide every row and column.
        figures = (sum(bool(_NUMBER.fullmatch(p["text"])) for p in c) for r in rows for c in r)
        # A table also needs at least two rows that each have two or more filled cells.
        if sum(sum(map(bool, row)) > 1 for row in rows) > 1 and max(figures) < 2:
            order = min(word["order"] for word in words if id(word) in taken)
            words[:] = [word for word in words if id(word) not in taken]
            x0, top, x1, _ = found.bbox
            yield word_at(_as_text(rows), x0, x1, top + 10, 10, order)


def _overlap(box: Word, other: Word) -> float:
    """Returns the width that two boxes share. It is negative if there is a gap between them."""
    return float(min(box["x1"], other["x1"]) - max(box["x0"], other["x0"]))


def _merge(column: Word, other: Word) -> None:
    """Widens the column to cover the other box."""
    column.update(x0=min(column["x0"], other["x0"]), x1=max(column["x1"], other["x1"]))


def _columns(lines: list[Line]) -> list[Word]:
    """Returns the boxes of a table's columns, from left to right.

    The fullest lines set the columns, so that a cell which spans several merges none.
    """
    columns: list[Word] = []
    for phrase in itertools.chain(*sorted(lines[1:], key=len, reverse=True)):
        overlapping = [column for column in columns if _overlap(column, phrase) > 0]
        if not overlapping:
            columns.append(dict(phrase))
        elif len(overlapping) == 1:
            _merge(overlapping[0], phrase)
    # A heading may be set to one side of its column, and the figures under it to the other.
    for heading in lines[0]:
        if not any(_overlap(column, heading) > 0 for column in columns):
            unheaded = (c for c in columns if not any(_overlap(c, other) > 0 for other in lines[0]))
            beside = [c for c in unheaded if sum(_is_between(p, c, heading) for p in lines[0]) == 0]
            if beside:
                _merge(max(beside, key=lambda column: column["x0"]), heading)
            else:
                columns.append(dict(heading))
    return sorted(columns, key=lambda column: column["x0"])


def _is_between(phrase: Word, box: Word, other: Word) -> bool:
    """Returns whether the phrase's left edge lies between those of the two boxes."""
    return bool(min(box["x0"], other["x0"]) < phrase["x0"] < max(box["x0"], other["x0"]))


def _continues(row: Line, line: Line, is_drawn_by_row: bool) -> bool:
    """Returns whether a line holds more of a row's cells, because their text has wrapped.

    It does if it overlaps the row vertically, was drawn before the row was finished, or is one
    lower-case phrase close below. `is_drawn_by_row` says that the PDF draws this table row by row.
    """
    blank = (line[0]["top"] - max(phrase["bottom"] for phrase in row)) / line[0]["height"]
    is_drawn_within = is_drawn_by_row and min(map(_ORDER, line)) < max(map(_ORDER, row))
    ends_sentence = len(line) == 1 and line[0]["text"][0].islower() and blank < 0.5
    return blank < -0.2 or is_drawn_within or ends_sentence


def _rows(lines: list[Line]) -> list[Line]:
    """Groups lines into rows, up to the first line that does not fit the columns above it."""
    rows, fullest = [lines[0]], lines[0]
    full = [line for line in lines if len(line) > 1]
    is_drawn_by_row = max(map(_ORDER, full[0])) < min(map(_ORDER, full[-1]))
    for index, line in enumerate(lines[1:], 1):
        bridges = sum(sum(_overlap(phrase, p) > 0 for p in fullest) > 1 for phrase in line)
        # The table ends at a line where half the phrases span columns, or at a table with borders.
        if 2 * bridges >= len(line) or "\t" in line[0]["text"]:
            break
        is_after_title = len(rows) > 2 and len(rows[-1]) == 1
        if _continues(rows[-1], line, is_drawn_by_row):
            rows[-1] = rows[-1] + line
        elif is_after_title and len(line) > 1 and not _is_aligned(line[-1], lines[:index]):
            break
        else:
            rows.append(line)
        fullest = max(fullest, line, key=len)
    while len(rows[-1]) == 1 and len(rows) > 1:
        rows.pop()
    return rows


def _is_aligned(phrase: Word, lines: list[Line]) -> bool:
    """Returns whether the phrase shares its left edge, right edge or centre with one in `lines`."""
    offsets = ((phrase["x0"] - p["x0"], phrase["x1"] - p["x1"]) for p in itertools.chain(*lines))
    return any(min(abs(left), abs(right), abs(left + right)) < 1 for left, right in offsets)


def unruled_table(lines: list[Line]) -> tuple[int, str]:
    """Returns how many of the first lines make a table, and its text. A list is no table."""
    rows = _rows(lines) if len(lines[0]) > 1 else []
    is_list = all(len(line) == 1 or _is_list_item(line) for line in lines[: len(rows)])
    if len(rows) < 2 or is_list:
        return 0, ""
    # Two wide spaces in prose may fall one above the other, but are seldom aligned.
    if len(rows) == 2 and not any(_is_aligned(p, [rows[0][1:]]) for p in rows[1]):
        return 0, ""
    count = list(itertools.accumulate(map(len, lines))).index(sum(map(len, rows))) + 1
    columns = _columns(lines[:count])
    cells: list[list[Line]] = [[[] for _ in columns] for _ in rows]
    for row, phrases in zip(cells, rows, strict=True):
        for phrase in phrases:
            overlaps = [min(_overlap(column, phrase), 0) for column in columns]
            row[overlaps.index(max(overlaps))].append(phrase)
    return count, _as_text(cells)


def _is_list_item(line: Line) -> bool:
    """Returns whether a line is only a bullet or an item's number, and one phrase."""
    marker = line[-1] if is_mostly_right_to_left(line[0]["text"]) else line[0]
    return len(line) == 2 and bool(_LIST_MARKER.fullmatch(marker["text"]))
