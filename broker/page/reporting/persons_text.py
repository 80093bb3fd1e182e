"""Masks what a person has typed in the live view, to keep it out of the trace and held writes."""

import re
from urllib.parse import urlsplit

from .spellings import MASK, as_value, as_word, character_pattern, pattern_of

_MAX_ENTRIES = 200
_MAX_CHARACTERS = 300
# A shorter text is masked only as a value in a URL.
_MIN_WORD_CHARACTERS = 3
# A field may add these as the person types, as it does for a card's number.
_SEPARATOR = r"(?:[\s+./()-]|%20|%2F){0,2}"


def _pattern(text: str) -> re.Pattern[str]:
    """Returns a pattern that finds typed text, even if a field has added separators to it."""
    if len(text) < _MIN_WORD_CHARACTERS:
        return re.compile(as_value(pattern_of(text)), re.I)
    spaced = _SEPARATOR.join(
        character_pattern(character) for character in text if not character.isspace()
    )
    return re.compile(as_word(spaced, r"[^\W_]"), re.I)


def without_query(url: str) -> str:
    """Returns the URL without its query. A fragment is kept only as far as it is an app's route."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    route = parts.fragment.partition("?")[0] if re.match("!?/", parts.fragment) else ""
    return parts._replace(query="", fragment=route).geturl()


class PersonsText:
    """Remembers and masks all that a person types, since no page says which fields are secret."""

    def __init__(self) -> None:
        self._texts: dict[str, re.Pattern[str]] = {}
        # The person typed on these pages, or came to them by typing.
        self._urls: dict[str, None] = {}
        # This is the text since the focus last moved.
        self._run = ""
        self._has_typed = False

    def held(self) -> tuple[list[str], list[str]]:
        """Returns the typed texts and their pages' URLs, in the form that `restore` takes."""
        run = self._run.strip()[:_MAX_CHARACTERS]
        return [*self._texts, *filter(None, [run])], list(self._urls)

    def restore(self, texts: list[str], urls: list[str]) -> None:
        self._texts |= {text: _pattern(text) for text in texts}
        self._urls |= dict.fromkeys(urls)

    def type(self, text: str, url: str) -> None:
        """Adds to the text being typed, and records that the page at `url` may show it."""
        self._run, self._has_typed = self._run + text, True
        self._note_page(url)

    def erase(self) -> None:
        """Drops the last character that was typed, as Backspace does."""
        self._run = self._run[:-1]

    def end_run(self) -> None:
        """Stores what has been typed since the focus last moved as one text to mask."""
        if text := self._run.strip()[:_MAX_CHARACTERS]:
            self._texts.pop(text, None)
            self._texts[text] = _pattern(text)
            self._texts = dict(list(self._texts.items())[-_MAX_ENTRIES:])
        self._run = ""

    def leave(self, url: str) -> None:
        """Records that the person has given control back, with the tab at this URL."""
        self.end_run()
        if self._has_typed:
            self._note_page(url)
        self._has_typed = False

    def _note_page(self, url: str) -> None:
        self._urls = dict.fromkeys([*self._urls, url][-_MAX_ENTRIES:])

    def may_show(self, url: str) -> bool:
        """Returns whether the page may show typed text in a form that no mask could find.

        One such form is a box for each digit.
        """
        return url in self._urls

    def mask(self, text: str) -> str:
        """Masks all that was typed, even in the field that still has the focus."""
        run = self._run.strip()[:_MAX_CHARACTERS]
        patterns = self._texts | ({run: _pattern(run)} if run else {})
        for typed in sorted(patterns, key=len, reverse=True):
            text = patterns[typed].sub(MASK, text)
        return text
