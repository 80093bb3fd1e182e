"""Lists what a person does, for the trace, and remembers what they type so that it is masked."""

import re

from ...page.reporting.grammar import inline, quoted
from ...page.tabs.browser import Browser
from ...page.tabs.tab import Tab
from . import controls
from .controls import Control

_MAX_USER_ACTIONS = 100
_TYPED_PREFIX = "typed into"
# This matches the name of an on-screen keypad's key: `7`, `7 PQRS`, `digit 7`, `seven` or `k`.
_KEY_NAME = re.compile(
    r"(?i)(?<!\d)\d(?!\d)|^\S$|^(?:zero|one|two|three|four|five|six|seven|eight|nine)$"
)


def note_user_action(browser: Browser, action: str) -> None:
    """Records what the person did, unless it repeats the last entry or the list is full."""
    actions = browser.screen.control.user_actions
    if len(actions) < _MAX_USER_ACTIONS and actions[-1:] != [action]:
        actions.append(action)


def _phrase_for(browser: Browser, control: Control | None) -> str:
    """Returns a masked phrase for a control, such as `the button "Save"`."""
    if not control or control.description.tag in ("html", "body"):
        return "the page"
    name = browser.persons_text.mask(browser.secrets.mask(control.description.name))
    label = quoted(name, 80) if name else ""
    return f"the {inline(control.description.tag, 40)} {label}".strip()


async def note_typing(browser: Browser, tab: Tab, text: str) -> None:
    """Remembers typed text so that it can be masked, and records the field that it went into."""
    browser.persons_text.type(text, tab.url)
    if not "".join(browser.screen.control.user_actions[-1:]).startswith(_TYPED_PREFIX):
        field = _phrase_for(browser, await controls.find(tab, "focus"))
        note_user_action(browser, f"{_TYPED_PREFIX} {field}")


def note_reply(browser: Browser, text: str) -> None:
    """Remembers a whole text that was typed into a dialog or a picker, so that it is masked."""
    browser.persons_text.end_run()
    browser.persons_text.type(text, browser.current_url())
    browser.persons_text.end_run()


def note_click(browser: Browser, tab: Tab, control: Control | None) -> None:
    """Records a click. On a keypad a click is typing, so the name of its key is left out."""
    if key := _KEY_NAME.search(control.description.name if control else ""):
        browser.persons_text.type(key[0] if len(key[0]) == 1 else "", tab.url)
        note_user_action(browser, "clicked a control that may be a keypad's")
    else:
        browser.persons_text.end_run()
        note_user_action(browser, f"clicked {_phrase_for(browser, control)}")
