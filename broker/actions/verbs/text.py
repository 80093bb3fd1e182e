"""Puts text in fields, and reads it back."""

from typing import Literal, Protocol

from browserd.v1.act_pb2 import TEXT_FORMAT_MARKDOWN, TextEntry

from ...errors import BadRequest, InputRejected, ReadOnly
from ...errors.targets import NothingFocused
from ...page.reporting.secrets import may_be_common
from ...page.values import Entry, TextVerdict
from .. import keys
from ..aiming import ANY_PART, aim_and_arm
from ..handlers import handles
from ..keyboard import BACKSPACE, move_to_end, press_chord, select_all
from ..pointer import click_on
from ..sliders import set_rating, set_slider
from ..step import Outcome, StepContext, Subject, after_input
from .choices import pick, require

# Beyond this, a text that a field refuses is not tried again key by key.
_MAX_RETYPED_CHARACTERS = 100
_MAX_LINES_SENT = 10
# If one of these kinds of element has the focus, a typed space or line break would activate it.
_PRESSED_BY_KEYS = frozenset({"a", "button", "tab", "menuitem", "option", "treeitem"})
_NOTES: dict[TextVerdict | None, str] = {
    "reformatted": ", as the page reformatted it",
    "taken": ", and the page moved the text out of the field",
    "relayed": ", and the page passed the text on without showing it",
    None: ", and the page moved on before it could be read back",
}


class EntryGuard(Protocol):
    """Keeps text from reaching any field but its own. Its methods raise if the text would stray."""

    # Keys go wherever the focus is when they arrive, so no check of them is watertight.
    allows_keys: bool

    async def insert(self, step: StepContext, text: str) -> None:
        """Enters the whole text in the guarded field."""

    async def before_key(self, index: int) -> None:
        """Checks that the key for the character at `index` would reach the guarded field."""


@handles("fill")
async def fill(step: StepContext, asked: TextEntry, guard: EntryGuard | None = None) -> Outcome:
    """Replaces a field's text, or sets a slider, a rating or a native picker.

    If the field rejects the text, it is typed key by key where that is safe, or inserted without a
    paste in a code editor. With a `guard`, the value is only ever entered as text.
    """
    subject = await step.take_field(asked.target)
    if asked.format:
        return await _fill_formatted(step, subject, asked)
    if not guard and subject.field.takes == "steps":
        return await set_slider(step, subject, asked.text)
    if not guard and subject.field.is_rating:
        return await set_rating(step, subject, asked.text)
    await require(subject, "fill", "text", "picked")
    if subject.field.takes == "picked" and not guard:
        return await pick(step, subject, asked.text)
    entry = _Entry(step, Outcome("filled", subject), subject, asked, replace=True, guard=guard)
    await entry.begin()
    if entry.field.heeds_only_keys and entry.may_retype():
        entry.outcome.manner = "keys"
        await entry.keys()
        return entry.outcome
    await entry.insert()
    if await entry.is_rejected() and entry.may_retype():
        await entry.retype()
    elif entry.field.is_code and entry.verdict == "rejected":
        await entry.insert(paste=False)
    return entry.outcome


async def _fill_formatted(step: StepContext, subject: Subject, asked: TextEntry) -> Outcome:
    """Replaces a rich editor's content with Markdown, which is pasted as formatted text."""
    if asked.format != TEXT_FORMAT_MARKDOWN:
        raise BadRequest(problem="this broker does not know that format")
    # Its libraries are slow to import, and few sessions need them.
    from .. import rich_text

    rich_text.require_rich_editor(subject, asked)
    entry = _Entry(step, Outcome("filled", subject), subject, asked, replace=True, guard=None)
    await entry.begin()
    await rich_text.RichEntry(step, subject, entry.outcome).insert(asked.text)
    return entry.outcome


@handles("type")
async def type_text(
    step: StepContext, asked: TextEntry, guard: EntryGuard | None = None
) -> Outcome:
    """Types key by key at the end of a field, or at the caret if the target is the focus."""
    if asked.format:
        raise BadRequest(problem="only fill takes a format")
    try:
        subject = await step.take_field(asked.target)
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


async def _register_secret(step: StepContext, secret: str) -> None:
    """Adds a secret to those that are masked.

    A word that the page shows before it is typed is marked as common. It is then masked only in
    some places, since masking it everywhere would reveal it.
    """
    is_common = secret.lower() == "password"
    if may_be_common(secret) and not (is_common or step.secrets.knows(secret)):
        is_common = await step.tab.main.page.shows(secret, False)
    step.secrets.add(secret, is_common)


async def _type_on_page(step: StepContext, asked: TextEntry, subject: Subject | None) -> Outcome:
    """Sends keys with no field in focus, as for a canvas or a game. Nothing can be read back."""
    if "\t" in asked.text:
        raise BadRequest(problem="with no field in focus, a tab would move it; use `press Tab`")
    if asked.secret:
        await _register_secret(step, asked.text)
    outcome = Outcome("sent the keys to" if subject else "sent the keys to the page", subject)
    outcome.notes, outcome.needs_visible_effect, outcome.manner = (
        [", with no field in focus"],
        True,
        "caret",
    )
    await step.arm()
    step.expect(outcome)
    for character in asked.text.replace("\r\n", "\n"):
        await press_chord(step.input, keys.Chord((), keys.for_character(character)))
    return outcome


class _Entry:
    """The entry of one text into one field, with the check that the field kept it."""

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
        self._unsent_characters = len(self._text) or 1
        self._spans_several_fields = False
        # What the page is expected to hold.
        self._expected = self._text
        self.verdict: TextVerdict | None = None

    async def begin(self) -> None:
        """Focuses the field, and has the page place the caret or select the text to replace."""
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
        text_for_page = "" if self._secret or self._guard else self._text
        position: Literal["caret", "end"] = "caret" if self._in_focus else "end"
        self.field = await subject.page.begin_entry(
            subject.number,
            "instead" if self._replace else position,
            self._secret,
            text_for_page,
        )
        if self._secret or self.field.secret:
            await _register_secret(step, self._text)
        self.outcome.verify = self._verify
        step.expect(self.outcome)

    async def insert(self, paste: bool = True) -> None:
        """Enters the whole text at once, by paste in a code editor, and otherwise by insertion."""
        input, page = self._step.input, self._subject.page
        if self.field.needs_keys:
            # Editors learn of the click's caret from an event that comes a little later.
            await page.next_frame()
            await select_all(input)
        self._unsent_characters = 0
        if not self._text:
            await press_chord(input, BACKSPACE)
        elif self._guard:
            await self._guard.insert(self._step, self._text)
        elif paste and self.field.is_code:
            await input.in_page(page.paste(self._text))
            await page.next_frame()
        elif self._should_prefill() and await input.in_page(page.prefill(self._text[:-1])):
            await input.text(self._text[-1])
        else:
            await input.text(self._text)

    def _should_prefill(self) -> bool:
        """Returns whether the text has so many lines that a script should enter most of it.

        A text that the field's own limit would cut is left for the browser to cut.
        """
        # `room` is the field's maxlength in UTF-16 units, and is negative if there is none.
        fits = not 0 <= self.field.room < len(self._text.encode("utf-16-le")) // 2
        return fits and not self.field.needs_keys and self._text.count("\n") > _MAX_LINES_SENT

    async def is_rejected(self) -> bool:
        """Returns whether the field refused the text.

        A page is given a frame to draw the text somewhere else, as a tag box does.
        """
        if await self._read_back() == "rejected":
            await self._subject.page.next_frame()
            await self._read_back()
        return self.verdict == "rejected"

    def may_retype(self) -> bool:
        """Returns whether the text may be tried again key by key.

        Input masks and the boxes of a one-time code need keys. A text with Enter or Tab is ruled
        out, since those would do more than enter text.
        """
        plain = self._text.isprintable() and 0 < len(self._text) <= _MAX_RETYPED_CHARACTERS
        allowed = not self._guard or self._guard.allows_keys
        return plain and allowed and not self._subject.field.multiline

    async def retype(self) -> None:
        """Clears what was entered, and types the text key by key."""
        # In an empty tag box, Backspace would take the last tag away.
        if await self._subject.page.select_entered():
            await press_chord(self._step.input, BACKSPACE)
        await self.keys()

    async def keys(self) -> None:
        """Types the text key by key, and stops early if the page begins to navigate."""
        step, page = self._step, self._subject.page
        # Text longer than the field's maxlength may go on in further boxes, as a one-time code
        # does.
        spans_boxes = 0 < self.field.room < len(self._text)
        self._unsent_characters = len(self._text)
        if not self._subject.field.multiline:
            self._expected = self._text.partition("\n")[0]
        for index, character in enumerate(self._text):
            # This is the first Enter in a single-line field, which may submit and clear it.
            if index == len(self._expected):
                await self._read_back()
            if self._guard:
                await self._guard.before_key(index)
            self._unsent_characters -= 1
            # The Tab key would take the focus, and the rest of the text, to another control.
            if character == "\t":
                await step.input.text(character)
            else:
                await press_chord(step.input, keys.Chord((), keys.for_character(character)))
            if self._unsent_characters and step.tab.navigation.is_pending:
                return
            if spans_boxes:
                await page.next_frame()
        if self._expected == self._text:
            await self._read_back()

    async def _read_back(self) -> TextVerdict:
        """Compares the field with the expected text, and stores and returns the verdict."""
        found = await self._subject.page.read_back(self._expected, self._replace)
        self._subject.update(found.field)
        self.verdict, self._spans_several_fields = found.verdict, found.fields > 1
        return found.verdict

    async def _verify(self) -> None:
        """Raises InputRejected if the text was not all sent or kept, and otherwise adds a note."""
        # The field is read again, since a page may undo input later. That is skipped after Enter or
        # a code in several boxes, when the page may rightly have cleared it.
        with after_input():
            if (
                self._expected == self._text
                and not self._spans_several_fields
                and not self._unsent_characters
            ):
                await self._read_back()
        with after_input():
            self._unsent_characters += await self._subject.page.end_entry()
        if self._unsent_characters:
            advice = f"The page moved on with {self._unsent_characters} characters still to send."
            raise InputRejected(element=self._subject.text, advice=advice)
        if self.verdict == "rejected":
            advice = "Check the format it asks for."
            if 0 <= self.field.room < len(self._text):
                advice = f"It takes {self.field.room} characters at most."
            raise InputRejected(element=self._subject.text, advice=advice)
        note = (
            " and the fields after it"
            if self._spans_several_fields
            else _NOTES.get(self.verdict, "")
        )
        self.outcome.notes.insert(0, note)
        if self._spans_several_fields or self.verdict == "reformatted":
            self.outcome.manner = self.outcome.manner or "keys"
