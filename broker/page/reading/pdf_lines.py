"""Groups the words of a PDF page into lines and phrases, with pdfplumber.

A phrase is a run of words with no wide gap in it, such as a cell or one column's part of a line.
"""

import itertools
import re
import statistics
from operator import itemgetter

from pdfplumber.utils.clustering import cluster_objects
from pdfplumber.utils.text import extract_words

from .pdf_bidi import logical_order
from .pdf_words import Word

Line = list[Word]


def _text(words: list[Word], is_right_to_left: bool) -> str:
    """Joins a phrase's words in reading order, with `^` before a superscript."""
    pieces, edge = [words[0]["text"]], words[0]["x1"]
    for before, word in itertools.pairwise(words):
        rise = (before["bottom"] - word["bottom"]) / before["height"]
        # A gap of over 0.17 of the font size is a space, and a rise of over 0.2 a superscript.
        if word["x0"] - edge > 0.17 * before["height"]:
            pieces.append(" ")
        elif rise > 0.2 and not before["text"].endswith(" "):
            pieces.append("^")
        pieces.append(word["text"])
        edge = max(edge, word["x1"])
    text = logical_order(pieces, is_right_to_left)
    return " ".join(re.sub(r"(?:\.\s*){5,}", " ... ", text).split())


def _set_baselines(words: list[Word]) -> None:
    """Sets each word's `baseline`.

    A superscript or a subscript takes the baseline of the word that was drawn before it.
    """
    base = None
    for word in words:
        is_small = base and word["height"] < 0.9 * base["height"]
        if not (base and is_small and abs(word["bottom"] - base["bottom"]) < 0.6 * base["height"]):
            base = word
        word["baseline"] = base["bottom"]


def lines_of(words: list[Word], is_right_to_left: bool) -> list[Line]:
    """Groups words into lines. Each line holds its phrases from left to right."""
    size = statistics.median(word["height"] for word in words) if words else 0
    _set_baselines(words)
    lines = []
    for level in cluster_objects(words, "baseline", 0.35 * size):
        level.sort(key=itemgetter("x0", "x1"))
        # Leader dots join the phrase before them. `size` is the widest gap allowed after a word.
        for before, word in itertools.pairwise(level):
            if word["text"].startswith(("..", ". ")):
                before["size"] = 2 * before["height"]
        # A PDF may fake bold text or a shadow by drawing the words twice.
        level[1:] = [
            word
            for before, word in itertools.pairwise(level)
            if word["text"] != before["text"] or 2 * word["x0"] >= before["x0"] + before["x1"]
        ]
        phrases = extract_words(
            level,
            x_tolerance_ratio=1,
            y_tolerance=2 * size,
            keep_blank_chars=True,
            use_text_flow=True,
            return_chars=True,
        )
        for phrase in phrases:
            phrase["text"] = _text(phrase["chars"], is_right_to_left)
            phrase.update({key: phrase["chars"][0][key] for key in ("order", "height")})
        if line := [phrase for phrase in phrases if phrase["text"]]:
            lines.append(line)
    return lines
