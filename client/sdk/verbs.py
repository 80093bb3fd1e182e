"""The verbs of `act`. A session performs each at once; `step` only describes it."""

import abc
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeAlias, TypeVar

from browserd.v1 import act_pb2 as api
from browserd.v1.snapshot_pb2 import Element

from .errors import misuse

# An element, its number, or "css=SELECTOR".
Target: TypeAlias = Element | int | str
Result = TypeVar("Result")

_DIRECTIONS = {
    "up": api.DIRECTION_UP,
    "down": api.DIRECTION_DOWN,
    "left": api.DIRECTION_LEFT,
    "right": api.DIRECTION_RIGHT,
}


# No repr, since it may hold a secret.
@dataclass(frozen=True, repr=False)
class Step:
    """Something for `act` to do, as `browserd.step` makes it."""

    _message: api.Step
    _files: tuple[Path, ...] = ()


def number_of(element: Element | int) -> int:
    number = element.number if isinstance(element, Element) else element
    if type(number) is not int or not 0 < number < 1 << 32:
        raise misuse("that is not an element, or a number from a snapshot; `find` gives one")
    return number


def target_of(target: Target) -> api.Target:
    if not isinstance(target, str):
        return api.Target(number=number_of(target))
    if not target.startswith("css="):
        raise misuse('a target that is text must be "css=SELECTOR"; for a name, use `find`')
    return api.Target(css=target.removeprefix("css="))


def _finite(amount: float) -> float:
    if not math.isfinite(amount):
        raise misuse(f"{amount} is not a finite number")
    return amount


def _point(pair: tuple[float, float]) -> api.Point:
    x, y = pair
    return api.Point(x=_finite(x), y=_finite(y))


def _one_of(verb: str, **choices: object) -> None:
    if sum(choice is not None for choice in choices.values()) != 1:
        raise misuse(f"{verb} takes exactly one of: {', '.join(choices)}")


def _tab(number: int) -> int:
    if not 0 < number < 1 << 32:
        raise misuse("tabs are numbered from 1")
    return number


def several(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


class Verbs(abc.ABC, Generic[Result]):
    @abc.abstractmethod
    def _perform(self, step: Step) -> Result: ...

    def _do(self, message: api.Step) -> Result:
        return self._perform(Step(message))

    def click(
        self,
        target: Target | None = None,
        *,
        at: tuple[float, float] | None = None,
        right: bool = False,
        modifiers: str | Sequence[str] = (),
    ) -> Result:
        """Click an element, or a point of the viewport."""
        _one_of("click", target=target, at=at)
        click = api.Click(
            target=None if target is None else target_of(target),
            at=None if at is None else _point(at),
            right=right,
            modifiers=several(modifiers),
        )
        return self._do(api.Step(click=click))

    def dblclick(self, target: Target) -> Result:
        """Double-click."""
        return self._do(api.Step(dblclick=target_of(target)))

    def hover(self, target: Target) -> Result:
        """Move the pointer onto an element."""
        return self._do(api.Step(hover=target_of(target)))

    def fill(self, target: Target, text: str, *, secret: bool = False) -> Result:
        """Replace a field's content, and read it back. A secret is kept out of every reply."""
        entry = api.TextEntry(target=target_of(target), text=text, secret=secret)
        return self._do(api.Step(fill=entry))

    def type(self, target: Target, text: str, *, secret: bool = False) -> Result:
        """Type key by key, after what is there. A secret is kept out of every reply."""
        entry = api.TextEntry(target=target_of(target), text=text, secret=secret)
        return self._do(api.Step(type=entry))

    def press(self, key: str) -> Result:
        """Press a key, such as Enter or Control+a."""
        return self._do(api.Step(press=api.Press(key=key)))

    def select(self, target: Target, label: str, *more: str) -> Result:
        """Make these options the whole selection."""
        select = api.Select(target=target_of(target), labels=[label, *more])
        return self._do(api.Step(select=select))

    def check(self, target: Target) -> Result:
        """Tick a checkbox, radio button or switch."""
        return self._do(api.Step(check=target_of(target)))

    def uncheck(self, target: Target) -> Result:
        """Clear a checkbox or switch."""
        return self._do(api.Step(uncheck=target_of(target)))

    def scroll(
        self,
        direction: Literal["up", "down", "left", "right"] | None = None,
        pages: float = 1,
        *,
        within: Target | None = None,
        to: Target | None = None,
    ) -> Result:
        """Scroll the page or the pane `within`, or until the element `to` is in view."""
        _one_of("scroll", direction=direction, to=to)
        if to is not None:
            return self._do(api.Step(scroll=api.Scroll(to=target_of(to))))
        if direction not in _DIRECTIONS or _finite(pages) <= 0:
            raise misuse("scroll goes up, down, left or right, by more than 0 pages")
        pane = None if within is None else target_of(within)
        scroll = api.Scroll(direction=_DIRECTIONS[direction], pages=pages, within=pane)
        return self._do(api.Step(scroll=scroll))

    def drag(
        self, source: Target, onto: Target | None = None, *, by: tuple[float, float] | None = None
    ) -> Result:
        """Drag an element onto another, or by some pixels."""
        _one_of("drag", onto=onto, by=by)
        drag = api.Drag(
            source=target_of(source),
            onto=None if onto is None else target_of(onto),
            by=None if by is None else _point(by),
        )
        return self._do(api.Step(drag=drag))

    def upload(
        self, target: Target, file: str | os.PathLike[str], *more: str | os.PathLike[str]
    ) -> Result:
        """Give files to an input, or to what opens a chooser."""
        message = api.Step(upload=api.Upload(target=target_of(target)))
        return self._perform(Step(message, tuple(map(Path, (file, *more)))))

    def goto(self, url: str) -> Result:
        """Open a page."""
        return self._do(api.Step(goto=api.Goto(url=url)))

    def back(self) -> Result:
        """Go back."""
        return self._do(api.Step(back=api.NoArguments()))

    def forward(self) -> Result:
        """Go forward."""
        return self._do(api.Step(forward=api.NoArguments()))

    def reload(self) -> Result:
        """Load the page again."""
        return self._do(api.Step(reload=api.NoArguments()))

    def new_tab(self, url: str = "") -> Result:
        """Open a tab, and use it."""
        return self._do(api.Step(tab=api.TabStep(open=url)))

    def use_tab(self, number: int) -> Result:
        """Make this tab the current one."""
        return self._do(api.Step(tab=api.TabStep(use=_tab(number))))

    def close_tab(self, number: int | None = None) -> Result:
        """Close this tab, or the current one."""
        return self._do(api.Step(tab=api.TabStep(close=0 if number is None else _tab(number))))

    def list_tabs(self) -> Result:
        """List the tabs, in the reply's text."""
        return self._do(api.Step(tab=api.TabStep(list=api.NoArguments())))

    def accept_dialog(self, text: str | None = None) -> Result:
        """Answer OK, with `text` for a prompt."""
        return self._do(api.Step(dialog=api.DialogAnswer(accept=True, text=text)))

    def dismiss_dialog(self) -> Result:
        """Answer Cancel."""
        return self._do(api.Step(dialog=api.DialogAnswer(accept=False)))

    def wait(
        self,
        seconds: float | None = None,
        *,
        text: str | None = None,
        gone: str | None = None,
        url: str | None = None,
    ) -> Result:
        """Wait for a time, for text to show or to go, or for the URL to match a glob."""
        _one_of("wait", seconds=seconds, text=text, gone=gone, url=url)
        pause = None if seconds is None else _finite(seconds)
        return self._do(api.Step(wait=api.Wait(seconds=pause, text=text, gone=gone, url=url)))


class _Steps(Verbs[Step]):
    def _perform(self, step: Step) -> Step:
        return step


step: Verbs[Step] = _Steps()
