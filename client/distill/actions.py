"""Writes the Playwright code for each verb. A verb's function returns the lines for one step."""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from browserd.v1 import act_pb2

from ..core.flows.requests import text_entered_by
from ..core.trace_format import Element, Step
from .expectations import STATE_ASSERTIONS, timeout_seconds
from .source import MASK, Values, block, in_any_case, literal

_WHEEL_NOTCH_PIXELS = 100
# A loop in a script gives up after this many turns.
_MAX_LOOP_TURNS = 1000
_DIRECTION_VECTORS = {
    act_pb2.DIRECTION_UP: (0, -1),
    act_pb2.DIRECTION_DOWN: (0, 1),
    act_pb2.DIRECTION_LEFT: (-1, 0),
    act_pb2.DIRECTION_RIGHT: (1, 0),
}
_ROW_VERBS = ("click", "dblclick", "hover", "check", "uncheck", "select", "fill")
_READERS = {form: f"read_{form}" for form in ("csv", "jsonl", "text", "markdown")}
# What Playwright would misread: a comment at either end, an object, or an await outside a function.
_NEEDS_WRAPPING = re.compile(r"\A[/{]|(?://[^\n]*|\*/)\Z|\A(?!async\b).*\bawait\b", re.S)


class Unreplayable(Exception):
    """A step cannot be written as Playwright code. The message says why."""


@dataclass(frozen=True)
class Action:
    step: Step
    request: act_pb2.Step
    # The name of the script's variable for the step's tab.
    page: str
    values: Values
    viewport: tuple[int, int]

    def element(self, index: int = 0) -> str:
        """Returns the code for the locator of the step's element at `index`."""
        element = self.step.elements[index]
        if not element.locator:
            raise Unreplayable(element.locator_note)
        if MASK in element.locator:
            raise Unreplayable("its element is known only by a secret")
        # An element that was already gone has no tag, and was known only by the words given for it.
        is_absent = self.step.verb == "expect" and not element.tag
        code = self.values.locator(element.locator, self.page, whole_names=not is_absent)
        return self._in_its_row(code, element) if self.step.verb in _ROW_VERBS else code

    def _in_its_row(self, code: str, element: Element) -> str:
        """Confines a locator to the row that has a parameter, if its element's row had that.

        A row's button needs no row to be unique while the list has only one.
        """
        if not element.row_css or ".content_frame" in element.locator:
            return code
        for part, is_code in self.values.split(element.row, re.escape):
            # A short number is too likely to be in a row by chance.
            if is_code and part not in code and not self.values.is_short_number(part):
                code = f"in_row({code}, {literal(element.row_css)}, {part})"
        return code

    def with_timeout(self, *arguments: str) -> str:
        """Returns an assertion's arguments, with a timeout if the step was slow."""
        seconds = timeout_seconds(self.step.ms)
        return ", ".join(filter(None, [*arguments, f"timeout={seconds}_000" if seconds else ""]))

    def pointer_call(self, method: str, *options: str, index: int = 0) -> str:
        """Returns a `click`, `dblclick` or `hover` call, at the point if the step named one."""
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
        """Returns the code for the step's text: a literal, a parameter, a file or a secret."""
        if self.step.is_secret:
            return self.values.secret(self.step.variable)
        if path := self.request.fill.path or self.request.type.path:
            return f'pathlib.Path({self.values.text(path)}).read_text(encoding="utf-8-sig")'
        return self.values.text(text_entered_by(self.request))


def _point(point: act_pb2.Point) -> tuple[str, str]:
    return literal(point.x), literal(point.y)


def _ms(seconds: float) -> int:
    return round(seconds * 1000)


def _click(action: Action) -> list[str]:
    click = action.request.click
    options = ['button="right"'] if click.right else []
    options += [f"delay={_ms(click.hold_seconds)}"] if click.hold_seconds else []
    if click.modifiers and (click.HasField("at") or action.step.elements[0].point):
        raise Unreplayable("it holds a key down while it clicks on a point")
    if click.HasField("at"):
        return [f"{action.page}.mouse.click({', '.join([*_point(click.at), *options])})"]
    options += [f"modifiers={literal(list(click.modifiers))}"] if click.modifiers else []
    element = action.step.elements[0]
    if element.in_scaled_frame and element.kind in ("a", "button") and not options:
        why = "# Playwright's pointer misses inside a scaled frame."
        return [why, f'{action.element()}.press("Enter")']
    return [action.pointer_call("click", *options)]


def _repeated(lines_of: Callable[[Action], list[str]]) -> Callable[[Action], list[str]]:
    """Wraps a verb's function so that its lines are put in a loop for --times."""

    def lines(action: Action) -> list[str]:
        if not (times := action.request.click.times or action.request.press.times):
            return lines_of(action)
        return [f"for _ in range({times}):", *(f"    {line}" for line in lines_of(action))]

    return lines


def _set_slider(action: Action) -> list[str]:
    """Returns code that moves a slider by the keys that were seen to work, or else by dragging."""
    if keys := action.step.elements[0].moves:
        up, down = map(literal, keys)
        return [f"step_slider({action.element()}, {action.text()}, {up}, {down})"]
    return [f"drag_slider({action.element()}, {action.text()})"]


def _operate_part(action: Action) -> list[str]:
    """Returns code that operates a part of a widget, such as a star or a tree node's toggle.

    That part is the step's second element, which is absent if there was nothing to do.
    """
    if len(action.step.elements) == 1:
        return []
    [move] = action.step.elements[1].moves or ["click"]
    if move == "Escape":
        return [f'{action.page}.keyboard.press("Escape")']
    return [f"{action.element(1)}.{'click()' if move == 'click' else f'press({literal(move)})'}"]


def _fill(action: Action) -> list[str]:
    element, keyboard, step = action.element(), f"{action.page}.keyboard", action.step
    if step.manner == "steps":
        return _set_slider(action)
    if step.manner == "stars":
        return _operate_part(action)
    if action.request.fill.format:
        repaste = ", repaste=True" if step.manner == "repaste" else ""
        return [f"fill_markdown({element}, {action.text()}{repaste})"]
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
    to_end = [f'{element}.press("ControlOrMeta+End")'] if action.step.elements[0].had_text else []
    return [*to_end, f"{element}.press_sequentially({action.text()})"]


def _press(action: Action) -> list[str]:
    if action.step.is_secret:
        raise Unreplayable("its key was part of a password")
    press = action.request.press
    held = f", delay={_ms(press.hold_seconds)}" if press.hold_seconds else ""
    return [f"{action.page}.keyboard.press({literal(press.key)}{held})"]


def _pick_options(action: Action) -> list[str]:
    """Returns code that opens a custom list as the recording did, and clicks each option."""
    lines, keyboard = [], f"{action.page}.keyboard"
    for index, option in enumerate(action.step.elements[1:], 1):
        typing = f"{keyboard}.type({action.values.name(option.name)})"
        moves = {
            "click": [f"{action.element()}.click()"],
            "arrow": [f'{keyboard}.press("ArrowDown")'],
            "filter": [f'{keyboard}.press("ControlOrMeta+a")', typing],
            "scroll": [],
        }
        lines += [line for move in option.moves for line in moves[move]]
        # Another value of a parameter may lie further down the list than the recorded one.
        if "scroll" in option.moves or option.name in action.values.params.values():
            lines.append(f"seek_option({action.element()}, {action.element(index)})")
        lines.append(f"{action.element(index)}.click()")
    return lines


def _select(action: Action) -> list[str]:
    if action.step.manner == "list":
        return _pick_options(action)
    labels = map(action.values.text, action.request.select.labels)
    return [f"chosen_label = choose({', '.join([action.element(), *labels])})"]


def _set_box(action: Action) -> list[str]:
    """Returns code that sets a checkbox. One that keeps no state of its own is only clicked."""
    return [f"{action.element()}.{action.step.manner or action.step.verb}()"]


def _scroll_until_rendered(action: Action) -> list[str]:
    """Returns code that scrolls a list from its start until the element is drawn."""
    has_pane = len(action.step.elements) > 1
    pane = action.element(1) if has_pane else f'{action.page}.locator("html")'
    return [
        f'{pane}.evaluate("(pane) => pane.scrollTo(0, 0)")',
        f"for _ in range({_MAX_LOOP_TURNS}):",
        f"    {action.page}.wait_for_timeout(100)",
        f"    if {action.element()}.count():",
        "        break",
        f'    {pane}.evaluate("(pane) => pane.scrollBy(0, 0.85 * pane.clientHeight)")',
    ]


def _scroll(action: Action) -> list[str]:
    scroll = action.request.scroll
    if not scroll.HasField("direction"):
        search = _scroll_until_rendered(action) if action.step.manner == "sweep" else []
        return [*search, f"{action.element()}.scroll_into_view_if_needed()"]
    across, down = (side * (scroll.pages or 1) for side in _DIRECTION_VECTORS[scroll.direction])
    if not action.step.elements:
        width, height = action.viewport
        return [f"{action.page}.mouse.wheel({round(across * width)}, {round(down * height)})"]
    if action.step.manner == "wheel":
        x, y = round(across * _WHEEL_NOTCH_PIXELS), round(down * _WHEEL_NOTCH_PIXELS)
        turn = f"{action.page}.mouse.wheel({x}, {y})"
        return [action.pointer_call("hover"), turn]
    pane = action.element()
    if action.step.elements[0].kind == "iframe":
        by = f"scrollBy({across:g} * innerWidth, {down:g} * innerHeight)"
        return [f'{pane}.content_frame.locator("html").evaluate("() => {by}")']
    by = f"{across:g} * pane.clientWidth, {down:g} * pane.clientHeight"
    return [f'{pane}.evaluate("(pane) => pane.scrollBy({by})")']


def _drag(action: Action) -> list[str]:
    """Returns code for a drag.

    Its elements are the goal, if any, then the source, then the places on the way.
    """
    elements, drag = action.step.elements, action.request.drag
    held = []
    if drag.hold_seconds:
        held = [f"{action.page}.wait_for_timeout({_ms(drag.hold_seconds)})"]
    if drag.HasField("by"):
        source, moves = 0, _move_to(action, 0, _point(drag.by))
    elif held or len(elements) > 2 or any(element.point or element.offset for element in elements):
        path = [*range(2, len(elements)), 0]
        source, moves = 1, [line for index in path for line in _move_to(action, index)]
    else:
        return [f"{action.element(1)}.drag_to({action.element(0)}, steps=10)"]
    mouse = f"{action.page}.mouse"
    press = [action.pointer_call("hover", index=source), f"{mouse}.down()", *held]
    return [*press, *moves, f"{mouse}.up()"]


def _move_to(action: Action, index: int, extra_offset: tuple[str, str] | None = None) -> list[str]:
    """Returns code that moves the mouse to an element, or to the offset `extra_offset` from it."""
    element, lines = action.step.elements[index], []
    if element.point:
        place = [*map(literal, element.point)]
    else:
        lines = [f"box = {action.element(index)}.bounding_box()"]
        inward = element.offset and map(literal, element.offset)
        middle = 'box["width"] / 2', 'box["height"] / 2'
        place = [f'box["{axis}"] + {by}' for axis, by in zip("xy", inward or middle, strict=True)]
    if extra_offset:
        place = [f"{start} + {by}" for start, by in zip(place, extra_offset, strict=True)]
    return [*lines, f"{action.page}.mouse.move({', '.join(place)}, steps=10)"]


def _highlight(action: Action) -> list[str]:
    if not (text := action.request.highlight.text):
        return [f"{action.element()}.select_text()"]
    find = "(el, text) => { getSelection().collapse(el, 0); window.find(text) }"
    return [f'{action.element()}.evaluate("{find}", {action.values.text(text)})']


def _upload(action: Action) -> list[str]:
    files = f"[{', '.join(map(action.values.text, action.request.upload.paths))}]"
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
    url, lines = action.request.goto.url, []
    if action.request.goto.share_folder:
        parts = urlsplit(url)
        # No other page can guess this origin, since the session's is a secret.
        origin = f"https://{hashlib.sha256(parts.netloc.encode()).hexdigest()[:16]}.folder.invalid"
        folder = posixpath.dirname(unquote(parts.path))
        lines.append(f"share_folder({action.page}, {literal(origin)}, {literal(folder)})")
        url = origin + url.removeprefix(f"{parts.scheme}://{parts.netloc}")
    url = action.values.url(url)
    if action.step.caused.download:
        # `goto` raises when what it opens is a download.
        return [*lines, f'{action.page}.evaluate("(url) => location.assign(url)", {url})']
    goto = f"{action.page}.goto({url})"
    return [*lines, f"check.loaded({goto})" if 0 < action.step.caused.status < 400 else goto]


def _wait(action: Action) -> list[str]:
    wait = action.request.wait
    if wait.HasField("seconds"):
        return []
    if wait.HasField("url"):
        parts = re.split(r"\*+", wait.url)
        escaped = [f"re.escape({action.values.name(part, wrapper='quote({})')})" for part in parts]
        pattern = f"""re.compile(".*".join([{", ".join(escaped)}]) + "$")"""
        return [f"expect({action.page}).to_have_url({action.with_timeout(pattern)})"]
    text = action.values.name(wait.text or wait.gone, in_any_case)
    shown = f"{action.page}.get_by_text({text}).filter(visible=True)"
    if wait.HasField("gone"):
        return [f"expect({shown}).to_have_count({action.with_timeout('0')})"]
    return [f"expect({shown}.first).to_be_visible({action.with_timeout()})"]


def _snapshot(action: Action) -> list[str]:
    """Returns code that reads what a last `snapshot --as` or `--find` read."""
    args = action.step.args
    part = action.element() if action.step.elements else f'{action.page}.locator("body")'
    if "find" in args:
        pattern = action.values.name(str(args["find"]), in_any_case, "re.escape({})")
        return [f"result = read_matches({part}, {pattern})"]
    return [f"result = {_READERS[args['format']]}({part})"]


def _script(action: Action) -> list[str]:
    """Returns code that evaluates the step's JavaScript."""
    args, count = action.step.args, len(action.step.elements)
    source, on = str(args["source"]).strip().removesuffix(";"), action.page
    params = [literal(json.loads(args["params"]))] if "params" in args else []
    if args.get("statements"):
        if "await" in source:
            raise Unreplayable("Playwright cannot await among statements")
    elif count > 1 or _NEEDS_WRAPPING.search(source):
        # The script is called as browserd calls it: awaited, whatever comments stand round it, with
        # all its arguments.
        value = f"await (async () => {{ if (1) return 0, {source}\nelse; }})()"
        source = f"async (args) => {{ const it = {value}; return it?.apply ? it(...args) : it }}"
        elements = [f"{action.element(n)}.element_handle()" for n in range(count)]
        params = [f"[{', '.join(elements + params)}]"]
    elif count:
        on = action.element()
    return [f"result = {on}.evaluate({', '.join([block(source), *params])})"]


def _playwright(action: Action) -> list[str]:
    """Returns code that runs the Playwright script which the step ran."""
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
    step = action.step
    text = action.text() if step.is_secret else action.values.text(str(step.args["text"]))
    return [f'{action.page}.evaluate("{copy}", {text})']


def _call(action: Action) -> list[str]:
    raise Unreplayable("Playwright cannot call a page's tool")


def _expect(action: Action) -> list[str]:
    def assertion(state: act_pb2.Expectation) -> str:
        name, element = state.name, action.element()
        is_positive = not state.negated
        kind, tag = action.step.elements[0].kind, action.step.elements[0].tag
        value = action.values.name(state.value) if state.HasField("value") else ""
        if name in ("gone", "visible"):
            method, arguments = "to_be_visible", ""
            is_positive = is_positive == (name == "visible")
        elif name == "value" and tag == "select":
            element = f'{element}.locator("option:checked")'
            method, arguments = "to_have_text", value
        elif name in ("value", "text") and tag in ("input", "textarea"):
            holds = f"re.compile(re.escape({value}), re.I)" if name == "text" else value
            method, arguments = "to_have_value", holds
        elif name == "text" or (name == "value" and kind in ("editor", "combobox")):
            method, arguments = "to_contain_text", f"{value}, ignore_case=True"
        elif name in ("placeholder", "min", "max", "title"):
            method, arguments = "to_have_attribute", f"{literal(name)}, {value}"
        elif name in STATE_ASSERTIONS and not value:
            method, arguments = STATE_ASSERTIONS[name]
        else:
            raise Unreplayable(f"Playwright has no assertion for the state {name}")
        given = action.with_timeout(arguments)
        return f"expect({element}).{'' if is_positive else 'not_'}{method}({given})"

    return [*map(assertion, action.request.expect.states)]


def _handoff(action: Action) -> list[str]:
    user_actions = "; ".join(map(str, action.step.args.get("did", ())))[:200]
    raise Unreplayable(
        f"a person did it: they {user_actions}" if user_actions else "a person did it"
    )


def _on_element(method: str) -> Callable[[Action], list[str]]:
    """Returns the function for a verb that is one method of a locator."""
    return lambda action: [f"{action.element()}.{method}()"]


def _on_page(method: str) -> Callable[[Action], list[str]]:
    """Returns the function for a verb that is one method of a page."""
    return lambda action: [f"{action.page}.{method}()"]


VERBS: dict[str, Callable[[Action], list[str]]] = {
    "click": _repeated(_click),
    "fill": _fill,
    "type": _type,
    "press": _repeated(_press),
    "expand": _operate_part,
    "collapse": _operate_part,
    "select": _select,
    "scroll": _scroll,
    "drag": _drag,
    "highlight": _highlight,
    "upload": _upload,
    "goto": _goto,
    "wait": _wait,
    "snapshot": _snapshot,
    "script": _script,
    "playwright": _playwright,
    "clipboard": _clipboard,
    "handoff": _handoff,
    "expect": _expect,
    "call": _call,
    "back": _on_page("go_back"),
    "forward": _on_page("go_forward"),
    "reload": _on_page("reload"),
    "dblclick": lambda action: [action.pointer_call("dblclick")],
    "hover": lambda action: [action.pointer_call("hover")],
    **dict.fromkeys(("check", "uncheck"), _set_box),
}
