"""Escapes text from outside the DOM, so that it cannot be mistaken for a snapshot's own syntax.

payloads/text/grammar.js applies the same rules to text that does.
"""

import re

_DROPPED = re.compile(
    "[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069\ue000-\uf8ff"
    "\ufeff\U000e0000-\U000e007f]"
)
_STRUCTURE = re.compile(
    r"(\\*)(\[\d+\]\s*<|/>|</?sys\b|\[(?:Start|End) of page|(?:…|\.{3}) ?\d[\d,]* more)", re.I
)


def sanitize(text: str) -> str:
    """Drops control characters, which a terminal would act on, and invisible characters."""
    return _DROPPED.sub("", text)


def tidy(text: str) -> str:
    """Sanitizes the text, and puts it on one line with single spaces."""
    return " ".join(sanitize(text).split())


def head(text: str, max_bytes: int) -> str:
    """Returns the text cut to `max_bytes` of UTF-8, with an ellipsis if it was cut."""
    encoded = text.encode()
    if len(encoded) <= max_bytes:
        return text
    return encoded[: max_bytes - len("…".encode())].decode(errors="ignore") + "…"


def inline(text: str, max_bytes: int = 200) -> str:
    """Returns the text tidied, cut and escaped, to be part of one line of a reply."""
    line = tidy(text[: max_bytes * 8])
    return _STRUCTURE.sub(r"\1\1\\\2", head(line, max_bytes))


def quoted(text: str, max_bytes: int = 200) -> str:
    return '"' + inline(text, max_bytes).replace('"', '\\"') + '"'


def count(number: float, singular: str) -> str:
    """Returns the number with its noun, as in "1 page" or "2 pages"."""
    return f"{number:g} {singular}{'' if number == 1 else 's'}"


def size_of(lines: list[str]) -> int:
    """Returns the size of the lines in bytes, with their line ends."""
    return sum(len(line.encode()) + 1 for line in lines)


def table_row(cells: list[str]) -> str:
    """Returns the cells, escaped, as a row with bars between them."""
    escaped = (_STRUCTURE.sub(r"\1\1\\\2", sanitize(cell)) for cell in cells)
    texts = (re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in escaped)
    return "|" + "".join(f" {text} |" if text else " |" for text in texts)


def own_line(text: str) -> str:
    """Returns the text escaped to be a whole line of a reply, with its indentation kept."""
    escaped = _STRUCTURE.sub(r"\1\1\\\2", sanitize(text).rstrip())
    return re.sub(r"^(\s*)(?=#+ |[!|] |…)", r"\1\\", escaped)
