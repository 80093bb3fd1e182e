"""Puts a trace's steps together as one script."""

import re
from dataclasses import dataclass, field

from ..core.trace_format import Step, Trace, bad_trace
from . import expectations, shared_folders
from .actions import VERBS, Action, Unreplayable
from .source import MASK, Values, comment, literal

_INDENT = "    "
_SET_UP = {"emulate": "emulation", "route": "routes", "cookies": "cleared cookies"}
_MAIN = """

if __name__ == "__main__":
    with sync_playwright() as playwright:
        installed = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("BROWSERD_CHROMIUM") or installed,
            args=shlex.split(os.environ.get("BROWSERD_CHROMIUM_ARGS", "")),
            chromium_sandbox=os.geteuid() != 0,
        )
        context = browser.new_context(
            viewport={{"width": {}, "height": {}}},
            storage_state=os.environ.get("STORAGE_STATE") or None,
        )
        given = json.loads(sys.argv[1]) if sys.argv[1:] else {{}}
        print(json.dumps(run(context.new_page(), given)))
"""


@dataclass
class Flow:
    source: str
    # The step of each line of the source, by its number.
    steps: dict[int, Step]
    warnings: list[str]
    variables: list[str]
    needs_state: bool


@dataclass
class _Body:
    values: Values
    viewport: tuple[int, int]
    lines: list[tuple[Step, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The variable of each tab.
    pages: dict[int, str] = field(default_factory=dict)
    titles: dict[int, str] = field(default_factory=dict)

    def page(self, tab: int) -> str:
        return self.pages.setdefault(tab, f"tab{tab}" if self.pages else "page")

    def warn(self, step: Step, problem: str) -> list[str]:
        self.warnings.append(text := f"step {step.step} {problem}")
        return [comment(text)]

    def add(self, step: Step, answers: list[Step], following: Step | None) -> None:
        """`answers` are to the dialogs that came after it."""
        try:
            lines = self._written(step, answers, following)
        except Unreplayable as why:
            self.warn(step, problem := f"cannot be replayed: {why} ({step.outcome})")
            lines = [f"raise NotImplementedError({literal(f'step {step.step} {problem}')})"]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise bad_trace(f"step {step.step} of the trace lacks what its verb needs") from None
        self.lines += [(step, line) for line in lines]

    def _written(self, step: Step, answers: list[Step], following: Step | None) -> list[str]:
        if step.verb in _SET_UP:
            return self.warn(step, f"is left out: the script does not repeat {_SET_UP[step.verb]}")
        if step.verb == "state":
            return [comment("This needs the logins that the session was given: see STORAGE_STATE.")]
        if step.verb == "move":
            raise Unreplayable("the trace has a gap here")
        opens = str(step.args.get("url" if step.verb == "goto" else "open", ""))
        if step.args.get("cut") and MASK not in opens:
            raise Unreplayable("part of it was a secret, or too long to record")
        if step.verb != "tab" and step.verb not in VERBS:
            raise Unreplayable("this browserd does not know its verb")
        if self.pages and step.tab not in self.pages:
            raise Unreplayable(f"it is in tab {step.tab}, which no step of the script opens")
        page, last = self.page(step.tab), (answers or [step])[-1]
        action = Action(step, page, self.values, self.viewport)
        lines = self._tab(step, page) if step.verb == "tab" else VERBS[step.verb](action)
        # A tab may open after the reply to the step that asked for it.
        seen = [*step.caused.opened, *last.caused.opened, *([following.tab] if following else [])]
        if opened := next((tab for tab in seen if tab and tab not in self.pages), 0):
            lines = _inside(f"with {page}.context.expect_page() as opened:", lines)
            lines.append(f"{self.page(opened)} = opened.value")
        if step.caused.download or last.caused.download:
            lines = _inside(f"with {page}.expect_download() as download:", lines)
            lines.append("download.value.save_as(download.value.suggested_filename)")
        fragile = next((one.locator_note for one in step.elements if one.locator_note), "")
        fragile = fragile or "it is a point of the viewport" * ("at" in step.args)
        flags = self.warn(step, f"is fragile: {fragile}") if fragile else []
        return flags + self._answering(page, answers) + lines + self._expected(step, last)

    def _expected(self, step: Step, last: Step) -> list[str]:
        if last.caused.tab not in self.pages:
            return []
        seen = Step(
            last.step,
            step.verb,
            True,
            "",
            step.args,
            step.tab,
            step.url,
            [],
            last.caused,
            step.ms + last.ms,
        )
        tab, old_title = last.caused.tab, self.titles.get(last.caused.tab, "")
        self.titles[tab] = last.caused.title or old_title
        lines = expectations.after(seen, self.pages[tab], self.values.params.values(), old_title)
        return [] if step.verb == "tab" and "open" not in step.args else lines

    def _tab(self, step: Step, page: str) -> list[str]:
        args = step.args
        if "open" in args:
            new = self.page(step.caused.tab)
            opening = [f"{new}.goto({self.values.url(args['open'])})"] if args["open"] else []
            return [f"{new} = {page}.context.new_page()", *opening]
        if "list" in args:
            return []
        if not (chosen := self.pages.get(args.get("use") or args.get("close") or step.tab)):
            raise Unreplayable("no step of the script opens that tab")
        return [f"{chosen}.{'bring_to_front' if 'use' in args else 'close'}()"]

    def _answering(self, page: str, answers: list[Step]) -> list[str]:
        def answer(step: Step) -> str:
            if step.args.get("cut"):
                raise Unreplayable("the answer to its dialog was a secret")
            text = self.values.text(str(step.args["text"])) if "text" in step.args else ""
            deed = f"accept({text})" if step.args.get("accept") else "dismiss()"
            return f"lambda dialog: dialog.{deed}"

        handler = ""
        for step in reversed(answers):
            # Each listens for the next before it answers its own.
            first = f'{page}.once("dialog", {handler}) or ' if handler else ""
            handler = answer(step).replace(": ", f": {first}", 1)
        return [f'{page}.once("dialog", {handler})'] if handler else []


def _inside(heading: str, lines: list[str]) -> list[str]:
    if not lines:
        raise Unreplayable("the page did something by itself during a pause")
    return [heading, *(_INDENT + line for line in lines)]


def _grouped(steps: list[Step]) -> list[tuple[Step, list[Step]]]:
    """Each step that was performed, with the answers to dialogs that follow it."""
    groups: list[tuple[Step, list[Step]]] = []
    for step in (step for step in steps if step.ok):
        if step.verb != "dialog":
            groups.append((step, []))
        elif groups:
            groups[-1][1].append(step)
    return groups


def distill(
    trace: Trace, chosen: range, params: dict[str, str], with_earlier: bool = False
) -> Flow:
    """`with_earlier` also repeats the steps before those chosen, to reach their state."""
    steps = [step for step in trace.steps if step.step in chosen]
    if not (groups := _grouped(steps)):
        raise bad_trace("no step that succeeded is among those chosen")
    first = next((step for step, _ in groups if step.url), groups[0][0])
    if first.verb != "goto" and first.url.startswith("http"):
        groups.insert(0, (Step(first.step, "goto", True, "", {"url": first.url}, first.tab), []))
    if with_earlier:
        groups = _grouped([step for step in trace.steps if step.step < chosen.start]) + groups
    urls = (str(step.args.get("url", "")) for step, _ in groups if step.verb == "goto")
    urls = (url for url in urls if MASK not in url)
    base = next(
        filter(
            None,
            (re.match(r"https?://[^/?#]+", url) for url in urls if ".local.invalid/" not in url),
        ),
        None,
    )
    values = Values(params, base[0] if base else "")
    body = _Body(values, trace.viewport or (1280, 720))
    for (step, answers), (following, _) in zip(groups, [*groups[1:], (None, [])], strict=True):
        body.add(step, answers, following)
    numbers = {step.step for step in trace.steps}
    if lost := [n for n in range(chosen.start, steps[-1].step)[:100_000] if n not in numbers]:
        body.warnings.append(f"the trace no longer has {len(lost)} of the steps, from {lost[0]}")
    if unused := params.keys() - values.used:
        raise bad_trace(f"no step has the value of --param {min(unused)}")
    needs_state = any(step.verb == "state" and step.step < chosen.stop for step in trace.steps)
    return _assembled(body, needs_state)


def _assembled(body: _Body, needs_state: bool) -> Flow:
    values, code = body.values, "\n".join(line for _, line in body.lines)
    defaults = ({"base_url": values.base_url} if values.base_url else {}) | values.params
    modules = {"json", "os", "shlex", "shutil", "sys"} | set(
        re.findall(r"\b(re(?=\.compile)|runpy|pathlib(?=\.Path))\b", code)
    )
    helpers = []
    if any(step.args.get("share_folder") for step, _ in body.lines):
        modules, helpers = modules | shared_folders.MODULES, shared_folders.HELPER.split("\n")
    head = [
        '"""Run it with `python FILE [PARAMS_JSON]`, or on a session with `session run FILE`."""',
        "",
        *(f"import {module}" for module in sorted(modules)),
        "",
        f"from playwright.sync_api import {'expect, ' * ('expect(' in code)}sync_playwright",
        "",
        "DEFAULTS = {",
        *(f"{_INDENT}{literal(name)}: {literal(value)}," for name, value in defaults.items()),
        "}",
        "",
        "",
        *helpers,
        "def run(page, params):",
        f"{_INDENT}params = DEFAULTS | params",
    ]
    lines, steps = list(head), {}
    for step, line in body.lines:
        if not line.startswith(("expect(", _INDENT)) and lines[-1].lstrip().startswith("expect("):
            lines.append("")
        for part in (_INDENT + line).split("\n"):
            lines.append(part)
            steps[len(lines)] = step
    if any(line.lstrip().startswith("result = ") for _, line in body.lines):
        lines.append(f"{_INDENT}return result")
    source = "\n".join(lines) + "\n" + _MAIN.format(*body.viewport)
    return Flow(source, steps, body.warnings, list(values.variables), needs_state)
