"""Puts text in fields, and reads it back."""

from typing import Protocol

from browserd.v1.act_pb2 import TextEntry

from ...errors import BadRequest, InputRejected, ReadOnly
from ...errors.targets import NothingFocused
from ...page.reporting.secrets import may_be_common
from ...page.values import Entry, TextVerdict
from .. import keys
from ..aiming import ANY_PART, aim_and_arm
from ..handlers import handles
from ..keyboard import BACKSPACE, move_to_end, select_all, strike
from ..pointer import click_on
from ..sliders import set_rating, set_slider
from ..step import Outcome, StepContext, Subject, after_input
from .choices import pick, require

# Beyond this, a text that a field refuses is not tried again key by key.
_LONGEST_RETYPED = 100
_MOST_LINES_SENT = 10
# A space or a line break in the text would press one of these.
_PRESSED_BY_KEYS = frozenset({"a", "button", "tab", "menuitem", "option", "treeitem"})
_NOTES: dict[TextVerdict | None, str] = {
    "reformatted": ", as the page reformatted it",
    "taken": ", and the page moved the text out of the field",
    "relayed": ", and the page passed the text on without showing it",
    None: ", and the page moved on before it could be read back",
}


class EntryGuard(Protocol):
    """For text that must reach its own field or none. Its methods raise if it would not."""

    # Keys go wherever the focus is when they arrive, so no check of them is watertight.
    allows_keys: bool

    async def insert(self, step: StepContext, text: str) -> None: ...

    async def before_key(self, index: int) -> None: ...


@handles("fill")
async def fill(step: StepContext, asked: TextEntry, guard: EntryGuard | None = None) -> Outcome:
    subject = await step.take(asked.target)
    if not guard and subject.field.takes == "steps":
        return await set_slider(step, subject, asked.text)
    if not guard and subject.field.is_rating:
        return await set_rating(step, subject, asked.text)
    await require(subject, "fill", "text", "picked")
    if subject.field.takes == "picked" and not guard:
        return await pick(step, subject, asked.text)
    entry = _Entry(step, Outcome("filled", subject), subject, asked, replace=True, guard=guard)
    await entry.begin()
    await entry.insert()
    if await entry.is_rejected() and entry.may_retype():
        await entry.retype()
    elif entry.field.is_code and entry.verdict == "rejected":
        await entry.insert(paste=False)
    return entry.outcome


@handles("type")
async def type_text(
    step: StepContext, asked: TextEntry, guard: EntryGuard | None = None
) -> Outcome:
    try:
        subject = await step.take(asked.target)
    except NothingFocused:
        return await _type_on_page(step, asked, None)
    at_caret = asked.target.HasField("focus")
    if (
        at_caret
        and subject.field.takes == "nothing"
        and subject.element.kind not in _PRESSED_BY_KEYS
    ):
        return await _type_on_page(step, asked, subject)
    await require(subject, "type", "text")
    entry = _Entry(step, Outcome("typed into", subject), subject, asked, replace=False, guard=guard)
    await entry.begin()
    if at_caret:
        entry.outcome.manner = "caret"
    elif entry.field.needs_keys and not entry.field.empty:
        await move_to_end(step.input)
    await entry.keys()
    return entry.outcome


async def _remember(step: StepContext, secret: str) -> None:
    """A word that the page has before it is typed is an ordinary one there."""
    is_common = secret.lower() == "password"
    if may_be_common(secret) and not (is_common or step.secrets.knows(secret)):
        is_common = await step.tab.main.page.shows(secret, False)
    step.secrets.add(secret, is_common)


async def _type_on_page(step: StepContext, asked: TextEntry, subject: Subject | None) -> Outcome:
    """For a canvas or a game, which listens for keys itself, and has nothing to read back."""
    if "\t" in asked.text:
        raise BadRequest(problem="with no field in focus, a tab would move it; use `press Tab`")
    if asked.secret:
        await _remember(step, asked.text)
    outcome = Outcome("sent the keys to" if subject else "sent the keys to the page", subject)
    outcome.notes, outcome.blind, outcome.manner = [", with no field in focus"], True, "caret"
    await step.arm()
    step.expect(outcome)
    for character in asked.text.replace("\r\n", "\n"):
        await strike(step.input, keys.Chord((), keys.for_character(character)))
    return outcome


class _Entry:
    field: Entry

    def __init__(
        self,
        step: StepContext,
        outcome: Outcome,
        subject: Subject,
        asked: TextEntry,
        replace: bool,
        guard: EntryGuard | None,
    ) -> None:
        self.outcome = outcome
        self._guard = guard
        self._step = step
        self._subject = subject
        self._secret = asked.secret
        self._text = asked.text.replace("\r\n", "\n")
        self._replace = replace
        self._in_focus = asked.target.HasField("focus")
        self._unsent = len(self._text) or 1
        self._spread = False
        # What the page is expected to hold.
        self._expected = self._text
        self.verdict: TextVerdict | None = None

    async def begin(self) -> None:
        step, subject = self._step, self._subject
        if subject.field.readonly:
            advice = "Use select." if subject.field.has_list else "Clicking it may open a picker."
            raise ReadOnly(element=subject.text, advice=advice)
        if self._in_focus:
            await step.arm()
        elif subject.field.focused:
            # A second click might close the field's list, or select a word.
            await aim_and_arm(step, subject, ANY_PART)
        else:
            await click_on(step, subject)
        told = "" if self._secret or self._guard else self._text
        self.field = await subject.page.begin_entry(
            subject.number,
            "instead" if self._replace else "caret" if self._in_focus else "end",
            self._secret,
            told,
        )
        if self._secret or self.field.secret:
            await _remember(step, self._text)
        self.outcome.verify = self._verify
        step.expect(self.outcome)

    async def insert(self, paste: bool = True) -> None:
        input, page = self._step.input, self._subject.page
        if self.field.needs_keys:
            # Editors learn of the click's caret from an event that comes a little later.
            await page.next_frame()
            await select_all(input)
        self._unsent = 0
        if not self._text:
            await strike(input, BACKSPACE)
        elif self._guard:
            await self._guard.insert(self._step, self._text)
        elif paste and self.field.is_code:
            await input.in_page(page.paste(self._text))
            await page.next_frame()
        elif self._is_long() and await input.in_page(page.prefill(self._text[:-1])):
            await input.text(self._text[-1])
        else:
            await input.text(self._text)

    def _is_long(self) -> bool:
        """A text that the field's own limit would cut is left for the browser to cut."""
        fits = not 0 <= self.field.room < len(self._text.encode("utf-16-le")) // 2
        return fits and not self.field.needs_keys and self._text.count("\n") > _MOST_LINES_SENT

    async def is_rejected(self) -> bool:
        """A page is given a frame to draw the text somewhere else, as a tag box does."""
        if await self._read_back() == "rejected":
            await self._subject.page.next_frame()
            await self._read_back()
        return self.verdict == "rejected"

    def may_retype(self) -> bool:
        """Masks and code boxes act on keys. Enter and Tab would do more than enter text."""
        plain = self._text.isprintable() and 0 < len(self._text) <= _LONGEST_RETYPED
        allowed = not self._guard or self._guard.allows_keys
        return plain and allowed and not self._subject.field.multiline

    async def retype(self) -> None:
        # In an empty tag box, Backspace would take the last tag away.
        if await self._subject.page.select_entered():
            await strike(self._step.input, BACKSPACE)
        await self.keys()

    async def keys(self) -> None:
        step, page = self._step, self._subject.page
        boxed = 0 < self.field.room < len(self._text)
        self._unsent = len(self._text)
        if not self._subject.field.multiline:
            self._expected = self._text.partition("\n")[0]
        for index, character in enumerate(self._text):
            if index == len(self._expected):
                await self._read_back()
            if self._guard:
                await self._guard.before_key(index)
            self._unsent -= 1
            # The Tab key would take the focus, and the rest of the text, to another control.
            if character == "\t":
                await step.input.text(character)
            else:
                await strike(step.input, keys.Chord((), keys.for_character(character)))
            if self._unsent and step.tab.navigation:
                return
            if boxed:
                await page.next_frame()
        if self._expected == self._text:
            await self._read_back()

    async def _read_back(self) -> TextVerdict:
        found = await self._subject.page.read_back(self._expected, self._replace)
        self._subject.update(found.field)
        self.verdict, self._spread = found.verdict, found.fields > 1
        return found.verdict

    async def _verify(self) -> None:
        # A page may undo input later. After Enter, or the last box of a code, it may clear it.
        with after_input():
            if self._expected == self._text and not self._spread and not self._unsent:
                await self._read_back()
        with after_input():
            self._unsent += await self._subject.page.end_entry()
        if self._unsent:
            advice = f"The page moved on with {self._unsent} characters still to send."
            raise InputRejected(element=self._subject.text, advice=advice)
        if self.verdict == "rejected":
            advice = "Check the format it asks for."
            if 0 <= self.field.room < len(self._text):
                advice = f"It takes {self.field.room} characters at most."
            raise InputRejected(element=self._subject.text, advice=advice)
        note = " and the fields after it" if self._spread else _NOTES.get(self.verdict, "")
        self.outcome.notes.insert(0, note)
        if self._spread or self.verdict == "reformatted":
            self.outcome.manner = self.outcome.manner or "keys"
