"""Reads a trace. A file may come from anywhere, so nothing in it is taken on trust."""

import re
from typing import Annotated, Any, Literal

import msgspec

from ..transport.errors import Exit, Failure

FORMAT = 1
MOST_BYTES = 16 << 20

Number = Annotated[int, msgspec.Meta(ge=0, le=1 << 31)]


class Element(msgspec.Struct):
    # Empty if Playwright cannot reach it.
    locator: str = ""
    locator_note: str = ""
    kind: str = ""
    tag: str = ""
    name: str = ""
    had_text: bool = False
    in_scaled_frame: bool = False
    # In CSS pixels: the point of the viewport that was named, or the one from its corner.
    point: tuple[float, float] | None = None
    offset: tuple[float, float] | None = None
    # What was done to reach an option, or to open a node; or the keys that move a slider.
    moves: list[str] = []
    # The text by which a scroll looked for it.
    matched: str = ""
    # The locator as data, for the API's `Target.recorded`.
    path: list[Any] = []


class Caused(msgspec.Struct):
    tab: Number = 0
    url: str = ""
    navigated: bool = False
    opened: list[Number] = []
    closed: list[Number] = []
    dialog: str = ""
    download: bool = False
    title: str = ""
    text: list[str] = []


class Shown(msgspec.Struct):
    """What the reply said of the page."""

    # Whether it was a snapshot, all of whose lines are `added`.
    whole: bool = False
    cut: bool = False
    added: list[str] = []
    removed: list[str] = []
    unprompted: list[str] = []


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
    # Whether it ended its command.
    last: bool = False
    shown: Shown | None = None
    # Those that came of the step, and those that came by themselves since the one before.
    errors: list[str] = []
    other_errors: list[str] = []

    @property
    def variable(self) -> str:
        """The one that holds its secret: that which was given, or else its field's label."""
        label = self.elements[0].name if self.elements else ""
        by_label = re.sub(r"[^A-Z0-9]+", "_", label.upper()).strip("_")
        return str(self.args.get("variable") or by_label[:40] or "SECRET")

    def __post_init__(self) -> None:
        """Release 0.1.0 wrote no `manner`, and said it only in these words of its outcomes."""
        if self.outcome.endswith((" and the fields after it", "as the page reformatted it")):
            self.manner = self.manner or "keys"
        elif self.outcome.startswith("dropped"):
            self.manner = self.manner or "drop"


class Policy(msgspec.Struct):
    allow_hosts: list[str]
    block_private_network: bool
    scripts: Literal["any", "read-only", "none"]
    downloads: Literal["allow", "ask", "deny"]


class Trace(msgspec.Struct):
    session: str
    viewport: tuple[Number, Number] | None = None
    policy: Policy | None = None
    steps: list[Step] = []


def bad_trace(problem: str) -> Failure:
    return Failure("BAD_TRACE", f"{problem}. Nothing was written.", Exit.USAGE)


def read(data: bytes) -> Trace:
    trace = None
    try:
        lines = data.decode("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise bad_trace("the trace is not UTF-8") from None
    for number, line in enumerate(lines, 1):
        try:
            fields = msgspec.json.decode(line, type=dict[str, Any]) if line.strip() else None
            if fields is not None and fields.get("format") != FORMAT:
                raise bad_trace(f"line {number} of the trace is not in format {FORMAT}")
            if fields and trace:
                trace.steps.append(msgspec.convert(fields, Step))
            elif fields:
                trace = msgspec.convert(fields, Trace)
        except (msgspec.DecodeError, RecursionError) as error:
            raise bad_trace(f"line {number} of the trace cannot be read: {error}") from None
    if not trace:
        raise bad_trace("the trace is empty")
    return trace


def as_file_url(url: str) -> str:
    """A local page's URL means nothing outside its session. Any other is left as it is."""
    return re.sub(r"^https://[\w.]+\.local\.invalid/", "file:///", url)
