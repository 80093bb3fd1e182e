"""Converts PDFium's text to pdfplumber's format, since pdfplumber's own parser is much slower."""

import ctypes
import functools
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pdfminer.utils import Matrix, Rect, apply_matrix_pt, apply_matrix_rect
from pypdfium2 import raw

from ..reporting.grammar import sanitize
from .pdf_bidi import RIGHT_TO_LEFT, ligature_letters

# This is what pdfplumber calls an object. Its `height` is its font's size, its `size` is the widest
# gap that may follow it within a phrase, and its `order` is its place in the order of drawing.
Word = dict[str, Any]

# PDFium puts one of these marks where a hyphen has ended a line.
_HYPHEN = re.compile("[\x02\ufffe]")
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")


@functools.cache
def upright(degrees: int) -> Matrix:
    """Returns the matrix that makes text at this angle run to the right, with y growing down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return cos, sin, sin, -cos, 0, 0


def word_at(text: str, x0: float, x1: float, bottom: float, height: float, order: int) -> Word:
    """Returns a word in pdfplumber's format, with its baseline at `bottom`."""
    box = {"x0": x0, "x1": x1, "top": bottom - height, "doctop": bottom - height, "bottom": bottom}
    return dict(box, text=text, height=height, size=0.8 * height, order=order, upright=True)


def _normalize(text: str) -> str:
    """Returns the text with PDFium's hyphen marks, surrogates and ligatures as plain characters."""
    if text.isascii() and text.isprintable():
        return text
    text = _HYPHEN.sub("-", text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return sanitize(_PRESENTATION_FORMS.sub(lambda m: unicodedata.normalize("NFKC", m[0]), text))


def _box(characters: object, index: int) -> Rect:
    raw.FPDFText_GetLooseCharBox(characters, index, rect := raw.FS_RECTF())
    return rect.left, rect.bottom, rect.right, rect.top


def _origin(characters: object, index: int) -> tuple[float, float]:
    raw.FPDFText_GetCharOrigin(characters, index, x := ctypes.c_double(), y := ctypes.c_double())
    return x.value, y.value


def _font(characters: object, index: int) -> tuple[int, float]:
    """Returns a character's angle and size.

    The angle is rounded, since a scan's text is a little askew.
    """
    raw.FPDFText_GetMatrix(characters, index, matrix := raw.FS_MATRIX())
    size = raw.FPDFText_GetFontSize(characters, index)
    degrees = round(math.degrees(math.atan2(matrix.b * size, matrix.a * size)) / 15) * 15 % 360
    return degrees, abs(size) * math.hypot(matrix.c, matrix.d)


def _glyphs(characters: object, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yields the range of each drawn glyph's characters. Those of a ligature have one origin."""
    drawn = (i for i in range(start, end) if not raw.FPDFText_IsGenerated(characters, i))
    for _, group in itertools.groupby(drawn, lambda i: (_origin(characters, i), text[i] > " ")):
        indexes = list(group)
        yield indexes[0], indexes[-1] + 1


def _words(text_page: pypdfium2.PdfTextPage) -> Iterator[tuple[int, Word]]:
    """Yields each word on the page with its angle.

    A word that PDFium may have wrong is split into glyphs.
    """
    left, low, right, high = text_page.page.get_bbox()
    characters, text = text_page.raw, text_page.get_text_range(errors="replace")
    if len(text) != (count := text_page.count_chars()):
        # That text leaves some characters out, so its indexes are not PDFium's.
        codes = (raw.FPDFText_GetUnicode(characters, index) for index in range(count))
        text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    has_right_to_left, rotation = bool(RIGHT_TO_LEFT.search(text)), text_page.page.get_rotation()
    spaces = (match.end() for match in re.finditer(r"\S(?=[ \xa0])", text))
    drawn_spaces = {index for index in spaces if not raw.FPDFText_IsGenerated(characters, index)}
    draws_spaces = 3 * len(drawn_spaces) > len(text.split()) and not has_right_to_left
    pending = [(*match.span(), False) for match in _WORD.finditer(text)]
    while pending:
        start, end, is_glyph = pending.pop()
        (degrees, size), origin = _font(characters, start), _origin(characters, start)
        matrix, letters = upright(degrees), text[start:end]
        x0, baseline = apply_matrix_pt(matrix, origin)
        last_x0, last_baseline = apply_matrix_pt(matrix, _origin(characters, end - 1))
        # PDFium's words are only right in upright, left-to-right text that keeps to one baseline.
        is_split = abs(last_baseline - baseline) > 0.2 * size or last_x0 - x0 > size * len(letters)
        if not is_glyph and (has_right_to_left or degrees != rotation or is_split):
            pending += ((*glyph, True) for glyph in _glyphs(characters, text, start, end))
            continue
        # Text that lies off the page is skipped.
        if not (left - size <= origin[0] <= right and low - size <= origin[1] <= high):
            continue
        last_box = _box(characters, end - 1)
        if has_right_to_left and end - start > 1 and RIGHT_TO_LEFT.search(letters):
            boxes = [_box(characters, index) for index in range(start, end)]
            letters = ligature_letters(letters, boxes, origin)
            last_box = max(boxes, key=lambda box: apply_matrix_rect(matrix, box)[2])
        _, top, x1, bottom = apply_matrix_rect(matrix, last_box)
        if not (bottom - top) / 4 < size < (bottom - top) * 8:
            # A Type 3 font has units of its own, so its stated size means nothing.
            size = max(bottom - top, 0.1)
        word = word_at(_normalize(letters), min(x0, x1), x1, baseline, size, start)
        if end in drawn_spaces and not has_right_to_left:
            word.update(text=word["text"] + " ", size=1.15 * size)
        elif draws_spaces:
            # Where a page draws its spaces, even a narrow gap without one divides two cells.
            word["size"] = 0.2 * size
        if word["text"].strip():
            yield degrees, word


def words_by_angle(text_page: pypdfium2.PdfTextPage) -> dict[int, list[Word]]:
    """Returns the page's words in the order of drawing, grouped by their angle in degrees."""
    words = defaultdict(list)
    for degrees, word in sorted(_words(text_page), key=lambda found: found[1]["order"]):
        words[degrees].append(word)
    return words
