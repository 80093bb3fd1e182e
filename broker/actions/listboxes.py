"""`select` on a dropdown or a listbox: opens it, filters or scrolls, and clicks an option."""

from typing import NoReturn

from browserd.v1.act_pb2 import Target

from ..errors import InputRejected, NoSuchOption, OneOnly, OptionDisabled, StaleNumber
from ..errors.targets import AmbiguousTarget, NoOptions
from ..page.reporting.grammar import inline, quoted
from ..page.values import Listed, Option
from . import keys
from .expanding import set_expanded
from .keyboard import BACKSPACE, select_all, strike
from .pointer import click_on
from .settle import settle
from .step import Outcome, StepContext, Subject

_OPEN = keys.parse("ArrowDown")
_CLOSE = keys.parse("Escape")
_MAX_BRANCHES = 50
_MAX_DESELECTED = 200


class _Picker:
    def __init__(self, step: StepContext, subject: Subject) -> None:
        self._step = step
        self._subject = subject
        self._page = subject.page
        self.is_always_open = subject.element.kind == "listbox"
        # The names of the options that have been found so far.
        self.chosen: list[str] = []
        # What was done to reach the next option, for the trace.
        self._moves: list[str] = []
        self._has_looked = False
        self._seen: dict[str, None] = {}

    @property
    def did(self) -> str:
        return f"selected {', '.join(quoted(name, 48) for name in self.chosen)} in"

    async def look(self, label: str = "", after_input: bool = False) -> Listed:
        if after_input:
            await settle(self._step)
        is_first, self._has_looked = not self._has_looked, True
        found = await self._page.listed(self._subject.number, label, self.chosen, is_first)
        self._seen.update(dict.fromkeys(found.labels))
        return found

    async def open(self, label: str = "") -> Listed:
        if (found := await self.look(label)).is_open:
            return found
        await click_on(self._step, self._subject)
        self._moves.append("click")
        found = await self.look(label, after_input=True)
        if not found.is_open and found.is_declared:
            await strike(self._step.input, _OPEN)
            self._moves.append("arrow")
            found = await self.look(label, after_input=True)
        return found

    async def _filter(self, field: int, text: str) -> Listed:
        step = self._step
        await step.arm()
        await self._page.begin_entry(field, "instead", False, "")
        await select_all(step.input)
        if not text:
            await strike(step.input, BACKSPACE)
        for character in text:
            await strike(step.input, keys.Chord((), keys.for_character(character)))
        await self._page.end_entry()
        return await self.look(text, after_input=True)

    async def _scroll(self, to_top: bool = False) -> bool:
        await self._step.arm()
        return await self._page.scroll_list(self._subject.number, to_top)

    async def _search(self, label: str) -> Listed:
        """Goes through the whole list from its top, and opens each shut node of a tree."""
        opened: set[int] = set()
        has_moved = await self._scroll(to_top=True)
        while not (found := await self.look(label, after_input=True)).matches:
            branches = [one for one in found.branches if one.number not in opened]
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
        step, traced = self._step, len(self._step.identities)
        await set_expanded(step, await step.take(Target(number=branch.number)), True)
        del step.identities[traced:]

    async def find(self, label: str) -> tuple[Option, Listed]:
        found = before = await self.open(label)
        if not found.matches and found.filter:
            found = await self._filter(found.filter, " ".join(label.split()))
            self._moves.append("filter")
        if not found.matches and found.is_open:
            found = await self._search(label)
        if len(found.matches) != 1 or found.matches[0].disabled:
            if "filter" in self._moves:
                await self._filter(before.filter, before.filter_text)
            await self.close()
            self._refuse(label, found)
        self.chosen.append(found.matches[0].name)
        return found.matches[0], found

    def _refuse(self, label: str, found: Listed) -> NoReturn:
        element, label = self._subject.text, inline(self._step.secrets.mask(label))
        if len(found.matches) > 1:
            rows = "\n".join(f"[{one.number}] {inline(one.name)}" for one in found.matches[:10])
            raise AmbiguousTarget(name=quoted(label), count=len(found.matches), rows=rows)
        if found.matches:
            raise OptionDisabled(element=element, label=label)
        if not self._seen:
            raise NoOptions(element=element, label=label)
        like = sorted(self._seen, key=lambda name: label.lower()[:3] not in name.lower())
        options = inline(self._step.secrets.mask("|".join(like)), 240)
        raise NoSuchOption(element=element, label=label, options=options)

    async def click(self, option: Option) -> None:
        subject = await self._step.take(Target(number=option.number))
        self._step.identities[-1]["moves"], self._moves = self._moves, []
        subject.matched = option.name
        await click_on(self._step, subject)
        await settle(self._step)

    async def deselect_others(self) -> bool:
        """Leaves only the chosen options selected, and says whether that could be done."""
        tried: set[str] = set()
        while len(tried) < _MAX_DESELECTED:
            found = await self.look()
            if not (found.other_chips or found.is_open):
                found = await self.open()
            # An option is tried first, since a chip's button may be hidden while the list is open.
            left = [*found.others, *found.other_chips]
            if not (other := next((one for one in left if one.name not in tried), None)):
                return not left
            tried.add(other.name)
            await self.click(other)
        return False

    async def close(self) -> None:
        if self.is_always_open or not (found := await self.look()).is_open:
            return
        # Where no role promises that Escape shuts the list, it might shut a dialog around it.
        if found.is_declared:
            await strike(self._step.input, _CLOSE)
        else:
            await click_on(self._step, self._subject)


async def pick_options(step: StepContext, subject: Subject, labels: list[str]) -> Outcome:
    picker = _Picker(step, subject)
    before = await picker.look(labels[0])
    if len(labels) > 1 and picker.is_always_open and not before.multiple:
        raise OneOnly(element=subject.text, thing="option")
    outcome, multiple, must_close = Outcome("selected", subject, manner="list"), False, False
    for label in labels:
        if chip := (await picker.look(label)).chip:
            picker.chosen.append(chip)
            multiple = True
            continue
        option, found = await picker.find(label)
        multiple |= found.multiple
        outcome.did = picker.did
        # Where only one can be chosen, `selected` may just mean that the arrow keys are on it.
        is_shown = option.name.casefold() in before.shown.casefold()
        if option.selected and (multiple or picker.is_always_open or is_shown):
            must_close = True
        else:
            step.expect(outcome)
            await picker.click(option)
    outcome.did = picker.did
    try:
        after = await picker.look()
    except StaleNumber:
        outcome.notes.append(", which the page then took away")
        return outcome
    is_marked = after.is_marked
    # A list that keeps another option beside the new one takes several, whatever it declares.
    multiple |= after.multiple or (is_marked and bool(after.others))
    is_whole = await picker.deselect_others() if multiple else True
    if multiple or must_close or len(labels) > 1:
        await picker.close()

    async def verify() -> None:
        now = await picker.look()
        subject.update(await subject.page.mention(subject.number))
        if step.document != step.tab.documents:
            return
        if not is_whole:
            advice = "Other options stay selected, though they were clicked."
            raise InputRejected(element=subject.text, advice=advice)
        # What was typed to filter the list is no sign of a choice while the list stays open.
        if is_marked or (now.shows_chosen and not now.is_open):
            return
        if now.is_open or len(labels) > 1 or (now.shown == before.shown and now.is_declared):
            advice = "The option was clicked, but does not show as chosen."
            raise InputRejected(element=subject.text, advice=advice)
        if now.shown == before.shown:
            outcome.notes, outcome.blind = [", which does not show it"], True
        else:
            outcome.notes.append(", which shows it in other words")

    outcome.verify = verify
    return outcome
