"""The Playwright for each verb."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.trace_format import Step
from . import expectations, shared_folders
from .source import MASK, Values, block, literal

_NOTCH = 100
# A loop in a script gives up after this many turns.
_MAX_STEPS = 1000
_SIDES = {"UP": (0, -1), "DOWN": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}
_ASSERTIONS = {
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
# What Playwright would misread: a comment at either end, an object, or an await outside a function.
_NEEDS_WRAPPING = re.compile(r"\A[/{]|(?://[^\n]*|\*/)\Z|\A(?!async\b).*\bawait\b", re.S)


class Unreplayable(Exception):
    """Says why."""


@dataclass(frozen=True)
class Action:
    step: Step
    # The variable of its tab.
    page: str
    values: Values
    viewport: tuple[int, int]

    def element(self, index: int = 0) -> str:
        element = self.step.elements[index]
        if not element.locator:
            raise Unreplayable(element.locator_note)
        if MASK in element.locator:
            raise Unreplayable("its element is known only by a secret")
        return self.values.locator(element.locator, self.page)

    def pointing(self, method: str, *options: str, index: int = 0) -> str:
        """A call of `click`, `dblclick` or `hover`, at the very point if the step named one."""
        element = self.step.elements[index]
        if element.point:
            arguments = ", ".join([*map(literal, element.point), *options])
            return f"{self.page}.mouse.{method.replace('hover', 'move')}({arguments})"
        if element.offset:
            options = (
                f"position={literal(dict(zip('xy', element.offset, strict=True)))}",
                *options,
            )
        return f"{self.element(index)}.{method}({', '.join(options)})"

    def text(self) -> str:
        args = self.step.args
        if "path" in args:
            path = self.values.text(str(args["path"]))
            return f'pathlib.Path({path}).read_text(encoding="utf-8-sig")'
        if not args.get("secret"):
            return self.values.text(str(args.get("text", "")))
        return self.values.secret(self.step.variable)


def _point(point: dict[str, float]) -> tuple[str, str]:
    return literal(float(point.get("x", 0))), literal(float(point.get("y", 0)))


def _held_ms(action: Action) -> int:
    return round(float(action.step.args["hold_seconds"]) * 1000)


def _click(action: Action) -> list[str]:
    args = action.step.args
    options = ['button="right"'] * bool(args.get("right"))
    options += [f"delay={_held_ms(action)}"] if "hold_seconds" in args else []
    if args.get("modifiers") and ("at" in args or action.step.elements[0].point):
        raise Unreplayable("it holds a key down while it clicks on a point")
    if "at" in args:
        return [f"{action.page}.mouse.click({', '.join([*_point(args['at']), *options])})"]
    element = action.step.elements[0]
    if element.in_scaled_frame and element.kind in ("a", "button") and not args.keys() - {"times"}:
        why = "# Playwright's pointer misses inside a scaled frame."
        return [why, f'{action.element()}.press("Enter")']
    options += [f"modifiers={literal(args['modifiers'])}"] if args.get("modifiers") else []
    return [action.pointing("click", *options)]


def _repeated(lines_of: Callable[[Action], list[str]]) -> Callable[[Action], list[str]]:
    def lines(action: Action) -> list[str]:
        if not (times := int(action.step.args.get("times", 0))):
            return lines_of(action)
        return [f"for _ in range({times}):", *(f"    {line}" for line in lines_of(action))]

    return lines


def _step_to_value(action: Action) -> list[str]:
    """Presses the keys that moved a slider until it has the value."""
    try:
        float(action.step.args["text"])
        up, down = map(literal, action.step.elements[0].moves)
    except (KeyError, ValueError):
        raise Unreplayable("no keys were seen to bring its slider to a number") from None
    return [
        f"slider, goal = {action.element()}, float({action.text()})",
        f"for _ in range({_MAX_STEPS}):",
        '    if (now := float(slider.get_attribute("aria-valuenow"))) == goal:',
        "        break",
        f"    slider.press({up} if now < goal else {down})",
        'assert now == goal, f"the slider stands at {now}"',
    ]


def _use_part(action: Action) -> list[str]:
    """Its second element is the part that did it. It has none if there was nothing to do."""
    if len(action.step.elements) == 1:
        return []
    [move] = action.step.elements[1].moves or ["click"]
    if move == "Escape":
        return [f'{action.page}.keyboard.press("Escape")']
    return [f"{action.element(1)}.{'click()' if move == 'click' else f'press({literal(move)})'}"]


def _fill(action: Action) -> list[str]:
    element, keyboard, step = action.element(), f"{action.page}.keyboard", action.step
    if step.manner == "steps":
        return _step_to_value(action)
    if step.manner == "stars":
        return _use_part(action)
    if step.elements[0].kind == "editor":
        erase = f'{keyboard}.press("ControlOrMeta+a")'
        return [f"{element}.click()", erase, f"{keyboard}.insert_text({action.text()})"]
    if step.manner == "keys":
        return [f"{element}.clear()", f"{element}.press_sequentially({action.text()})"]
    return [f"{element}.fill({action.text()})"]


def _type(action: Action) -> list[str]:
    if action.step.manner == "caret":
        return [f"{action.page}.keyboard.type({action.text()})"]
    element = action.element()
    to_end = [f'{element}.press("ControlOrMeta+End")'] * action.step.elements[0].had_text
    return [*to_end, f"{element}.press_sequentially({action.text()})"]


def _press(action: Action) -> list[str]:
    if action.step.args.get("secret"):
        raise Unreplayable("its key was part of a password")
    held = f", delay={_held_ms(action)}" if "hold_seconds" in action.step.args else ""
    return [f"{action.page}.keyboard.press({literal(str(action.step.args['key']))}{held})"]


def _pick_options(action: Action) -> list[str]:
    lines, keyboard = [], f"{action.page}.keyboard"
    for index, option in enumerate(action.step.elements[1:], 1):
        if "scroll" in option.moves:
            raise Unreplayable("its option had to be found by scrolling")
        typing = f"{keyboard}.type({action.values.text(option.name)})"
        moves = {
            "click": [f"{action.element()}.click()"],
            "arrow": [f'{keyboard}.press("ArrowDown")'],
            "filter": [f'{keyboard}.press("ControlOrMeta+a")', typing],
        }
        lines += [line for move in option.moves for line in moves[move]]
        lines.append(f"{action.element(index)}.click()")
    return lines


def _select(action: Action) -> list[str]:
    if action.step.manner == "list":
        return _pick_options(action)
    labels = [action.values.text(str(label)) for label in action.step.args["labels"]]
    chosen = labels[0] if len(labels) == 1 else f"[{', '.join(labels)}]"
    return [f"{action.element()}.select_option({chosen})"]


def _sweep(action: Action) -> list[str]:
    """Scrolls a list from its start until the element is drawn."""
    has_pane = len(action.step.elements) > 1
    pane = action.element(1) if has_pane else f'{action.page}.locator("html")'
    return [
        f'{pane}.evaluate("(pane) => pane.scrollTo(0, 0)")',
        f"for _ in range({_MAX_STEPS}):",
        f"    {action.page}.wait_for_timeout(100)",
        f"    if {action.element()}.count():",
        "        break",
        f'    {pane}.evaluate("(pane) => pane.scrollBy(0, 0.85 * pane.clientHeight)")',
    ]


def _scroll(action: Action) -> list[str]:
    args = action.step.args
    if "direction" not in args:
        search = _sweep(action) if action.step.manner == "sweep" else []
        return [*search, f"{action.element()}.scroll_into_view_if_needed()"]
    pages = float(args.get("pages") or 1)
    across, down = (side * pages for side in _SIDES[args["direction"].removeprefix("DIRECTION_")])
    if not action.step.elements:
        width, height = action.viewport
        return [f"{action.page}.mouse.wheel({round(across * width)}, {round(down * height)})"]
    if action.step.manner == "wheel":
        turn = f"{action.page}.mouse.wheel({round(across * _NOTCH)}, {round(down * _NOTCH)})"
        return [action.pointing("hover"), turn]
    pane = action.element()
    if action.step.elements[0].kind == "iframe":
        by = f"scrollBy({across:g} * innerWidth, {down:g} * innerHeight)"
        return [f'{pane}.content_frame.locator("html").evaluate("() => {by}")']
    by = f"{across:g} * pane.clientWidth, {down:g} * pane.clientHeight"
    return [f'{pane}.evaluate("(pane) => pane.scrollBy({by})")']


def _drag(action: Action) -> list[str]:
    """Its elements are the goal, if it has one, then the source, then the places on the way."""
    elements, by = action.step.elements, action.step.args.get("by")
    held = []
    if "hold_seconds" in action.step.args:
        held = [f"{action.page}.wait_for_timeout({_held_ms(action)})"]
    if by is not None:
        source, moves = 0, _move_to(action, 0, _point(by))
    elif held or len(elements) > 2 or any(one.point or one.offset for one in elements):
        path = [*range(2, len(elements)), 0]
        source, moves = 1, [line for index in path for line in _move_to(action, index)]
    else:
        return [f"{action.element(1)}.drag_to({action.element(0)}, steps=10)"]
    mouse = f"{action.page}.mouse"
    press = [action.pointing("hover", index=source), f"{mouse}.down()", *held]
    return [*press, *moves, f"{mouse}.up()"]


def _move_to(action: Action, index: int, beyond: tuple[str, str] | None = None) -> list[str]:
    element, lines = action.step.elements[index], []
    if element.point:
        place = [*map(literal, element.point)]
    else:
        lines = [f"box = {action.element(index)}.bounding_box()"]
        inward = element.offset and map(literal, element.offset)
        middle = 'box["width"] / 2', 'box["height"] / 2'
        place = [f'box["{axis}"] + {by}' for axis, by in zip("xy", inward or middle, strict=True)]
    if beyond:
        place = [f"{start} + {by}" for start, by in zip(place, beyond, strict=True)]
    return [*lines, f"{action.page}.mouse.move({', '.join(place)}, steps=10)"]


def _highlight(action: Action) -> list[str]:
    if not (text := action.step.args.get("text")):
        return [f"{action.element()}.select_text()"]
    find = "(el, text) => { getSelection().collapse(el, 0); window.find(text) }"
    return [f'{action.element()}.evaluate("{find}", {action.values.text(str(text))})']


def _upload(action: Action) -> list[str]:
    files = f"[{', '.join(action.values.text(str(path)) for path in action.step.args['paths'])}]"
    if action.step.elements[0].kind == "file" and action.step.elements[0].tag == "input":
        return [f"{action.element()}.set_input_files({files})"]
    if action.step.manner == "drop":
        return [f'{action.element()}.drop({{"files": {files}}})']
    return [
        f"with {action.page}.expect_file_chooser() as chooser:",
        f"    {action.element()}.click()",
        f"chooser.value.set_files({files})",
    ]


def _goto(action: Action) -> list[str]:
    url, lines = str(action.step.args["url"]), []
    if action.step.args.get("share_folder"):
        serving, url = shared_folders.opening(action.page, url)
        lines.append(serving)
    url = action.values.url(url)
    if action.step.caused.download:
        # `goto` raises when what it opens is a download.
        return [*lines, f'{action.page}.evaluate("(url) => location.assign(url)", {url})']
    return [*lines, f"{action.page}.goto({url})"]


def _wait(action: Action) -> list[str]:
    step, patience = action.step, expectations.patience(action.step)
    if "url" in step.args:
        return [
            expectations.url_matches(action.page, expectations.glob_pattern(step.args["url"]), step)
        ]
    if "seconds" in step.args:
        return []
    text = expectations.shows(
        action.page, action.values.text(str(step.args.get("text") or step.args["gone"]))
    )
    if "gone" in step.args:
        return [f"expect({text}).to_have_count({', '.join(filter(None, ['0', patience]))})"]
    return [f"expect({text}.first).to_be_visible({patience})"]


def _script(action: Action) -> list[str]:
    args, count = action.step.args, len(action.step.elements)
    source, on = str(args["source"]).strip().removesuffix(";"), action.page
    params = [literal(json.loads(args["params"]))] if "params" in args else []
    if args.get("statements"):
        if "await" in source:
            raise Unreplayable("Playwright cannot await among statements")
    elif count > 1 or _NEEDS_WRAPPING.search(source):
        # As browserd calls it: awaited, whatever comments stand round it, with all its arguments.
        value = f"await (async () => {{ if (1) return 0, {source}\nelse; }})()"
        source = f"async (args) => {{ const it = {value}; return it?.apply ? it(...args) : it }}"
        elements = [f"{action.element(n)}.element_handle()" for n in range(count)]
        params = [f"[{', '.join(elements + params)}]"]
    elif count:
        on = action.element()
    return [f"result = {on}.evaluate({', '.join([block(source), *params])})"]


def _playwright(action: Action) -> list[str]:
    args = action.step.args
    if args.get("async"):
        raise Unreplayable("it is an async script")
    if not args["file"]:
        raise Unreplayable("a program did it, through Playwright")
    run = f'runpy.run_path({literal(str(args["file"]))})["run"]'
    return [f"result = {run}({action.page}, {literal(json.loads(args['params']))})"]


def _clipboard(action: Action) -> list[str]:
    copy = (
        "(text) => { addEventListener('copy', (event) => { event.clipboardData.setData("
        "'text/plain', text); event.preventDefault(); event.stopImmediatePropagation() }, "
        "{ capture: true, once: true }); document.execCommand('copy') }"
    )
    return [f'{action.page}.evaluate("{copy}", {action.text()})']


def _call(action: Action) -> list[str]:
    raise Unreplayable("Playwright cannot call a page's tool")


def _expect(action: Action) -> list[str]:
    def assertion(state: dict[str, Any]) -> str:
        name, element = state["name"], action.element()
        is_wanted = not state.get("negated")
        kind, tag = action.step.elements[0].kind, action.step.elements[0].tag
        value = action.values.text(str(state["value"])) if "value" in state else ""
        if name in ("gone", "visible"):
            method, arguments, is_wanted = "to_be_visible", "", is_wanted == (name == "visible")
        elif name == "value" and tag == "select":
            element, method, arguments = (
                f'{element}.locator("option:checked")',
                "to_have_text",
                value,
            )
        elif name in ("value", "text") and tag in ("input", "textarea"):
            holds = f"re.compile(re.escape({value}), re.I)" if name == "text" else value
            method, arguments = "to_have_value", holds
        elif name == "text" or (name == "value" and kind in ("editor", "combobox")):
            method, arguments = "to_contain_text", f"{value}, ignore_case=True"
        elif name in ("placeholder", "min", "max", "title"):
            method, arguments = "to_have_attribute", f"{literal(name)}, {value}"
        elif name in _ASSERTIONS and not value:
            method, arguments = _ASSERTIONS[name]
        else:
            raise Unreplayable(f"Playwright has no assertion for the state {name}")
        given = ", ".join(filter(None, [arguments, expectations.patience(action.step)]))
        return f"expect({element}).{'not_' * (not is_wanted)}{method}({given})"

    return [*map(assertion, action.step.args["states"])]


def _handoff(action: Action) -> list[str]:
    deeds = "; ".join(map(str, action.step.args.get("did", ())))[:200]
    raise Unreplayable("a person did it" + f": they {deeds}" * bool(deeds))


def _on_element(method: str) -> Callable[[Action], list[str]]:
    return lambda action: [f"{action.element()}.{method}()"]


def _on_page(method: str) -> Callable[[Action], list[str]]:
    return lambda action: [f"{action.page}.{method}()"]


VERBS: dict[str, Callable[[Action], list[str]]] = {
    "click": _repeated(_click),
    "fill": _fill,
    "type": _type,
    "press": _repeated(_press),
    "expand": _use_part,
    "collapse": _use_part,
    "select": _select,
    "scroll": _scroll,
    "drag": _drag,
    "highlight": _highlight,
    "upload": _upload,
    "goto": _goto,
    "wait": _wait,
    "script": _script,
    "playwright": _playwright,
    "clipboard": _clipboard,
    "handoff": _handoff,
    "expect": _expect,
    "call": _call,
    "back": _on_page("go_back"),
    "forward": _on_page("go_forward"),
    "reload": _on_page("reload"),
    "dblclick": lambda action: [action.pointing("dblclick")],
    "hover": lambda action: [action.pointing("hover")],
    **{verb: _on_element(verb) for verb in ("check", "uncheck")},
}
