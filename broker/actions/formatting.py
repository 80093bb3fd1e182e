"""Compares the formatted text that an editor was given with what it then holds.

Its library is slow to import, so import this module only where Markdown is asked for.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote, urljoin

from bs4 import BeautifulSoup, Tag

_FORMAT_NAMES = {
    "strong": "bold",
    "em": "italics",
    "s": "strike-through",
    "u": "underlining",
    "sub": "subscript",
    "sup": "superscript",
    "code": "code",
    "pre": "code block",
    "blockquote": "quotation",
    "table": "table",
    "th": "table heading",
    "ul": "bulleted list",
    "ol": "numbered list",
    **{f"h{level}": f"heading {level}" for level in range(1, 7)},
}
_LINE_BREAKING_TAG = re.compile(r"p|h\d|br|li|[ou]l|t[dh]|pre|blockquote")
_INVISIBLE_CHARACTERS = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")


@dataclass(frozen=True)
class Mark:
    """One kind of formatting that applies to a character, such as bold or a link."""

    name: str
    # The detail is a link's address, a list's first number, or an item's depth.
    detail: str = ""


class _Document:
    """HTML reduced to its lines of text, and the formatting of each character."""

    def __init__(self, markup: str, base_url: str) -> None:
        self._base_url = base_url
        self._lines = [""]
        # Each character that is not a space has an entry: the word that it is in, and its marks.
        self.characters: list[tuple[str, frozenset[Mark]]] = []
        self._read(BeautifulSoup(markup, "html.parser"), frozenset())

    def lines(self) -> list[str]:
        return [re.sub(" +", " ", line).strip(" ") for line in self._lines if line.strip()]

    def letters(self) -> str:
        """Returns the text with all whitespace removed."""
        return "".join("".join(self._lines).split())

    def _add(self, text: str, marks: frozenset[Mark]) -> None:
        # Spacing counts only in a code block, where no-break spaces keep it from being collapsed.
        space = "\xa0" if Mark("code block") in marks else " "
        first, *others = re.sub(r"[^\S\n]", space, _INVISIBLE_CHARACTERS.sub("", text)).split("\n")
        self._lines[-1] += first
        self._lines += others
        self.characters += [
            (word, marks) for word in text.split() for _ in _INVISIBLE_CHARACTERS.sub("", word)
        ]

    def _read(self, element: Tag, marks: frozenset[Mark]) -> None:
        """Adds the text of an element's descendants, given the marks that enclose them."""
        for child in element.children:
            if not isinstance(child, Tag):
                self._add(str(child), marks)
            elif child.name == "img":
                # An editor may give a picture an address and a line of its own.
                self._add(f"\n(image: {child.get('alt', '')})\n", marks)
            elif child.name == "hr":
                self._add("\n(rule)\n", marks)
            else:
                border = "\n" if _LINE_BREAKING_TAG.fullmatch(child.name) else ""
                self._add(border, marks)
                self._read(child, marks.union(_marks_of(child, marks, self._base_url)))
                self._add(border, marks)


@dataclass(frozen=True)
class Difference:
    """How an editor's content differs from what it was given. It is empty if they match."""

    # The first line that the editor does not hold as it was given, and what it has in its place.
    line: tuple[str, str] | None = None
    # The name of each kind of formatting, with the first text that lost it or took it on.
    lost: dict[str, str] = field(default_factory=dict)
    added: dict[str, str] = field(default_factory=dict)


def _continues_item(paragraph: Tag) -> bool:
    """Returns whether a paragraph is in a list item, and is not the first there."""
    is_in_item = paragraph.parent is not None and paragraph.parent.name == "li"
    return is_in_item and paragraph.find_previous_sibling("p") is not None


def _marks_of(element: Tag, outer: frozenset[Mark], base_url: str) -> Iterator[Mark]:
    """Yields the formatting that an element adds to that of its ancestors, `outer`."""
    if element.name == "a":
        address = str(element.get("href", ""))
        try:
            address = urljoin(base_url, address)
        except ValueError:
            address = address.strip()
        yield Mark("link", unquote(address).removesuffix("/"))
    elif element.name == "p" and _continues_item(element):
        yield Mark("paragraphs within a list item")
    elif element.name == "li" and element.parent and element.parent.find_parent("li"):
        yield Mark("nesting of lists", str(len(element.find_parents("li"))))
    elif element.name in _FORMAT_NAMES and not (
        element.name == "code" and Mark("code block") in outer
    ):
        yield Mark(
            _FORMAT_NAMES[element.name],
            str(element.get("start", "1")) if element.name == "ol" else "",
        )


def compare(given: str, held: str, base_url: str) -> Difference:
    """Returns how the HTML that an editor holds differs from the HTML that it was given.

    Two additions are not counted: a link that the editor makes of a URL, and extra formatting on
    text that was already formatted.
    """
    wanted, actual = _Document(given, base_url), _Document(held, base_url)
    pairs = itertools.zip_longest(wanted.lines(), actual.lines(), fillvalue="")
    line = next((pair for pair in pairs if pair[0] != pair[1]), None)
    if line and wanted.letters() != actual.letters():
        return Difference(line=line)
    difference = Difference(lost={"spacing or line breaks": line[0]} if line else {})
    for (word, marks), (_, kept) in zip(wanted.characters, actual.characters, strict=True):
        for mark in marks - kept:
            difference.lost.setdefault(mark.name, word)
        for mark in () if marks else kept:
            if mark.name != "link":
                difference.added.setdefault(mark.name, word)
    return difference
