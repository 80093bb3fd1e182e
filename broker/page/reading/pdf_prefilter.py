"""Lets `--find` skip the slow layout of PDF pages that cannot match."""

import re

from ..reporting.folding import folded_words
from .pdf_bidi import RIGHT_TO_LEFT

# A match of such a pattern holds every word of one of its alternatives.
_PLAIN_PATTERN = re.compile(r"(?:[\w ,:;/'\"@#%&=<>!|-]|\\[.$()?]|\.[*+]?)*")


def may_match(pattern: str, unordered_text: str) -> bool:
    """Returns False only if the pattern cannot match the page once it is laid out.

    Layout moves words and changes the spaces, but adds no letter to a left-to-right page.
    """
    if not _PLAIN_PATTERN.fullmatch(pattern) or RIGHT_TO_LEFT.search(unordered_text):
        return True
    letters = "".join(folded_words(unordered_text))
    # PDFium may give the glyphs of turned text backwards.
    letters += letters[::-1]
    return any(
        all(word in letters for word in folded_words(alternative))
        for alternative in pattern.split("|")
    )
