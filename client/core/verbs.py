"""The verbs of `act`, each declared once.

A method here is the SDK's method, and gives the command line, its help and completion, and the
tools their verb. CONTRIBUTING.md shows how to add one.
"""

import abc
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Literal, TypeVar

from browserd.v1 import act_pb2 as api

from .misuse import Misuse
from .parameters import Flag
from .targets import Target, read_number, target_of
from .values import as_sequence
from .verb_words import verb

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


def _require_finite(amount: float) -> float:
    if not math.isfinite(amount):
        raise Misuse(f"{amount} is not a finite number")
    return amount


def _point(pair: tuple[float, float]) -> api.Point:
    x, y = pair
    return api.Point(x=_require_finite(x), y=_require_finite(y))


def _require_exactly_one(**choices: object) -> None:
    """Raises Misuse unless exactly one of the choices is given."""
    if sum(choice is not None for choice in choices.values()) != 1:
        raise Misuse(f"give exactly one of: {', '.join(choices)}")


def _repeats(times: int) -> int:
    """Checks a count of repeats, and returns it as the API has it: 0 for a step done once."""
    if type(times) is not int or not 0 < times < 1 << 32:
        raise Misuse("a step is done a whole number of times, from 1")
    return times if times > 1 else 0


def _require_tab_number(number: int) -> int:
    if not 0 < number < 1 << 32:
        raise Misuse("tabs are numbered from 1")
    return number


def _tab_or_current(word: str) -> int | None:
    """Parses a tab's number. 0 gives None, which means the current tab."""
    return read_number(word) or None


def _expectation(word: str) -> api.Expectation:
    """Parses a state such as checked, !disabled or value=TEXT."""
    name, has_value, value = word.partition("=")
    # A snapshot puts a value in quotes.
    value = value[1:-1] if re.fullmatch('".*"', value, re.S) else value
    return api.Expectation(
        name=name.removeprefix("!"), value=value if has_value else None, negated=name[:1] == "!"
    )


class Verbs(abc.ABC, Generic[Result]):
    @abc.abstractmethod
    def _perform(self, step: Step) -> Result: ...

    def _do(self, message: api.Step) -> Result:
        return self._perform(Step(message))

    @verb("click N|--at X Y [--right] [--with KEY] [--hold SECONDS] [--times N]")
    def click(
        self,
        target: Target | None = None,
        *,
        at: tuple[float, float] | None = None,
        right: bool = False,
        modifiers: Annotated[str | Sequence[str], Flag("--with KEY")] = (),
        hold: float = 0,
        times: int = 1,
    ) -> Result:
        """Click an element, or a point of the viewport."""
        _require_exactly_one(target=target, at=at)
        click = api.Click(
            target=None if target is None else target_of(target),
            at=None if at is None else _point(at),
            right=right,
            modifiers=[key for keys in as_sequence(modifiers) for key in re.split("[+,]", keys)],
            hold_seconds=_require_finite(hold),
            times=_repeats(times),
        )
        return self._do(api.Step(click=click))

    @verb("dblclick N")
    def dblclick(self, target: Target) -> Result:
        """Double-click."""
        return self._do(api.Step(dblclick=target_of(target)))

    @verb("hover N")
    def hover(self, target: Target) -> Result:
        """Move the pointer onto an element."""
        return self._do(api.Step(hover=target_of(target)))

    @verb("fill N TEXT|--file PATH|--env VAR|--stdin [--as markdown]", alias="input_text")
    def fill(
        self,
        target: Target,
        text: str | None = None,
        *,
        secret: bool = False,
        file: str | os.PathLike[str] | None = None,
        format: Annotated[Literal["markdown"] | None, Flag("--as FORMAT")] = None,
    ) -> Result:
        """Replace a field's content, or set a slider or a rating.

        A secret is kept out of every reply. Markdown gives a rich editor formatted text.
        """
        path = None if file is None else os.fspath(file) or None
        if text is None and path is None:
            raise Misuse("the text is missing")
        _require_exactly_one(text=text, file=path)
        entry = api.TextEntry(target=target_of(target), text=text, secret=secret, path=path)
        if format == "markdown":
            entry.format = api.TEXT_FORMAT_MARKDOWN
        elif format is not None:
            raise Misuse("the format must be markdown")
        return self._do(api.Step(fill=entry))

    @verb("type N TEXT|--env VAR|--stdin")
    def type(self, target: Target, text: str, *, secret: bool = False) -> Result:
        """Type key by key, after what is there.

        A secret is kept out of every reply.
        """
        entry = api.TextEntry(target=target_of(target), text=text, secret=secret)
        return self._do(api.Step(type=entry))

    @verb("press KEY [--hold SECONDS] [--times N]")
    def press(self, key: str, *, hold: float = 0, times: int = 1) -> Result:
        """Press a key, such as Enter or Control+a."""
        press = api.Press(key=key, hold_seconds=_require_finite(hold), times=_repeats(times))
        return self._do(api.Step(press=press))

    @verb("select N LABEL...", alias="select_dropdown_option")
    def select(self, target: Target, label: str, *more: str) -> Result:
        """Make these options the whole selection."""
        select = api.Select(target=target_of(target), labels=[label, *more])
        return self._do(api.Step(select=select))

    @verb("check N")
    def check(self, target: Target) -> Result:
        """Tick a checkbox, radio button or switch."""
        return self._do(api.Step(check=target_of(target)))

    @verb("uncheck N")
    def uncheck(self, target: Target) -> Result:
        """Clear a checkbox or switch."""
        return self._do(api.Step(uncheck=target_of(target)))

    @verb("expand N")
    def expand(self, target: Target) -> Result:
        """Open a tree node, a section or a menu."""
        return self._do(api.Step(expand=target_of(target)))

    @verb("collapse N")
    def collapse(self, target: Target) -> Result:
        """Shut a tree node, a section or a menu."""
        return self._do(api.Step(collapse=target_of(target)))

    @verb("highlight N [TEXT]")
    def highlight(self, target: Target, text: str = "") -> Result:
        """Select an element's text, or this text within it."""
        highlight = api.Highlight(target=target_of(target), text=text)
        return self._do(api.Step(highlight=highlight))

    @verb("scroll up|down|left|right [PAGES]|--to N [--in N]", alias="scroll_horizontally")
    def scroll(
        self,
        direction: Literal["up", "down", "left", "right"] | None = None,
        pages: float = 1,
        *,
        within: Annotated[Target | None, Flag("--in N")] = None,
        to: Target | None = None,
    ) -> Result:
        """Scroll the page or a pane, or until an element is in view."""
        _require_exactly_one(direction=direction, to=to)
        pane = None if within is None else target_of(within)
        if to is not None:
            return self._do(api.Step(scroll=api.Scroll(to=target_of(to), within=pane)))
        if direction not in _DIRECTIONS or _require_finite(pages) <= 0:
            raise Misuse("scroll goes up, down, left or right, by more than 0 pages")
        scroll = api.Scroll(direction=_DIRECTIONS[direction], pages=pages, within=pane)
        return self._do(api.Step(scroll=scroll))

    @verb("drag N M...|--by X Y [--hold SECONDS]")
    def drag(
        self,
        source: Target,
        onto: Target | None = None,
        *further: Target,
        by: tuple[float, float] | None = None,
        hold: float = 0,
    ) -> Result:
        """Drag to a target, through several in turn, or by some pixels."""
        _require_exactly_one(onto=onto, by=by)
        path = [target_of(place) for place in (onto, *further) if place is not None]
        drag = api.Drag(
            source=target_of(source),
            via=path[:-1],
            onto=path[-1] if path else None,
            by=None if by is None else _point(by),
            hold_seconds=_require_finite(hold),
        )
        return self._do(api.Step(drag=drag))

    @verb("upload N FILE...")
    def upload(
        self, target: Target, file: str | os.PathLike[str], *more: str | os.PathLike[str]
    ) -> Result:
        """Give files or a folder to an input, or to what opens a chooser."""
        upload = api.Upload(
            target=target_of(target), paths=[os.fspath(name) for name in (file, *more)]
        )
        return self._do(api.Step(upload=upload))

    @verb("goto URL [--share-folder]")
    def goto(self, url: str, *, share_folder: bool = False) -> Result:
        """Open a page, or a local file. With --share-folder, its scripts can read its folder."""
        return self._do(api.Step(goto=api.Goto(url=url, share_folder=share_folder)))

    @verb("back")
    def back(self) -> Result:
        """Go back."""
        return self._do(api.Step(back=api.NoArguments()))

    @verb("forward")
    def forward(self) -> Result:
        """Go forward."""
        return self._do(api.Step(forward=api.NoArguments()))

    @verb("reload")
    def reload(self) -> Result:
        """Load the page again."""
        return self._do(api.Step(reload=api.NoArguments()))

    @verb("tab new [URL]", keyword="new")
    def new_tab(self, url: str = "") -> Result:
        """Open a tab, and use it."""
        return self._do(api.Step(tab=api.TabStep(open=url)))

    @verb("tab N")
    def use_tab(self, number: int) -> Result:
        """Make this tab the current one."""
        return self._do(api.Step(tab=api.TabStep(use=_require_tab_number(number))))

    @verb("tab close [N]", keyword="close")
    def close_tab(
        self, number: Annotated[int | None, Flag("[N]", parse=_tab_or_current)] = None
    ) -> Result:
        """Close this tab, or the current one."""
        return self._do(
            api.Step(tab=api.TabStep(close=0 if number is None else _require_tab_number(number)))
        )

    @verb("tab list", keyword="list")
    def list_tabs(self) -> Result:
        """List the tabs."""
        return self._do(api.Step(tab=api.TabStep(list=api.NoArguments())))

    @verb("dialog accept [TEXT]", keyword="accept")
    def accept_dialog(self, text: str | None = None) -> Result:
        """Answer OK, with the text for a prompt."""
        return self._do(api.Step(dialog=api.DialogAnswer(accept=True, text=text)))

    @verb("dialog dismiss", keyword="dismiss")
    def dismiss_dialog(self) -> Result:
        """Answer Cancel."""
        return self._do(api.Step(dialog=api.DialogAnswer(accept=False)))

    @verb("wait SECONDS|--text T|--gone T|--url GLOB")
    def wait(
        self,
        seconds: float | None = None,
        *,
        text: str | None = None,
        gone: str | None = None,
        url: str | None = None,
    ) -> Result:
        """Wait for a time, a text to show or go, or a URL."""
        _require_exactly_one(seconds=seconds, text=text, gone=gone, url=url)
        pause = None if seconds is None else _require_finite(seconds)
        return self._do(api.Step(wait=api.Wait(seconds=pause, text=text, gone=gone, url=url)))

    @verb("expect N STATE...")
    def expect(self, target: Target, state: str, *more: str) -> Result:
        """Wait for states, such as checked, !disabled, value=TEXT, text=TEXT or gone."""
        expect = api.Expect(target=target_of(target), states=map(_expectation, (state, *more)))
        return self._do(api.Step(expect=expect))

    @verb("call TOOL [JSON]")
    def call_tool(self, tool: str, input: str = "") -> Result:
        """Run a tool that the page offers, with its input as JSON."""
        return self._do(api.Step(call=api.ToolCall(name=tool, input_json=input)))


class _Steps(Verbs[Step]):
    def _perform(self, step: Step) -> Step:
        return step


step: Verbs[Step] = _Steps()
