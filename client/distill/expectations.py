"""Chooses which of a step's effects a script checks, and writes those checks."""

import re
from collections.abc import Collection
from dataclasses import replace

from ..core.flows.effects import FAILED, Effect, place_of
from ..core.flows.model import WAITING_VERBS, FlowStep
from ..core.flows.requests import text_entered_by, url_opened_by
from ..core.flows.templates import OPEN
from ..core.trace_format import Step
from .helpers.checks import WORD, spellings_of
from .source import MASK, Values, literal

_MAX_WRITES = 3
_MAX_LINES = 3
# The trace cuts a line at this length.
_CUT_CHARACTERS = 200
# A long passage is seldom what tells whether a step worked.
_LONG_CHARACTERS = 100
# Playwright's own timeout for `expect` is five seconds.
_SLOW_MS = 1500
# These marks stand for a text's open parts, and each has its code. `OPEN` is the clock's.
_ANY_TEXT, _ANY_NUMBER, _ANY_ID = "\ufdd0", "\ufdd1", "\ufdd2"
_OPEN_PIECES = {
    _ANY_TEXT: "...",
    _ANY_NUMBER: "Varying.NUMBER",
    _ANY_ID: "Varying.ID",
    OPEN: "Varying.TIME",
}
# These verbs put a value in a field. Other fields may follow it in ways that depend on that value.
_ENTERING_VERBS = ("fill", "type", "select", "press")
# This has Playwright's assertion for each state of an element, and its arguments.
STATE_ASSERTIONS = {
    "checked": ("to_be_checked", ""),
    "mixed": ("to_be_checked", "indeterminate=True"),
    "disabled": ("to_be_disabled", ""),
    "focused": ("to_be_focused", ""),
    "filled": ("to_have_value", 're.compile(".")'),
    "readonly": ("to_have_js_property", '"readOnly", True'),
    "required": ("to_have_js_property", '"required", True'),
    "collapsed": ("to_have_attribute", '"aria-expanded", "false"'),
    "current": ("to_have_attribute", '"aria-current", re.compile("^(?!false$).")'),
    **{
        name: ("to_have_attribute", f'"aria-{name}", "true"')
        for name in ("selected", "pressed", "expanded", "invalid")
    },
}


def timeout_seconds(ms: float) -> int:
    """Returns how long to wait for a step that took this long, or 0 if it was not slow."""
    return (int(ms) * 4 // 10_000 + 1) * 10 if ms > _SLOW_MS else 0


def _respelled(value: str) -> str:
    """Returns a regex for a value in any case and with any separators, as `Like` matches it."""
    spelled = spellings_of(value)
    return f"(?i:{spelled})" if spelled else re.escape(value)


class _Checks:
    """Writes the checks of one step. `varied` are its numbers that a second run saw change."""

    def __init__(self, page: str, values: Values, varied: Collection[str]) -> None:
        self._page = page
        self._values = values
        self._varied = varied

    def _parameters_in(self, text: str) -> list[str]:
        """Returns the code of each parameter whose value the text holds."""
        return [part for part, is_code in self._values.split(text, _respelled) if is_code]

    def _holds_parameter(self, effect: Effect) -> bool:
        return bool(self._parameters_in(effect.steady))

    def _opened(self, word: re.Match[str]) -> str:
        """Returns the mark for a word that was seen to vary, and any other word as it is."""
        if word[0] not in self._varied:
            return word[0]
        return _ANY_ID if any(map(str.isalpha, word[0])) else _ANY_NUMBER

    def _pieces(self, effect: Effect) -> list[str]:
        """Returns the code for the pieces of an effect's text, or none if none is steady."""
        # A value may be today's date, and is then the parameter rather than the clock's.
        hides_value = {*self._parameters_in(effect.text)} - {*self._parameters_in(effect.steady)}
        steady = (effect.text if hides_value else effect.steady).replace(MASK, _ANY_TEXT)
        if effect.kind == "fragment":
            steady = _ANY_TEXT + steady + _ANY_TEXT
        pieces, has_evidence = [], effect.kind == "url"
        for part, is_code in self._values.split(steady, _respelled):
            if is_code:
                pieces.append(f"Like({part})")
            else:
                part = WORD.sub(self._opened, part)
                texts = filter(None, re.split(rf"([{''.join(_OPEN_PIECES)}])\1*", part))
                pieces += [_OPEN_PIECES.get(text) or literal(text) for text in texts]
            has_evidence |= any(map(str.isalnum, part))
        return pieces if has_evidence else []

    def call(self, method: str, effect: Effect) -> list[str]:
        """Returns the line that checks an effect, if anything in it is steady."""
        if not (arguments := self._pieces(effect)):
            return []
        if effect.kind == "title" and arguments == [literal(effect.text)] and effect.text.isalpha():
            return [f"expect({self._page}).to_have_title({arguments[0]})"]
        if effect.kind != "write":
            arguments.insert(0, self._page)
        if effect.status:
            arguments.append(f"status={effect.status}")
        if effect.kind in ("title", "value", "label", "dialog"):
            arguments.append(f"kind={literal(effect.kind)}")
        if effect.is_repeat and effect.kind == "text":
            arguments.append("again=True")
        elif effect.is_unprompted and effect.kind in ("text", "write") and method != "lacks":
            arguments.append("early=True")
        return [f"check.{method}({', '.join(arguments)})"]

    def most_telling(self, effects: list[Effect]) -> list[Effect]:
        """Returns the few lines and values that best tell whether the step worked.

        Those are the page's messages if there are any, since the rest may depend on other data.
        """
        usable = [
            it
            for it in effects
            if len(it.text) < _CUT_CHARACTERS and any(map(str.isalnum, it.steady))
        ]
        new = [effect for effect in usable if not effect.is_repeat] or usable
        if len(new) > _MAX_LINES:
            new = [effect for effect in new if effect.is_primary] or new

        def rank(effect: Effect) -> tuple[bool, bool, bool, int]:
            has_digits = any(map(str.isdigit, effect.steady))
            length = len(effect.text) if len(effect.text) <= _LONG_CHARACTERS else 0
            return not self._holds_parameter(effect), effect.kind == "value", has_digits, -length

        return sorted(new, key=rank)[:_MAX_LINES]

    def of_parameters(self, effects: list[Effect], checked: list[Effect]) -> list[Effect]:
        """Returns the shortest line that holds each parameter, unless a checked one holds it."""
        covered = {name for effect in checked for name in self._parameters_in(effect.steady)}
        found = []
        for effect in sorted(effects, key=lambda it: len(it.text)):
            names = set(self._parameters_in(effect.steady))
            if names - covered and len(effect.text) <= _LONG_CHARACTERS:
                covered |= names
                found.append(effect)
        return found

    def removals(self, removed: list[Effect], has_other_evidence: bool) -> list[Effect]:
        """Returns the line whose absence is checked: a parameter's, or any for want of another."""
        gone = [
            it for it in removed if it.kind == "text" and not it.is_repeat and it.text == it.steady
        ]
        return self.most_telling(
            [it for it in gone if not has_other_evidence or self._holds_parameter(it)]
        )[:1]


def _entered_values(step: FlowStep) -> list[Effect]:
    """Returns the values that a step entered, and that their fields then held unchanged."""
    texts = text_entered_by(step.request), *step.request.select.labels
    entered = {" ".join(text.split()).casefold() for text in texts}
    return [it for it in step.caused if it.kind == "value" and it.text.casefold() in entered]


def _own_states(step: FlowStep, page: str, values: Values) -> list[str]:
    """Returns assertions for the states that the step gave to its own element, or took from it."""
    recorded = step.recorded
    if len(recorded.elements) != 1 or recorded.effects.replaced or recorded.caused.navigated:
        return []
    [element] = recorded.elements
    if not element.locator or MASK in element.locator or element.point:
        return []
    states = [
        (prefix, effect.kind)
        for prefix, effects in (("", step.caused), ("not_", step.removed))
        for effect in effects
        if effect.kind in STATE_ASSERTIONS and effect.text == element.name
    ]
    # No secret is in the trace, so it can only be checked that the field kept something.
    if recorded.is_secret and recorded.verb == "fill" and element.tag == "input":
        states += [] if recorded.effects.changes or step.caused else [("", "filled")]
    locator = values.locator(element.locator, page)
    return [
        "expect({}).{}{}({})".format(locator, prefix, *STATE_ASSERTIONS[state])
        for prefix, state in states
    ]


def after(
    step: FlowStep, following: Step | None, page: str, values: Values, varied: Collection[str]
) -> list[str]:
    """Returns the checks that follow a step: of its writes, the address, the title and the text.

    A step with none of those effects is checked by a new label, or by its element's state.
    """
    checks, recorded, request = _Checks(page, values, varied), step.recorded, step.request

    def of_kind(*kinds: str) -> list[Effect]:
        found = [effect for effect in step.caused if effect.kind in kinds]
        # A wait's checks already look back to the start of the step before it.
        is_wait = recorded.verb in WAITING_VERBS
        return [replace(effect, is_unprompted=False) for effect in found] if is_wait else found

    def calls(method: str, effects: list[Effect]) -> list[str]:
        return [line for effect in effects for line in checks.call(method, effect)]

    answered = [write for write in of_kind("write") if write.status != FAILED]
    writes = [write for write in answered if write.is_primary] or answered
    lines = calls("sent", writes[:_MAX_WRITES])
    requested, _ = place_of(url_opened_by(request))
    places = of_kind("url") if requested else of_kind("url", "query")
    lines += calls("at", [place for place in places if place.text != requested][:1])
    dialogs = [it for it in of_kind("dialog") if len(it.text) < _CUT_CHARACTERS]
    lines += calls("shows", of_kind("title") + dialogs)
    # What a file or Markdown becomes in the page may be quite other in the next run.
    if request.fill.path or request.type.path or request.fill.format:
        return lines
    shown = of_kind("text") + [fragment for fragment in of_kind("fragment") if fragment.is_primary]
    if recorded.verb not in _ENTERING_VERBS and not recorded.effects.replaced:
        shown += [value for value in of_kind("value") if not value.is_repeat]
    entered = checks.most_telling(_entered_values(step))
    if entered and recorded.verb == "select" and recorded.manner != "list":
        # A parameter may name an option by its value or its group, and the select shows its label.
        lines.append(f'check.shows({page}, chosen_label, kind="value")')
    else:
        lines += calls("shows", entered)
    # If the step brought up the next one's element, then it is this step that fails without it.
    next_names = [element.name for element in following.elements[:1]] if following else []
    needed = [it for it in of_kind("text", "label") if it.text in next_names and not it.is_repeat]
    # What the page showed in its own time must not crowd out the step's own lines.
    own, unprompted = ([it for it in shown if it.is_unprompted == flag] for flag in (False, True))
    telling = checks.most_telling(own) + checks.most_telling(needed)[:1]
    telling += checks.most_telling(unprompted)
    # A page may say that it has saved a record, and show another or none.
    if writes:
        telling += checks.of_parameters([it for it in own if it.kind == "text"], telling)
    lines += calls("shows", list(dict.fromkeys(telling)))
    lines += calls("lacks", checks.removals(step.removed, has_other_evidence=bool(shown)))
    if lines or recorded.verb in ("check", "uncheck"):
        return lines
    labels = checks.most_telling(of_kind("label"))[:1]
    return calls("shows", labels) or _own_states(step, page, values)
