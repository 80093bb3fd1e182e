"""The verbs of `session act`: each one's words, its help, and the step that it stands for."""

import difflib
import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from browserd.v1 import act_pb2 as api
from browserd.v1.act_pb2 import NoArguments, Point, Step, Target

from .errors import Usage

_NUMBER = re.compile(r"\*?\[(\d{1,9})\]|\*?(\d{1,9})", re.A)
_DIRECTIONS = {
    "up": api.DIRECTION_UP,
    "down": api.DIRECTION_DOWN,
    "left": api.DIRECTION_LEFT,
    "right": api.DIRECTION_RIGHT,
}


class Misuse(Exception):
    """The words do not fit the verb."""


@dataclass
class Words:
    """What follows a verb. `secret` reads a variable, or standard input if given None."""

    plain: list[str]
    options: dict[str, list[str]]
    secret: Callable[[str | None], str]
    # The paths of an upload, which must be staged before the step can name them.
    files: list[str] = field(default_factory=list)

    def take(self, what: str) -> str:
        if not self.plain:
            raise Misuse(f"{what} is missing")
        return self.plain.pop(0)

    def maybe(self) -> str | None:
        return self.plain.pop(0) if self.plain else None

    def rest(self, what: str) -> list[str]:
        taken = [self.take(what), *self.plain]
        self.plain = []
        return taken

    def target(self) -> Target:
        return target(self.take("the element's number"))


def _quoted(word: str) -> str:
    return json.dumps(word[:40], ensure_ascii=False)


def element_number(word: str) -> int:
    if not (match := _NUMBER.fullmatch(word.strip())):
        spacing = "; a comma between steps needs a space on each side" * word.endswith(",")
        raise Misuse(f"{_quoted(word)} is not an element's number{spacing}")
    return int(match[1] or match[2])


def target(word: str) -> Target:
    return Target(css=word[4:]) if word.startswith("css=") else Target(number=element_number(word))


def _amount(word: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise Misuse(f"{_quoted(word)} is not a number")


def _point(words: list[str]) -> Point:
    return Point(x=_amount(words[-2]), y=_amount(words[-1]))


def _click(words: Words) -> Step:
    held = [key for given in words.options.get("--with", []) for key in re.split("[+,]", given)]
    click = api.Click(right="--right" in words.options, modifiers=held)
    if "--at" in words.options:
        click.at.CopyFrom(_point(words.options["--at"]))
    else:
        click.target.CopyFrom(words.target())
    return Step(click=click)


def _entry(words: Words) -> api.TextEntry:
    field = words.target()
    if len(words.options) > 1:
        raise Misuse("--env and --stdin do not go together")
    if words.options:
        [variable] = words.options.get("--env", [None])[-1:]
        return api.TextEntry(
            target=field, text=words.secret(variable), secret=True, variable=variable
        )
    return api.TextEntry(target=field, text=words.take("the text"))


def _select(words: Words) -> Step:
    return Step(select=api.Select(target=words.target(), labels=words.rest("the option's label")))


def _scroll(words: Words) -> Step:
    if "--to" in words.options:
        return Step(scroll=api.Scroll(to=target(words.options["--to"][-1])))
    if (direction := words.take("the direction")) not in _DIRECTIONS:
        raise Misuse("the direction must be up, down, left or right")
    if (pages := _amount(words.maybe() or "1")) <= 0:
        raise Misuse("PAGES must be above 0")
    within = target(words.options["--in"][-1]) if "--in" in words.options else None
    return Step(scroll=api.Scroll(direction=_DIRECTIONS[direction], pages=pages, within=within))


def _drag(words: Words) -> Step:
    if "--by" in words.options:
        return Step(drag=api.Drag(source=words.target(), by=_point(words.options["--by"])))
    return Step(drag=api.Drag(source=words.target(), onto=words.target()))


def _upload(words: Words) -> Step:
    step = Step(upload=api.Upload(target=words.target()))
    words.files = words.rest("the file")
    step.upload.paths.extend(words.files)
    return step


def _tab(words: Words) -> Step:
    match word := words.take("what to do"):
        case "new":
            return Step(tab=api.TabStep(open=words.maybe() or ""))
        case "list":
            return Step(tab=api.TabStep(list=NoArguments()))
        case "close":
            return Step(tab=api.TabStep(close=element_number(words.maybe() or "0")))
    if not _NUMBER.fullmatch(word):
        raise Misuse("that is not something to do with a tab")
    return Step(tab=api.TabStep(use=element_number(word)))


def _dialog(words: Words) -> Step:
    if (answer := words.take("the answer")) not in ("accept", "dismiss"):
        raise Misuse("the answer must be accept or dismiss")
    accept = answer == "accept"
    return Step(dialog=api.DialogAnswer(accept=accept, text=words.maybe() if accept else None))


def _wait(words: Words) -> Step:
    if not words.options:
        return Step(wait=api.Wait(seconds=_amount(words.take("what to wait for"))))
    if len(words.options) > 1:
        raise Misuse("one step waits for one thing")
    [(option, values)] = words.options.items()
    step = Step()
    setattr(step.wait, option.removeprefix("--"), values[-1])
    return step


@dataclass(frozen=True)
class Verb:
    name: str
    arguments: str
    summary: str
    build: Callable[[Words], Step]
    # Each option, and how many values it takes.
    options: dict[str, int] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".strip()


_SECRET = {"--env": 1, "--stdin": 0}
_TEXT = "N TEXT|--env VAR|--stdin"
VERBS = (
    Verb(
        "click",
        "N|--at X Y [--right] [--with KEY]",
        "Click an element, or a point of the viewport.",
        _click,
        {"--at": 2, "--right": 0, "--with": 1},
    ),
    Verb("dblclick", "N", "Double-click.", lambda words: Step(dblclick=words.target())),
    Verb(
        "hover", "N", "Move the pointer onto an element.", lambda words: Step(hover=words.target())
    ),
    Verb(
        "fill",
        _TEXT,
        "Replace a field's content, and read it back.",
        lambda words: Step(fill=_entry(words)),
        _SECRET,
        ("input_text",),
    ),
    Verb(
        "type",
        _TEXT,
        "Type key by key, after what is there.",
        lambda words: Step(type=_entry(words)),
        _SECRET,
    ),
    Verb(
        "press",
        "KEY",
        "Press a key, such as Enter or Control+a.",
        lambda words: Step(press=api.Press(key=words.take("the key"))),
    ),
    Verb(
        "select",
        "N LABEL...",
        "Make these options the whole selection.",
        _select,
        {},
        ("select_dropdown_option",),
    ),
    Verb(
        "check",
        "N",
        "Tick a checkbox, radio button or switch.",
        lambda words: Step(check=words.target()),
    ),
    Verb("uncheck", "N", "Clear a checkbox or switch.", lambda words: Step(uncheck=words.target())),
    Verb(
        "scroll",
        "up|down|left|right [PAGES] [--in N] | --to N",
        "Scroll the page or a pane.",
        _scroll,
        {"--in": 1, "--to": 1},
        ("scroll_horizontally",),
    ),
    Verb("drag", "N M|--by X Y", "Drag N onto M, or by some pixels.", _drag, {"--by": 2}),
    Verb("upload", "N FILE...", "Give files to an input, or what opens a chooser.", _upload),
    Verb(
        "goto", "URL", "Open a page.", lambda words: Step(goto=api.Goto(url=words.take("the URL")))
    ),
    Verb("back", "", "Go back.", lambda _: Step(back=NoArguments())),
    Verb("forward", "", "Go forward.", lambda _: Step(forward=NoArguments())),
    Verb("reload", "", "Load the page again.", lambda _: Step(reload=NoArguments())),
    Verb("tab", "new [URL] | N | close [N] | list", "Open, use, close or list tabs.", _tab),
    Verb("dialog", "accept [TEXT] | dismiss", "Answer an alert, confirm or prompt.", _dialog),
    Verb(
        "wait",
        "SECONDS|--text T|--gone T|--url GLOB",
        "Wait.",
        _wait,
        {"--text": 1, "--gone": 1, "--url": 1},
    ),
)
_BY_NAME = {name: verb for verb in VERBS for name in (verb.name, *verb.aliases)}


def find(name: str) -> Verb:
    if name in _BY_NAME:
        return _BY_NAME[name]
    near = difflib.get_close_matches(name.lower(), _BY_NAME, 1)
    hint = (
        f"Did you mean {near[0]}?"
        if near
        else f"The verbs: {' '.join(verb.name for verb in VERBS)}."
    )
    raise Usage(f"{_quoted(name)} is not a verb. Nothing was done. {hint}")
