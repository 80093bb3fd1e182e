"""Puts a flow's steps together as one script."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ..core.flows.effects import place_of
from ..core.flows.model import WAITING_VERBS, FlowStep, flow_of
from ..core.flows.requests import text_entered_by, url_opened_by
from ..core.trace_format import Step, Trace, bad_trace
from . import expectations
from .actions import VERBS, Action, Unreplayable
from .bundling import bundle
from .source import MASK, ORIGIN, Values, comment, literal

# These are the numbers that a second run saw change, by the number of their step.
Varied = Mapping[int, Collection[str]]

_INDENT = "    "
_SKIPPED_SETUP_VERBS = {"emulate": "emulation", "route": "routes", "cookies": "cleared cookies"}
_DOCSTRING = (
    '"""Run it with `python FILE [PARAMS_JSON]`, or on a session with `session run FILE`."""'
)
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
class Script:
    """A finished script, with what is needed to run it and to explain its failure."""

    source: str
    # The step of each line of the source, by its number.
    steps: dict[int, Step]
    warnings: list[str]
    variables: list[str]
    needs_state: bool


@dataclass
class _Body:
    """The lines of the script's `run` function, as they are collected."""

    values: Values
    viewport: tuple[int, int]
    # This is None unless a second run has shown which numbers are steady.
    varied: Varied | None
    lines: list[tuple[Step, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The name of the script's variable for each tab.
    pages: dict[int, str] = field(default_factory=dict)

    def page(self, tab: int) -> str:
        """Returns the name of a tab's variable, and assigns one at its first use."""
        return self.pages.setdefault(tab, f"tab{tab}" if self.pages else "page")

    def warn(self, step: Step, problem: str) -> list[str]:
        """Records a warning about a step, and returns it as a comment for the script."""
        self.warnings.append(text := f"step {step.step} {problem}")
        return [comment(text)]

    def add(self, group: list[FlowStep], following: Step | None) -> None:
        """Appends the code for a step, which comes with the answers to its dialogs."""
        step, used_before = group[0].recorded, set(self.values.used)
        try:
            lines = self._step_lines(group, following)
        except Unreplayable as why:
            self.warn(step, problem := f"cannot be replayed: {why} ({step.outcome})")
            lines = [f"raise NotImplementedError({literal(f'step {step.step} {problem}')})"]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise bad_trace(f"step {step.step} of the trace lacks what its verb needs") from None
        # A second run has shown which numbers are steady only for the values that it was given.
        for name in sorted(self.values.used - used_before) if self.varied is not None else ():
            is_same = f"params[{literal(name)}] == DEFAULTS[{literal(name)}]"
            self.lines.append((step, f"check.numbers_are_steady &= {is_same}"))
        self.lines += [(step, line) for line in lines]

    def _step_lines(self, group: list[FlowStep], following: Step | None) -> list[str]:
        """Returns a step's code, with its dialogs, new tabs, downloads and checks."""
        step, *answers = (member.recorded for member in group)
        if step.verb in _SKIPPED_SETUP_VERBS:
            return self.warn(
                step, f"is left out: the script does not repeat {_SKIPPED_SETUP_VERBS[step.verb]}"
            )
        if step.verb == "state":
            return [comment("This needs the logins that the session was given: see STORAGE_STATE.")]
        if step.verb == "move":
            raise Unreplayable("the trace has a gap here")
        withheld = {member.recorded.caused.withheld for member in group}
        if "held" in withheld:
            raise Unreplayable("its write was held for a person to decide")
        request = group[0].request
        if step.is_cut and MASK not in url_opened_by(request):
            raise Unreplayable("part of it was a secret, or too long to record")
        if step.verb != "tab" and step.verb not in VERBS:
            raise Unreplayable("this browserd does not know its verb")
        if self.pages and step.tab not in self.pages:
            raise Unreplayable(f"it is in tab {step.tab}, which no step of the script opens")
        page, last = self.page(step.tab), (answers or [step])[-1]
        action = Action(step, request, page, self.values, self.viewport)
        lines = self._tab_lines(action) if step.verb == "tab" else VERBS[step.verb](action)
        # A tab may open after the reply to the step that asked for it.
        seen = [*step.caused.opened, *last.caused.opened, *([following.tab] if following else [])]
        if opened := next((tab for tab in seen if tab and tab not in self.pages), 0):
            lines = _with_block(f"with {page}.context.expect_page() as opened:", lines)
            lines.append(f"{self.page(opened)} = opened.value")
        if step.caused.download or last.caused.download:
            lines = _with_block(f"with {page}.expect_download() as download:", lines)
            lines.append("download.value.save_as(download.value.suggested_filename)")
        fragile = next(
            (element.locator_note for element in step.elements if element.locator_note), ""
        )
        if not fragile and request.click.HasField("at"):
            fragile = "it is a point of the viewport"
        flags = self.warn(step, f"is fragile: {fragile}") if fragile else []
        if "refused" in withheld:
            flags += self.warn(step, "had a write refused, which the script would send")
        if not step.ok:
            flags += self.warn(step, f"failed ({step.outcome}), and is kept since it had an effect")
        handlers = self._dialog_handler_lines(page, group[1:], bool(last.caused.dialog))
        lines = handlers + lines + self._check_lines(group, following)
        arguments = [str(step.step), *([] if step.verb in WAITING_VERBS else [page])]
        ms = max(member.recorded.ms + 1000 * member.late_seconds for member in group)
        if seconds := expectations.timeout_seconds(ms):
            arguments.append(f"seconds={seconds}")
        heading = f"with check.step({', '.join(arguments)}):"
        if lines and (pause := round(group[0].pause_seconds, 1)):
            lines.insert(0, f"check.pause({page}, {pause})")
        return flags + (_with_block(heading, lines) if lines else [])

    def _check_lines(self, group: list[FlowStep], following: Step | None) -> list[str]:
        """Returns the checks of a step, whose effects may have come after its dialogs."""
        step, page = group[0].recorded, self.pages.get(group[-1].recorded.caused.tab)
        if not page:
            return []
        caused = [effect for member in group for effect in member.caused]
        if step.verb == "tab" and not group[0].request.tab.HasField("open"):
            return []
        whole = FlowStep(step, caused, group[-1].removed)
        varied = (self.varied or {}).get(step.step, ())
        return expectations.after(whole, following, page, self.values, varied)

    def _tab_lines(self, action: Action) -> list[str]:
        """Returns the code for a step of the verb `tab`."""
        tab = action.request.tab
        if tab.HasField("open"):
            new = self.page(action.step.caused.tab)
            opening = [f"{new}.goto({self.values.url(tab.open)})"] if tab.open else []
            return [f"{new} = {action.page}.context.new_page()", *opening]
        if tab.HasField("list"):
            return []
        if not (chosen := self.pages.get(tab.use or tab.close or action.step.tab)):
            raise Unreplayable("no step of the script opens that tab")
        return [f"{chosen}.{'bring_to_front' if tab.HasField('use') else 'close'}()"]

    def _dialog_handler_lines(
        self, page: str, answers: list[FlowStep], leaves_one: bool
    ) -> list[str]:
        """Returns the code that registers handlers to answer the coming dialogs in order.

        `leaves_one` says that the last of them was not answered, so that it is only dismissed.
        """

        def answer(step: FlowStep) -> str:
            if step.recorded.is_cut:
                raise Unreplayable("the answer to its dialog was a secret")
            dialog = step.request.dialog
            text = self.values.text(dialog.text) if dialog.HasField("text") else ""
            method_call = f"accept({text})" if dialog.accept else "dismiss()"
            return f"lambda dialog: check.note(dialog).{method_call}"

        handler = "lambda dialog: check.note(dialog).dismiss()" if leaves_one else ""
        for step in reversed(answers):
            # Each handler listens for the next dialog before it answers its own.
            first = f'{page}.once("dialog", {handler}) or ' if handler else ""
            handler = answer(step).replace(": ", f": {first}", 1)
        return [f'{page}.once("dialog", {handler})'] if handler else []


def _with_block(heading: str, lines: list[str]) -> list[str]:
    """Returns the lines indented under the heading of a `with` block."""
    if not lines:
        raise Unreplayable("the page did something by itself during a pause")
    return [heading, *(_INDENT + line for line in lines)]


def _group_with_dialogs(steps: list[FlowStep]) -> list[list[FlowStep]]:
    """Returns each step in a list with the answers to the dialogs that follow it."""
    groups: list[list[FlowStep]] = []
    for step in steps:
        if step.recorded.verb != "dialog":
            groups.append([step])
        elif groups:
            groups[-1].append(step)
    return groups


def _values_of(steps: list[FlowStep], params: dict[str, str]) -> Values:
    """Returns the script's values, whose `base_url` is the first site that a step opens."""
    urls = (url_opened_by(step.request) for step in steps)
    sites = (ORIGIN.match(url) for url in urls if MASK not in url and ".local.invalid/" not in url)
    typed = [text for step in steps if (text := text_entered_by(step.request))]
    base_url = next((site[0] for site in sites if site), "")
    fixed_paths = [path for value in params.values() for path in _paths_before(steps, value)]
    return Values(params, base_url, typed, list(dict.fromkeys(fixed_paths)))


def _paths_before(steps: list[FlowStep], value: str) -> list[str]:
    """Returns the paths, up to this value, that held it before a step first entered it."""
    paths: list[str] = []
    for step in steps:
        if text_entered_by(step.request) == value:
            return paths
        segments = place_of(step.recorded.caused.url)[0].split("/")
        if value in segments:
            paths.append("/".join(segments[: segments.index(value) + 1]))
    return []


def script_of(
    trace: Trace,
    chosen: range,
    params: dict[str, str],
    with_earlier: bool = False,
    varied: Varied | None = None,
) -> Script:
    """Returns a script that repeats the chosen steps.

    `with_earlier` also repeats the steps before those chosen, to reach their state. `varied` is
    what a second run has shown, if there was one.
    """
    if not (groups := _group_with_dialogs(flow_of(trace, chosen).steps)):
        raise bad_trace("no step that succeeded is among those chosen")
    last = groups[-1][-1].recorded.step
    if with_earlier:
        groups = _group_with_dialogs(flow_of(trace, range(chosen.start)).steps) + groups
    steps = [group[0].recorded for group in groups]
    values = _values_of([group[0] for group in groups], params)
    body = _Body(values, trace.viewport or (1280, 720), varied)
    for group, following in zip(groups, [*steps[1:], None], strict=True):
        body.add(group, following)
    if (read := trace.final_read) and read.step in chosen and read.tab in body.pages:
        body.add([FlowStep(read)], None)
    body.warnings += [
        f"the address {path} keeps its value, since it was open before that was entered"
        for path in values.fixed_paths
    ]
    numbers = {step.step for step in trace.steps}
    if lost := [n for n in range(chosen.start, last)[:100_000] if n not in numbers]:
        body.warnings.append(f"the trace no longer has {len(lost)} of the steps, from {lost[0]}")
    if unused := params.keys() - values.used:
        raise bad_trace(f"no step has the value of --param {min(unused)}")
    needs_state = any(step.verb == "state" and step.step < chosen.stop for step in trace.steps)
    return _assemble(body, needs_state)


def _assemble(body: _Body, needs_state: bool) -> Script:
    """Returns the whole script: imports, defaults, `run`, helpers and the main block."""
    values = body.values
    defaults = ({"base_url": values.base_url} if values.base_url else {}) | values.params
    is_same_site = 'params["base_url"] == DEFAULTS["base_url"]' if values.base_url else True
    settings = [f"numbers_are_steady={body.varied is not None and is_same_site}"]
    if values.variables:
        settings.append(f"secrets={literal(list(values.variables))}")
    lines = [
        "DEFAULTS = {",
        *(f"{_INDENT}{literal(name)}: {literal(value)}," for name, value in defaults.items()),
        "}",
        "",
        "",
        "def run(page, params):",
        f"{_INDENT}params = DEFAULTS | params",
        f"{_INDENT}check = Checks(page, {', '.join(settings)})",
    ]
    steps = {}
    for step, line in body.lines:
        for part in (_INDENT + line).split("\n"):
            lines.append(part)
            steps[len(lines)] = step
    if any(line.lstrip().startswith("result = ") for _, line in body.lines):
        lines.append(f"{_INDENT}return result")
    run, main = "\n".join(lines), _MAIN.format(*body.viewport)
    imports, helpers = bundle(run + main)
    head = f"{_DOCSTRING}\n\n{imports}\n\n"
    steps = {number + head.count("\n"): step for number, step in steps.items()}
    source = f"{head}{run}\n\n\n{helpers}\n{main}"
    return Script(source, steps, body.warnings, list(values.variables), needs_state)
