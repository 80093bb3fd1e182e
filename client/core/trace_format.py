"""Reads a trace. A file may come from anywhere, so nothing in it is taken on trust."""

import datetime
import re
from typing import Annotated, Any, Literal

import msgspec

from ..transport.decoding import decode
from ..transport.errors import Exit, Failure

FORMAT = 1
MAX_BYTES = 16 << 20

Number = Annotated[int, msgspec.Meta(ge=0, le=1 << 31)]


class Element(msgspec.Struct):
    # The Playwright locator, which is empty if Playwright cannot reach the element.
    locator: str = ""
    locator_note: str = ""
    kind: str = ""
    tag: str = ""
    name: str = ""
    # The start of the text of the row that it is in, and a selector for rows like that one.
    row: str = ""
    row_css: str = ""
    had_text: bool = False
    in_scaled_frame: bool = False
    # The point of the viewport that was named, or the offset from the element's corner, in CSS
    # pixels.
    point: tuple[float, float] | None = None
    offset: tuple[float, float] | None = None
    # What was done to reach an option, or to open a node; or the keys that move a slider.
    moves: list[str] = []
    # The text by which a scroll looked for it.
    matched: str = ""
    # The locator as data, for the API's `Target.recorded`.
    path: list[Any] = []


class Caused(msgspec.Struct):
    """What a step led to: navigation, tabs, a dialog, a download or a new title."""

    tab: Number = 0
    url: str = ""
    navigated: bool = False
    opened: list[Number] = []
    closed: list[Number] = []
    dialog: str = ""
    dialog_text: str = ""
    # This says what the gate on writes did to a write of the step's, if it stopped one.
    withheld: Literal["", "held", "refused"] = ""
    download: bool = False
    # This is the HTTP status of the page that it opened, or 0 if that is not known.
    status: Number = 0
    title: str = ""


class Change(msgspec.Struct):
    """A fact that the page shows more often than before, or less often."""

    # This is `text` for a line, `value` for a field's, `label`, or a state such as `checked`. An
    # older trace has only the kind `fragment`, for a text that may be a part of a line.
    kind: str
    text: str
    before: Number = 0
    after: Number = 0
    # Whether it stands in an alert, a status or the main heading.
    message: bool = False
    # Whether it came of work that the step did not start, such as an earlier step's timer.
    unprompted: bool = False


class Write(msgspec.Struct):
    """A request that may have changed something on a server."""

    id: Number
    method: str
    path: str = ""
    # This is 0 if there was no answer, or none yet.
    status: Number = 0
    failed: bool = False
    # Whether it went to another host than the page's.
    foreign: bool = False
    # Whether it came of work that the step did not start, as an autosave does.
    unprompted: bool = False
    # It was sent this long after its step or its pause began. An older trace does not say.
    ms: int | None = None


class Effects(msgspec.Struct):
    # Whether the page was read. If it was not, no changes means that they are not known.
    observed: bool = False
    changes: list[Change] = []
    # Whether another page took the place of the last, so that what has gone is not listed.
    replaced: bool = False
    # Whether there were more changes than are listed.
    cut: bool = False
    writes: list[Write] = []
    # These are the writes of earlier steps that have had their answers since.
    answered: list[Write] = []

    @property
    def has_unprompted(self) -> bool:
        return any(it.unprompted for it in self.changes) or any(it.unprompted for it in self.writes)


class Step(msgspec.Struct):
    step: Number
    verb: str
    ok: bool
    outcome: str
    args: dict[str, Any] = {}
    tab: Number = 0
    url: str = ""
    elements: list[Element] = []
    caused: Caused = msgspec.field(default_factory=Caused)
    ms: Number = 0
    manner: str = ""
    time: datetime.datetime | None = None
    # Whether the step was the last of its command.
    last: bool = False
    # Whether a step that failed had already sent the page some input.
    sent_input: bool = False
    # What the step did, and what the page had done by itself since the step before.
    effects: Effects = msgspec.field(default_factory=Effects)
    meanwhile: Effects = msgspec.field(default_factory=Effects)
    # The errors that the step caused, and those that came by themselves since the step before.
    errors: list[str] = []
    other_errors: list[str] = []

    @property
    def is_secret(self) -> bool:
        """Whether the step's text or key was a secret, which the trace does not hold."""
        return bool(self.args.get("secret"))

    @property
    def is_cut(self) -> bool:
        """Whether an argument was masked or shortened."""
        return bool(self.args.get("cut"))

    @property
    def variable(self) -> str:
        """The variable that holds the step's secret: the one given, or else its field's label."""
        label = self.elements[0].name if self.elements else ""
        by_label = re.sub(r"[^A-Z0-9]+", "_", label.upper()).strip("_")
        return str(self.args.get("variable") or by_label[:40] or "SECRET")


class Policy(msgspec.Struct):
    allow_hosts: list[str]
    block_private_network: bool
    scripts: Literal["any", "read-only", "none"]
    downloads: Literal["allow", "ask", "deny"]
    writes: Literal["allow", "ask", "deny"] = "allow"
    allow_writes: list[str] = []


class Trace(msgspec.Struct):
    session: str
    viewport: tuple[Number, Number] | None = None
    policy: Policy | None = None
    # Whether the session's policy or its owner's limited writes.
    gates_writes: bool = False
    steps: list[Step] = []
    # This is the `snapshot --as` or `--find` that came after the last step, if one did.
    final_read: Step | None = None
    # If this is false, a step that lists no errors may still have had some.
    records_errors: bool = True


class _Lines(msgspec.Struct):
    text: list[str] = []
    added: list[str] = []
    whole: bool = False


class _StepWithoutEffects(msgspec.Struct):
    """What releases up to 0.2 kept of a step's effects: a few new texts, and the reply's lines."""

    caused: _Lines = msgspec.field(default_factory=_Lines)
    shown: _Lines = msgspec.field(default_factory=_Lines)


def bad_trace(problem: str) -> Failure:
    return Failure("BAD_TRACE", f"{problem}. Nothing was written.", Exit.USAGE)


def read(data: bytes) -> Trace:
    """Parses a trace's JSON Lines, a header and then the steps, or raises BAD_TRACE."""
    trace = None
    try:
        lines = decode(data).split("\n")
    except UnicodeDecodeError:
        raise bad_trace("the trace is not UTF-8") from None
    for number, line in enumerate(lines, 1):
        try:
            fields = msgspec.json.decode(line, type=dict[str, Any]) if line.strip() else None
            if fields is not None and fields.get("format") != FORMAT:
                raise bad_trace(f"line {number} of the trace is not in format {FORMAT}")
            if fields and trace and fields.get("kind") == "read":
                trace.final_read = msgspec.convert(fields, Step)
            elif fields and trace:
                trace.steps.append(step := msgspec.convert(fields, Step))
                if "effects" not in fields:
                    _migrate_effects(step, msgspec.convert(fields, _StepWithoutEffects))
            elif fields:
                trace = msgspec.convert(fields, Trace)
        except (msgspec.DecodeError, RecursionError) as error:
            raise bad_trace(f"line {number} of the trace cannot be read: {error}") from None
    if not trace:
        raise bad_trace("the trace is empty")
    if trace.policy is None:
        _migrate_from_0_1(trace)
    return trace


def _migrate_effects(step: Step, old: _StepWithoutEffects) -> None:
    """Gives a step of an older release the effects that can be told from what it kept.

    Of the reply's lines, those that are only the page's text are taken.
    """
    lines = [] if old.shown.whole else old.shown.added
    plain = [line for line in lines if not re.search(r"[][<>|#!·…~^_\\]", line)]
    step.effects.changes = [
        Change("fragment", text, after=1, message=text in old.caused.text)
        for text in dict.fromkeys(map(str.strip, old.caused.text + plain))
    ]


def _migrate_from_0_1(trace: Trace) -> None:
    """Fills in what release 0.1.0 did not record. Only its traces have no policy."""
    trace.records_errors = False
    for step in trace.steps:
        # It did not mark where a command ends, so each step is taken for a command.
        step.last = True
        # It told a step's manner only in the words of the outcome.
        if step.outcome.endswith((" and the fields after it", "as the page reformatted it")):
            step.manner = step.manner or "keys"
        elif step.outcome.startswith("dropped"):
            step.manner = step.manner or "drop"


def as_file_url(url: str) -> str:
    """Returns a local page's URL as a file: URL, since it means nothing outside its session.

    Any other URL is returned as it is.
    """
    return re.sub(r"^https://[\w.]+\.local\.invalid/", "file:///", url)
