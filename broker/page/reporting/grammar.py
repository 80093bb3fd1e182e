"""Keeps text that does not come through the DOM from passing for the snapshot's grammar.

payloads/text/grammar.js applies the same rules to text that does.
"""

import re

_DROPPED = re.compile(
    "[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069\ue000-\uf8ff"
    "\ufeff]"
)
_STRUCTURE = re.compile(
    r"(\\*)(\[\d+\]\s*<|/>|</?sys\b|\[(?:Start|End) of page|(?:…|\.{3}) ?\d[\d,]* more)", re.I
)


def head(text: str, most_bytes: int) -> str:
    encoded = text.encode()
    if len(encoded) <= most_bytes:
        return text
    return encoded[: most_bytes - len("…".encode())].decode(errors="ignore") + "…"


def inline(text: str, most_bytes: int = 200) -> str:
    """`text` as part of one line of a reply."""
    tidy = " ".join(_DROPPED.sub("", text[: most_bytes * 8]).split())
    return _STRUCTURE.sub(r"\1\1\\\2", head(tidy, most_bytes))


def quoted(text: str, most_bytes: int = 200) -> str:
    return '"' + inline(text, most_bytes).replace('"', '\\"') + '"'


def count(number: float, singular: str) -> str:
    return f"{number:g} {singular}{'' if number == 1 else 's'}"


def size_of(lines: list[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def own_line(text: str) -> str:
    """`text` as a whole line of a reply, with its indentation."""
    escaped = _STRUCTURE.sub(r"\1\1\\\2", _DROPPED.sub("", text).rstrip())
    return re.sub(r"^(\s*)(?=#+ |[!|] |…)", r"\1\\", escaped)
