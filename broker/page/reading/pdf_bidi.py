"""Puts glyphs, as they lie from left to right, into the order in which they are read.

This undoes Unicode's bidirectional algorithm for one line. The patterns below match a string that
has a letter for the class of each glyph.
"""

import math
import re
import unicodedata

from pdfminer.utils import Point, Rect

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# L is a left-to-right letter, R a Hebrew one and A an Arabic one. E is a European digit and N an
# Arabic one. s is a sign, c a separator such as a comma, u a unit such as %, and b a bracket.
_CLASSES = {"L": "L", "R": "R", "AL": "A", "EN": "E", "AN": "N", "ES": "s", "CS": "c", "ET": "u"}
_LIGATURES = {unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB1D, 0xFEFD)}
_BRACKETS = {bracket: pair for pair in ("()", "[]", "{}", "«»") for bracket in pair}
# A comma that has a space on its left belongs to the right-to-left text, and so ends a run.
_INSIDE = "(?:(?! c[LE])[^RANb])*"
_LEFT_TO_RIGHT_RUN = re.compile(
    f"L(?:{_INSIDE}b{_INSIDE}[LE]b|{_INSIDE}[LE]u*)*|u*E+(?:[sc]E+)*u*|N+(?:cN+)*|."
)
_RIGHT_TO_LEFT_RUN = re.compile("[RAN](?:[^L]*[RAN])?|.")


def _class_of(glyph: str) -> str:
    """Returns the letter for a glyph's bidirectional class, or a space if it is neutral."""
    if glyph in _BRACKETS:
        return "b"
    found = (_CLASSES.get(unicodedata.bidirectional(character)) for character in glyph)
    return next(filter(None, found), " ")


def is_mostly_right_to_left(text: str) -> bool:
    letters = len(RIGHT_TO_LEFT.findall(text))
    return letters > 0 and 2 * letters > sum(map(str.isalpha, text))


def _with_brackets_paired(runs: list[str]) -> str:
    """Joins the runs, with each bracket turned to open or close.

    PDFs and PDFium each mirror only some brackets, so a bracket's place says which it is.
    """
    opened: set[str] = set()
    for index, run in enumerate(runs):
        if pair := _BRACKETS.get(run):
            starts_word = index == 0 or runs[index - 1] == " "
            ends_word = index + 1 == len(runs) or runs[index + 1] in " .,:;،"
            opens = pair not in opened if starts_word == ends_word else starts_word
            runs[index] = pair[0] if opens else pair[1]
            opened = opened | {pair} if opens else opened - {pair}
    return "".join(runs)


def _from_the_right(glyphs: list[str], classes: str) -> str:
    """Returns right-to-left text in reading order. Its left-to-right runs keep their order."""
    # European digits that follow an Arabic letter behave as Arabic digits do.
    classes = re.sub(
        "L[^RA]*|[^LRA]+A", lambda m: m[0] if m[0][0] == "L" else m[0].replace("E", "N"), classes
    )
    runs = ["".join(glyphs[slice(*run.span())]) for run in _LEFT_TO_RIGHT_RUN.finditer(classes)]
    return _with_brackets_paired(runs[::-1])


def logical_order(glyphs: list[str], is_page_right_to_left: bool) -> str:
    """Returns a line's text in reading order.

    If the letters at both ends of a line have one direction, so does the line. Otherwise it has the
    page's direction.
    """
    if not RIGHT_TO_LEFT.search(text := "".join(glyphs)) and not is_page_right_to_left:
        return text
    classes = "".join(map(_class_of, glyphs))
    letters = re.sub("[^LRA]", "", classes)
    ends = {letter != "L" for letter in letters[:1] + letters[-1:]}
    if ends == {True} or (ends != {False} and is_page_right_to_left):
        return _from_the_right(glyphs, classes)
    return "".join(
        _from_the_right(glyphs[slice(*run.span())], run[0])
        if len(run[0]) > 1
        else glyphs[run.start()]
        for run in _RIGHT_TO_LEFT_RUN.finditer(classes)
    )


def ligature_letters(ligature: str, boxes: list[Rect], origin: Point) -> str:
    """Returns the letters of a right-to-left glyph, in reading order.

    `boxes` has the box that PDFium gives each letter, and `origin` is where the glyph is drawn.
    """
    if boxes[0] != boxes[-1]:
        # PDFium has shared the glyph out among its letters, and the first is the farthest along.
        centres = [((box[0] + box[2]) / 2, (box[1] + box[3]) / 2) for box in boxes]
        order = sorted(range(len(boxes)), key=lambda index: -math.dist(centres[index], origin))
        return "".join(ligature[index] for index in order)
    # PDFium reverses the letters that a font gives for a glyph, but not a presentation form's.
    backwards = ligature[::-1]
    return ligature if ligature in _LIGATURES and backwards not in _LIGATURES else backwards
