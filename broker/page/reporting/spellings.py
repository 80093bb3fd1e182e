"""Patterns that find a text however a URL, JSON, HTML or a reply has written it."""

import html.entities
import re
from urllib.parse import quote, quote_plus

import msgspec

MASK = "***"
# Patterns are slow to compile. A text with more symbols than this is looked for in a few whole
# spellings, and not in every mixture of them.
_MAX_SYMBOLS = 300


def character_pattern(character: str) -> str:
    """Returns a pattern for a character, as it is or escaped for a URL, JSON or HTML."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    units = character.encode("utf-16-be").hex(" ", 2).split()
    encoded = [
        # A URL inside a URL is encoded twice, and so is JSON inside JSON.
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,2}}u{unit}" for unit in units),
        f"&#0*{code};|&#x0*{code:x};",
    ]
    if entity := html.entities.codepoint2name.get(code):
        encoded.append(f"&{entity};")
    if character == " ":
        encoded.append("[+]")
    # JSON, Python and our own grammar each put a backslash before some signs.
    plain = [rf"\\{{0,3}}{re.escape(character)}"]
    if letter := {"\n": "n", "\r": "r", "\t": "t"}.get(character):
        plain.append(rf"\\{{1,2}}{letter}")
    return f"(?:(?i:{'|'.join(encoded)})|{'|'.join(plain)})"


def whole_spellings(text: str) -> list[str]:
    """Returns the text as it is, escaped for JSON, and encoded for a URL or a form."""
    escaped = msgspec.json.encode(text).decode()[1:-1]
    return [*dict.fromkeys([text, escaped, quote(text, "!*'()"), quote_plus(text)])]


def pattern_of(text: str) -> str:
    """Returns a pattern that matches the text however its characters are escaped."""
    if len(re.findall(r"[^a-zA-Z0-9]", text)) <= _MAX_SYMBOLS:
        return "".join(map(character_pattern, text))
    return f"(?:{'|'.join(map(re.escape, whole_spellings(text)))})"


def as_value(pattern: str) -> str:
    """Matches only where the text is the whole value of a field in a URL or a form."""
    return rf"""(?<==){pattern}(?=[&#\s,<"\\]|$)"""


def as_word(pattern: str, neighbours: str) -> str:
    """Matches only where no character of the class `neighbours` touches the text."""
    return rf"(?:(?<!{neighbours})|(?<=%\w\w)|(?<=\\[nrt])){pattern}(?!{neighbours})"
