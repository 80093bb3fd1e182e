"""The one way in which the broker compares texts. The page's is payloads/text/folding.js."""

import re
import unicodedata

from .grammar import tidy

_PLAIN_FORMS = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\ufe0e\ufe0f")


def fold(text: str) -> str:
    """Returns the text without differences of case, spacing, quotation marks and Unicode form."""
    return tidy(unicodedata.normalize("NFKC", text).translate(_PLAIN_FORMS)).casefold()


def folded_words(text: str) -> list[str]:
    """Returns the runs of letters and digits in the folded text. An accent ends a run."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKD", fold(text)))
