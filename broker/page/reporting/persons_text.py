"""What a person has typed in the live view, which the trace must not have."""

import re
from urllib.parse import urlsplit

from .spellings import MASK, as_value, as_word, character_pattern, pattern_of

_MAX_ENTRIES = 200
_MAX_CHARACTERS = 300
# A shorter text is masked only as a value in a URL.
_MIN_WORD = 3
# A field may add these as the person types, as it does for a card's number.
_SEPARATOR = r"(?:[\s+./()-]|%20|%2F){0,2}"


def _pattern(text: str) -> re.Pattern[str]:
    if len(text) < _MIN_WORD:
        return re.compile(as_value(pattern_of(text)), re.I)
    spaced = _SEPARATOR.join(character_pattern(one) for one in text if not one.isspace())
    return re.compile(as_word(spaced, r"[^\W_]"), re.I)


def without_query(url: str) -> str:
    """A fragment is kept only as far as it is an app's route."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    route = parts.fragment.partition("?")[0] if re.match("!?/", parts.fragment) else ""
    return parts._replace(query="", fragment=route).geturl()


class PersonsText:
    """No page says for sure which of its fields take a code or a secret, so all of it counts."""

    def __init__(self) -> None:
        self._texts: dict[str, re.Pattern[str]] = {}
        # The person typed on these pages, or came to them by typing.
        self._urls: dict[str, None] = {}
        # This is the text since the focus last moved.
        self._run = ""
        self._has_typed = False

    def held(self) -> tuple[list[str], list[str]]:
        return list(self._texts), list(self._urls)

    def restore(self, texts: list[str], urls: list[str]) -> None:
        self._texts |= {text: _pattern(text) for text in texts}
        self._urls |= dict.fromkeys(urls)

    def type(self, text: str, url: str) -> None:
        self._run, self._has_typed = self._run + text, True
        self._note_page(url)

    def erase(self) -> None:
        self._run = self._run[:-1]

    def end_run(self) -> None:
        if text := self._run.strip()[:_MAX_CHARACTERS]:
            self._texts.pop(text, None)
            self._texts[text] = _pattern(text)
            self._texts = dict(list(self._texts.items())[-_MAX_ENTRIES:])
        self._run = ""

    def leave(self, url: str) -> None:
        """The person gives control back, with the tab at this URL."""
        self.end_run()
        if self._has_typed:
            self._note_page(url)
        self._has_typed = False

    def _note_page(self, url: str) -> None:
        self._urls = dict.fromkeys([*self._urls, url][-_MAX_ENTRIES:])

    def may_show(self, url: str) -> bool:
        """Whether the page may show it in a form that no mask could find, such as a digit a box."""
        return url in self._urls

    def mask(self, text: str) -> str:
        for typed in sorted(self._texts, key=len, reverse=True):
            text = self._texts[typed].sub(MASK, text)
        return text
