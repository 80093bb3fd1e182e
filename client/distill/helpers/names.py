"""Matches whole names, where Playwright would take any name that holds the words."""

import json
import re

from playwright.sync_api import Locator, Page


def _pattern_of(text: str) -> str:
    """Returns a pattern for a text with any spacing, which JavaScript reads as Python does."""
    words = (re.sub(r"[!-/:-@\[-`{-~]", lambda it: f"\\x{ord(it[0]):x}", w) for w in text.split())
    return r"[\s\xad\u200b]*".join(words)


def whole(name: str) -> re.Pattern[str]:
    """Returns a pattern for this name in any case, with any icon or a count in brackets."""
    icon = r"[^0-9A-Za-z\u00c0-\u1fff\u3040-\ud7ff]*"
    text = _pattern_of(name)
    # Only the beginning of a name of over 80 characters is recorded.
    cut = rf"|^(?=[\s\S]{{81}}){icon}{text}\s" if len(name) > 40 else ""
    return re.compile(rf"^{icon}{text}(\s*\(\d+\))?{icon}${cut}", re.I)


def whole_text(page: Page, text: str) -> Locator:
    """Returns a locator for a piece of text that is this and no more, by which a row is known."""
    own_text = page.locator(f"text={json.dumps(text, ensure_ascii=False)}")
    return own_text.or_(page.get_by_text(whole(text)))


def in_row(element: Locator, rows: str, value: str) -> Locator:
    """Narrows a locator to what is in one of the `rows` that has this value, as whole words."""
    page = element.page
    words = re.compile(rf"(?<![0-9A-Za-z]){_pattern_of(value)}(?![0-9A-Za-z])", re.I)
    row = page.locator(rows).filter(has=page.get_by_text(words))
    return element.and_(row.or_(row.locator("*")))
