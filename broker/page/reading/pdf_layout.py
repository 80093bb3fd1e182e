"""Reads one page of a PDF as blocks in the order of reading. A block is a line or a table.

A line is a list of phrases, each a dict with its box, its font size (`height`) and its place in the
order of drawing (`order`). A phrase whose text has a tab is a whole table with borders.
"""

import itertools
import re
from collections.abc import Iterator

import pypdfium2
from pdfminer.utils import Rect, apply_matrix_rect

from .pdf_bidi import is_mostly_right_to_left
from .pdf_lines import Line, lines_of
from .pdf_tables import take_ruled_tables, unruled_table
from .pdf_words import Word, upright, word_at, words_by_angle

_FIELD_SIZE = 11
_MIN_PROSE_EMS = 9
_MAX_BLANK_EMS = 3

# A gap is a strip of white space, from its left edge to its right.
Gap = tuple[float, float]


def _narrowed(gaps: list[Gap], line: Line) -> list[Gap]:
    """Returns the parts of the gaps that the line's phrases do not cover."""
    edges = [-1e9, *(phrase[side] for phrase in line for side in ("x0", "x1")), 1e9]
    pairs = itertools.product(gaps, zip(edges[::2], edges[1::2], strict=True))
    return [gap for a, b in pairs if (gap := (max(a[0], b[0]), min(a[1], b[1])))[0] + 1 < gap[1]]


def _band(lines: list[Line]) -> tuple[list[Line], list[Gap]]:
    """Returns the first lines that have gaps running down between their phrases, and those gaps."""
    gaps = _narrowed([(-1e9, 1e9)], lines[0])
    for count, (above, line) in enumerate(itertools.pairwise(lines), 1):
        blank = line[0]["top"] - above[0]["bottom"]
        is_far = blank > _MAX_BLANK_EMS * line[0]["height"] and "\t" not in above[0]["text"]
        # Two of the gaps are the page's margins, so fewer than three means none between phrases.
        if is_far or len(narrower := _narrowed(gaps, line)) < 3:
            return lines[:count], gaps[1:-1]
        gaps = narrower
    return lines, gaps[1:-1]


def _sides(lines: list[Line], x: float) -> list[list[Line]]:
    """Splits the lines into what is left of `x` and what is right of it."""
    left = ([phrase for phrase in line if phrase["x0"] < x] for line in lines)
    right = ([phrase for phrase in line if phrase["x0"] >= x] for line in lines)
    return [list(filter(None, left)), list(filter(None, right))]


def _are_prose(sides: list[list[Line]]) -> bool:
    """Returns whether two sides are columns of prose, and not of a table.

    Columns have long lines, and are drawn one after the other or else run on mid-sentence.
    """
    phrases = [list(itertools.chain(*side)) for side in sides]
    long = [
        sum(p["x1"] - p["x0"] > _MIN_PROSE_EMS * p["height"] for p in column) for column in phrases
    ]
    drawn = sorted((p["order"], side) for side, column in enumerate(phrases) for p in column)
    # This counts how often the order of drawing switches from one side to the other.
    crossings = sum(a[1] != b[1] for a, b in itertools.pairwise(drawn))
    if crossings <= 1 + len(drawn) // 20:
        return min(long) >= 1 and max(long) >= 2 and min(map(len, sides)) >= 2
    runs_on = all(
        2 * sum(p["text"][0].islower() for p in column) > len(column) for column in phrases
    )
    return runs_on and min(long) >= 3 and crossings > 1.5 * min(map(len, sides))


def _section_end(lines: list[Line]) -> int:
    """Returns how many lines the first section has.

    A section ends at a blank where all that is above was drawn before all that is below.
    """
    orders = [[phrase["order"] for phrase in line] for line in lines]
    for end, (above, line) in enumerate(itertools.pairwise(lines), 1):
        is_apart = line[0]["top"] - above[0]["bottom"] > 0.7 * line[0]["height"]
        if is_apart and max(map(max, orders[:end])) < min(map(min, orders[end:])):
            return end
    return len(lines)


def _columns(band: list[Line], gaps: list[Gap]) -> tuple[int, list[list[Line]]]:
    """Returns how many of a band's first lines are prose in columns, and their two sides."""
    for (_, x), end in itertools.product(gaps, (_section_end(band), len(band))):
        if _are_prose(sides := _sides(band[:end], x)):
            return end, sides
    return 0, []


def _blocks(lines: list[Line], is_right_to_left: bool) -> Iterator[str]:
    """Yields the text of each line or table, reading one column after another."""
    step = -1 if is_right_to_left else 1
    while lines:
        band, gaps = _band(lines)
        end, sides = _columns(band, gaps)
        for side in sides[::step]:
            yield from _blocks(side, is_right_to_left)
        if not sides:
            end, table = unruled_table(band)
            yield table or " ".join(phrase["text"] for phrase in lines[0][::step])
        lines = lines[end or 1 :]


def _add_field(words: list[Word], text: str, box: Rect) -> None:
    """Adds a form field's value to the words.

    The value replaces the blank that is printed for it, and counts as drawn with its label.
    """
    left, top, right, bottom = box
    baseline = top + min(bottom - top, 2.5 * _FIELD_SIZE) / 2 + _FIELD_SIZE / 3
    level = [word for word in words if top < word["bottom"] <= bottom + 2]
    for word in level:
        if word["x0"] < right and word["x1"] > left:
            word["text"] = re.sub("_+ ?$", "", word["text"]) or " "
    label = min(level, key=lambda word: abs(word["x1"] - left), default=None)
    baseline, order = (label["bottom"], label["order"]) if label else (baseline, 0)
    words.append(word_at(f" {text} ", left, right, baseline, _FIELD_SIZE, order))


def read_page(text_page: pypdfium2.PdfTextPage, fields: list[tuple[str, Rect]]) -> Iterator[str]:
    """Yields the page's lines and tables.

    Text that a viewer shows upright comes first. Fields go with the angle that has most text.
    """
    page = text_page.page
    angles = words_by_angle(text_page) or {page.get_rotation(): []}
    main = max(angles, key=lambda degrees: len(angles[degrees]))
    for text, box in fields:
        _add_field(angles[main], text, apply_matrix_rect(upright(main), box))
    for degrees in sorted(angles, key=lambda degrees: degrees != page.get_rotation()):
        words = angles[degrees]
        is_right_to_left = is_mostly_right_to_left("".join(word["text"] for word in words))
        tables = [[table] for table in take_ruled_tables(page, degrees, words, is_right_to_left)]
        lines = lines_of(words, is_right_to_left) + tables
        yield from _blocks(sorted(lines, key=lambda line: line[0]["bottom"]), is_right_to_left)
