"""Texts with open parts, which stand for what has been seen to vary."""

import difflib
import re
from dataclasses import dataclass

# This is the object replacement character. In a template, it stands for any text.
OPEN = "\ufffc"
_TOKEN = re.compile(r"\w+(?:[-:.,]\w+)*|.", re.S)


def fits(template: str, text: str) -> bool:
    """Returns whether the text is the template, with any text in place of each open part."""
    first, *rest = template.split(OPEN)
    if not rest or not text.startswith(first):
        return text == template
    at = len(first)
    for piece in rest[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(rest[-1])


def between(one: str, other: str) -> str:
    """Returns the template that has what two texts share, and is open where their words differ."""
    ours, theirs = _TOKEN.findall(one), _TOKEN.findall(other)
    if len(ours) == len(theirs):
        return "".join(a if a == b else OPEN for a, b in zip(ours, theirs, strict=True))
    edits = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    return "".join("".join(ours[a:b]) if tag == "equal" else OPEN for tag, a, b, _, _ in edits)


def differ_only_in_numbers(one: str, other: str) -> bool:
    def shape(text: str) -> list[str]:
        return [OPEN if re.search(r"\d", token) else token for token in _TOKEN.findall(text)]

    return one != other and shape(one) == shape(other)


def are_alike(one: str, other: str) -> bool:
    """Returns whether two texts differ only in numbers, in one word, or in under half of them."""
    ours, theirs = _TOKEN.findall(one), _TOKEN.findall(other)
    if len(ours) == len(theirs) and between(one, other).count(OPEN) <= one.count(OPEN) + 1:
        return True
    words = difflib.SequenceMatcher(None, one.split(), other.split())
    return differ_only_in_numbers(one, other) or words.ratio() > 0.5


def similarity(one: str, other: str) -> float:
    """Returns how alike two texts are, from 0 to 1."""
    return difflib.SequenceMatcher(None, one, other).ratio()


@dataclass(frozen=True)
class VaryingNumbers:
    """A text with words, some of whose numbers have been seen to vary, such as `took 12 ms`."""

    # These are its runs of digits and of other characters. A number that varies is None.
    runs: tuple[str | None, ...]

    @classmethod
    def of(cls, one: str, other: str) -> "VaryingNumbers | None":
        """Returns what two texts show to vary, if they have words and differ only in digits."""
        ours, theirs = re.split(r"(\d+)", one), re.split(r"(\d+)", other)
        if one == other or ours[::2] != theirs[::2] or not any(map(str.isalpha, one)):
            return None
        return cls(tuple(a if a == b else None for a, b in zip(ours, theirs, strict=True)))

    def fits(self, text: str) -> bool:
        runs = re.split(r"(\d+)", text)
        return len(runs) == len(self.runs) and all(
            known in (None, run) for known, run in zip(self.runs, runs, strict=True)
        )
