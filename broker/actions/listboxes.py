"""`select` on an ARIA combobox or listbox: opens it, filters or scrolls, and clicks an option."""

from typing import NoReturn

from browserd.v1.act_pb2 import Target

from ..errors import InputRejected, NoSuchOption, OneOnly, OptionDisabled
from ..errors.targets import AmbiguousTarget, NoOptions
from ..page.reporting.grammar import inline, quoted
from ..page.values import Listed, Option
from . import keys
from .keyboard import BACKSPACE, SELECT_ALL, strike
from .pointer import click_on
from .settle import settle
from .step import Outcome, StepContext, Subject

_OPEN = keys.parse("ArrowDown")
_CLOSE = keys.parse("Escape")


class _Picker:
    def __init__(self, step: StepContext, subject: Subject) -> None:
        self._step = step
        self._subject = subject
        self._page = subject.page
        self.is_always_open = subject.element.kind == "listbox"
        # What was done to reach the next option, for the trace.
        self._moves: list[str] = []
        self._has_looked = False
        self._seen: dict[str, None] = {}

    async def look(self, label: str = "", after_input: bool = False) -> Listed:
        if after_input:
            await settle(self._step)
        found = await self._page.listed(self._subject.number, label, not self._has_looked)
        self._has_looked = True
        self._seen.update(dict.fromkeys(found.labels))
        return found

    async def _open(self, label: str) -> Listed:
        if (found := await self.look(label)).is_open:
            return found
        await click_on(self._step, self._subject)
        self._moves.append("click")
        if not (found := await self.look(label, after_input=True)).is_open:
            await strike(self._step.input, _OPEN)
            self._moves.append("arrow")
            found = await self.look(label, after_input=True)
        return found

    async def _filter(self, field: int, text: str) -> Listed:
        step = self._step
        await step.arm()
        await self._page.begin_entry(field, "instead", False, "")
        await strike(step.input, SELECT_ALL)
        if not text:
            await strike(step.input, BACKSPACE)
        for character in text:
            await strike(step.input, keys.Chord((), keys.for_character(character)))
        await self._page.end_entry()
        return await self.look(text, after_input=True)

    async def _scroll_to(self, label: str) -> Listed:
        async def scroll(to_top: bool) -> bool:
            return await self._page.scroll_list(self._subject.number, to_top)

        await scroll(to_top=True)
        while not (found := await self.look(label)).matches:
            # A list may load more once its end is in view.
            if not await scroll(to_top=False):
                found = await self.look(label, after_input=True)
                if found.matches or not await scroll(to_top=False):
                    break
        self._moves.append("scroll")
        return found

    async def find(self, label: str) -> tuple[Option, Listed]:
        found = before = await self._open(label)
        if not found.matches and found.filter:
            found = await self._filter(found.filter, " ".join(label.split()))
            self._moves.append("filter")
        if not found.matches and found.is_open:
            found = await self._scroll_to(label)
        if len(found.matches) != 1 or found.matches[0].disabled:
            if "filter" in self._moves:
                await self._filter(before.filter, before.filter_text)
            await self.close()
            self._refuse(label, found)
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
        await click_on(self._step, subject)

    async def close(self) -> None:
        if not self.is_always_open and (await self.look()).is_open:
            await strike(self._step.input, _CLOSE)


async def pick_options(step: StepContext, subject: Subject, labels: list[str]) -> Outcome:
    picker = _Picker(step, subject)
    before = await picker.look()
    if len(labels) > 1 and picker.is_always_open and not before.multiple:
        raise OneOnly(element=subject.text, thing="option")
    outcome, names = Outcome("selected", subject, manner="list"), []
    for label in labels:
        option, found = await picker.find(label)
        names.append(option.name)
        outcome.did = f"selected {', '.join(quoted(name, 80) for name in names)} in"
        # Where only one can be chosen, `selected` may just mean that the arrow keys are on it.
        if not (option.selected and (found.multiple or picker.is_always_open)):
            step.expect(outcome)
            await picker.click(option)
            await settle(step)
    if found.multiple:
        for other in (await picker.look()).selected:
            if other.name not in names:
                await picker.click(other)
                await settle(step)
    is_marked = {*names} == {one.name for one in (await picker.look()).selected}
    if found.multiple or len(labels) > 1:
        await picker.close()

    async def verify() -> None:
        now = await picker.look()
        subject.update(await subject.page.mention(subject.number))
        # What was typed to filter the list is no sign of a choice while the list stays open.
        is_shown = not now.is_open and all(name.lower() in now.shown.lower() for name in names)
        if is_shown or is_marked or step.document != step.tab.documents:
            return
        if now.is_open or len(names) > 1 or now.shown == before.shown:
            advice = "The option was clicked, but does not show as chosen."
            raise InputRejected(element=subject.text, advice=advice)
        outcome.notes.append(", which shows it in other words")

    outcome.verify = verify
    return outcome
