"""`select` on a dropdown or a listbox: opens it, filters or scrolls, and clicks an option."""

import contextlib
import re
from typing import NoReturn

from browserd.v1.act_pb2 import Target

from ..errors import InputRejected, NoSuchOption, OneOnly, OptionDisabled, StaleNumber, WrongVerb
from ..errors.targets import AmbiguousTarget, NoOptions, NotExpanded
from ..page.reporting.folding import fold
from ..page.reporting.grammar import inline, quoted
from ..page.values import Listed, Option
from . import keys
from .expanding import set_expanded
from .keyboard import BACKSPACE, press_chord
from .pointer import click_on
from .settle import settle
from .step import Outcome, StepContext, Subject

_OPEN_KEY = keys.parse("ArrowDown")
_CLOSE_KEY = keys.parse("Escape")
_MAX_BRANCHES = 50
_MAX_DESELECTED = 200
_GONE_NOTE = ", which is no longer shown"


def _has_words(text: str, words: str) -> bool:
    """Returns whether the words are in the text, and are not just a part of longer ones."""
    return bool(re.search(rf"(?<!\w){re.escape(fold(words))}(?!\w)", fold(text)))


class _Picker:
    """Operates one custom dropdown or listbox during a `select` step."""

    def __init__(self, step: StepContext, subject: Subject) -> None:
        self._step = step
        self._subject = subject
        self._page = subject.page
        self.is_always_open = subject.element.kind in ("listbox", "pane")
        # The names of the options that have been found so far.
        self.chosen: list[str] = []
        # What was done to reach the next option, for the trace.
        self._moves: list[str] = []
        self._has_read = False
        self._seen_labels: dict[str, None] = {}

    @property
    def quoted_choices(self) -> str:
        return ", ".join(quoted(name, 48) for name in self.chosen)

    @property
    def did(self) -> str:
        """The start of the outcome's line, which names the options chosen so far."""
        return f"selected {self.quoted_choices} in"

    async def read_list(self, label: str = "", after_input: bool = False) -> Listed:
        """Returns the list's state, and the options that match `label`.

        With `after_input`, it first waits for the page to settle.
        """
        if after_input:
            await settle(self._step)
        is_first, self._has_read = not self._has_read, True
        found = await self._page.listed(self._subject.number, label, self.chosen, is_first)
        self._seen_labels.update(dict.fromkeys(found.labels))
        return found

    async def _open(self, label: str = "") -> Listed:
        """Opens the shut list, by a click or else the down arrow, and returns its state."""
        await click_on(self._step, self._subject)
        self._moves.append("click")
        found = await self.read_list(label, after_input=True)
        # Only a list with ARIA roles (`is_declared`) can be expected to respond to keys.
        if not found.is_open and found.is_declared:
            await press_chord(self._step.input, _OPEN_KEY)
            self._moves.append("arrow")
            found = await self.read_list(label, after_input=True)
        return found

    async def _filter(self, field: int, text: str) -> Listed:
        """Replaces the text in the list's search field, and returns the list's new state."""
        step = self._step
        await step.arm()
        # This selects the field's text. In an empty field, the keys for that and for deleting would
        # take the chips away.
        entry = await self._page.begin_entry(field, "instead", False, "")
        if not (text or entry.empty):
            await press_chord(step.input, BACKSPACE)
        for character in text:
            await press_chord(step.input, keys.Chord((), keys.for_character(character)))
        await self._page.end_entry()
        return await self.read_list(text, after_input=True)

    async def _scroll(self, to_top: bool = False) -> bool:
        """Scrolls the list onwards or to its top, and returns whether it moved."""
        await self._step.arm()
        return await self._page.scroll_list(self._subject.number, to_top)

    async def _search(self, label: str) -> Listed:
        """Goes through the whole list from its top, and opens each shut node of a tree."""
        opened: set[int] = set()
        has_moved = await self._scroll(to_top=True)
        while not (found := await self.read_list(label, after_input=True)).matches:
            branches = [branch for branch in found.branches if branch.number not in opened]
            if branches and len(opened) < _MAX_BRANCHES:
                opened.add(branches[0].number)
                await self._expand(branches[0])
            elif await self._scroll():
                has_moved = True
            else:
                break
        if has_moved or opened:
            self._moves.append("scroll")
        return found

    async def _expand(self, branch: Option) -> None:
        """Expands a node of a tree if it can, and leaves that out of the trace.

        Some trees mark their leaves as collapsed too, and a click on one would choose it.
        """
        step, traced = self._step, len(self._step.identities)
        node = await step.take(Target(number=branch.number))
        with contextlib.suppress(NotExpanded, WrongVerb):
            await set_expanded(step, node, should_open=True, may_click_it=False)
        del step.identities[traced:]

    async def find(self, label: str, now: Listed) -> tuple[Option, Listed]:
        """Returns the one enabled option with this label, and the list's state.

        `now` is what `read_list` has just given for the label. This opens, filters and scrolls the
        list as needed, and closes it before raising.
        """
        found = before = now if now.is_open else await self._open(label)
        if not found.matches and found.filter:
            found = await self._filter(found.filter, " ".join(label.split()))
            self._moves.append("filter")
        if not found.matches and found.is_open:
            found = await self._search(label)
        if len(found.matches) != 1 or found.matches[0].disabled:
            if "filter" in self._moves:
                await self._filter(before.filter, before.filter_text)
            await self.close()
            self._raise_no_usable_match(label, found)
        self.chosen.append(found.matches[0].name)
        return found.matches[0], found

    def _raise_no_usable_match(self, label: str, found: Listed) -> NoReturn:
        """Raises the error for a label that matches several options, a disabled one, or none."""
        element, label = self._subject.text, inline(self._step.secrets.mask(label))
        if len(found.matches) > 1:
            rows = "\n".join(
                f"[{match.number}] {inline(match.name)}" for match in found.matches[:10]
            )
            raise AmbiguousTarget(name=quoted(label), count=len(found.matches), rows=rows)
        if found.matches:
            raise OptionDisabled(element=element, label=label)
        if not self._seen_labels:
            raise NoOptions(element=element, label=label)
        likeliest_first = sorted(
            self._seen_labels, key=lambda name: fold(label)[:3] not in fold(name)
        )
        options = inline(self._step.secrets.mask("|".join(likeliest_first)), 240)
        raise NoSuchOption(element=element, label=label, options=options)

    async def click(self, option: Option) -> None:
        """Clicks an option, notes for the trace how it was reached, and lets the page settle."""
        subject = await self._step.take(Target(number=option.number))
        self._step.identities[-1]["moves"], self._moves = self._moves, []
        subject.matched = option.name
        await click_on(self._step, subject)
        await settle(self._step)

    async def choose_again_if_cleared(self, label: str) -> None:
        """Clicks an option again if it had been chosen after all, so that the click cleared it."""
        found = await self.read_list(label)
        if not (found.is_open or found.chip):
            found = await self._open(label)
        if len(found.matches) == 1 and not (found.matches[0].selected or found.chip):
            await self.click(found.matches[0])

    async def deselect_others(self) -> bool:
        """Leaves only the chosen options selected, and says whether that could be done."""
        tried: set[str] = set()
        while len(tried) < _MAX_DESELECTED:
            found = await self.read_list()
            if not (found.other_chips or found.is_open):
                found = await self._open()
            # An option is tried first, since a chip's button may be hidden while the list is open.
            remaining = [*found.others, *found.other_chips]
            if not (
                other := next((option for option in remaining if option.name not in tried), None)
            ):
                return not remaining
            tried.add(other.name)
            await self.click(other)
        return False

    async def close(self) -> None:
        """Closes the list, if it is open and can be closed."""
        if self.is_always_open or not (found := await self.read_list()).is_open:
            return
        # A list without ARIA roles may ignore Escape, which could then close a dialog around it.
        if found.is_declared:
            await press_chord(self._step.input, _CLOSE_KEY)
        else:
            await click_on(self._step, self._subject)


async def pick_options(step: StepContext, subject: Subject, labels: list[str]) -> Outcome:
    """Selects exactly these options in a custom list. The outcome checks that they show."""
    picker = _Picker(step, subject)
    before = await picker.read_list(labels[0])
    if len(labels) > 1 and picker.is_always_open and not before.multiple:
        raise OneOnly(element=subject.text, thing="option")
    outcome, multiple, must_close = Outcome("selected", subject, manner="list"), False, False
    for index, label in enumerate(labels):
        now = await picker.read_list(label) if index else before
        # A chip is the tag by which a multi-select shows an option that is already chosen.
        if now.chip:
            picker.chosen.append(now.chip)
            multiple = True
            continue
        option, found = await picker.find(label, now)
        multiple |= found.multiple
        outcome.did = picker.did
        # Under a dropdown, `selected` may only mean that the option is highlighted.
        is_chosen = (
            not found.may_be_highlight if multiple else _has_words(before.shown, option.name)
        )
        if option.selected and (is_chosen or picker.is_always_open):
            must_close = True
            continue
        step.expect(outcome)
        await picker.click(option)
        if option.selected and multiple:
            await picker.choose_again_if_cleared(label)
    outcome.did = picker.did
    try:
        after = await picker.read_list()
    except StaleNumber:
        successor = await subject.page.mention_dropdown(picker.chosen[-1])
        subject.update(successor)
        if not successor:
            outcome.notes.append(_GONE_NOTE)
        return outcome
    if picker.is_always_open and not after.is_open:
        outcome.notes.append(_GONE_NOTE)
        return outcome
    is_marked = after.is_marked
    # If another option stays selected too, the list is a multi-select, whatever it declares.
    multiple |= after.multiple or (is_marked and bool(after.others))
    are_others_cleared = await picker.deselect_others() if multiple else True
    if after.is_moved_to_box and not is_marked:
        # These chips have no buttons, so earlier ones cannot be taken away.
        is_marked = must_close = True
        are_others_cleared = not before.shown or before.shown not in after.shown
    if multiple or must_close or len(labels) > 1:
        await picker.close()

    async def verify() -> None:
        """Raises InputRejected if the choice visibly failed, and adds a note if that is unclear."""
        now = await picker.read_list()
        subject.update(await subject.page.mention_dropdown(picker.chosen[-1]))
        if step.document != step.tab.navigation.documents:
            return
        if not are_others_cleared:
            advice = "The option was chosen, but others stay selected and could not be cleared."
            raise InputRejected(element=subject.text, advice=advice)
        # What was typed to filter the list is no sign of a choice while the list stays open.
        if is_marked or (now.shows_chosen and not now.is_open):
            return
        # A list without roles has no way to declare its choice.
        if picker.is_always_open and not now.is_declared:
            outcome.did = f"clicked {picker.quoted_choices} in"
            outcome.needs_visible_effect = True
            return
        if now.is_open or len(labels) > 1 or (now.shown == before.shown and now.is_declared):
            advice = "The option was clicked, but does not show as chosen."
            raise InputRejected(element=subject.text, advice=advice)
        if now.shown == before.shown:
            outcome.notes, outcome.needs_visible_effect = [", which does not show it"], True
        else:
            outcome.notes.append(", which shows it in other words")

    outcome.verify = verify
    return outcome
