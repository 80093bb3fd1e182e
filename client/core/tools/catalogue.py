"""The tools: for each, its description, its schema and the operation that it performs.

None is offered a parameter that reveals a credential, or that replaces a file.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from ...transport.errors import Usage
from ...transport.invocation import Invocation
from .. import acting, controlling, inspecting, lifecycle, reading, scripting, videos
from ..local_files import named_file
from ..parameters import Flag, Kind, Parameter, parameters_of
from ..recheck import running
from ..rendering import sys_lines
from ..steps import VERBS
from . import pictures
from .arguments import fence_in, inside, keywords_of, steps_of
from .schemas import STEPS, Schema, object_of, properties_of

Arguments = dict[str, Any]

_WITHHELD = {"reveal", "request_id"}
_TIMEOUT = Parameter(
    "timeout",
    Flag("--timeout MS", "The time allowed, in milliseconds.", limits=(1, 86_400_000)),
    Kind.INTEGER,
)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    properties: dict[str, Schema]
    operation: Callable[[Invocation, Arguments], Message | str]
    required: tuple[str, ...] = ()

    def schema(self, **further: Schema) -> Schema:
        """`further` are properties that the caller takes out again before `run`."""
        return object_of(self.properties | further, *self.required)

    def run(self, invocation: Invocation, given: Arguments) -> Message | str:
        """`given` has passed `arguments.check`."""
        if "timeout" in given:
            invocation.timeout_ms = timeout_of(given)
        return self.operation(invocation, _without(given, "timeout"))


def timeout_of(given: Arguments) -> int:
    return int(keywords_of("", [_TIMEOUT], {"timeout": given["timeout"]})["timeout"])


def _without(given: Arguments, name: str) -> Arguments:
    return {key: value for key, value in given.items() if key != name}


def _offered(declaration: object) -> list[Parameter]:
    return [one for one in parameters_of(declaration) if one.keyword not in _WITHHELD]


def _calling(
    name: str, operation: Callable[..., Message]
) -> Callable[[Invocation, Arguments], Message]:
    return lambda call, given: operation(call, **keywords_of(name, _offered(operation), given))


def _tool(
    name: str, operation: Callable[..., Message], description: str = "", waits: bool = False
) -> Tool:
    """By default, its description is the operation's docstring."""
    offered = _offered(operation)
    return Tool(
        name,
        description or " ".join(inspect.cleandoc(operation.__doc__ or "").split()),
        properties_of(offered + [_TIMEOUT] * waits),
        _calling(name, operation),
        tuple(one.tool_name for one in offered if one.is_required),
    )


_START_OPTIONS = [
    one
    for one in parameters_of(lifecycle.StartOptions)
    if one.keyword in ("url", "share_folder", "headed", "viewport", "profile")
]


def _start(call: Invocation, given: Arguments) -> Message:
    if page := named_file(call.folder, given.get("url", "")):
        inside(call.folder, str(page[0]), "opened", call.fence)
    return lifecycle.start(
        call, lifecycle.start_request(call, keywords_of("start", _START_OPTIONS, given))
    )


START = Tool(
    "start",
    "Launch a browser, and return its snapshot. A running one keeps its page.",
    properties_of([*_START_OPTIONS, _TIMEOUT]),
    _start,
)
SNAPSHOT = _tool(
    "snapshot",
    reading.snapshot,
    "Read the page, with its controls numbered.",
)
SCREENSHOT = _tool("screenshot", pictures.screenshot, "Return a PNG of the viewport.")
EVAL = _tool(
    "eval",
    scripting.evaluate,
    "Run a JavaScript expression or function in the page, for its awaited value as JSON. "
    "A function gets the `elements`.",
    waits=True,
)
CLIPBOARD = _tool("clipboard", controlling.clipboard)
EMULATE = _tool("emulate", controlling.emulate)
LOGIN = _tool("login", acting.login)
END = _tool(
    "end",
    lifecycle.end,
    "Close the browser, and delete its data but downloads and a profile.",
)
LIST = _tool("list", lifecycle.list_sessions)


def act(secrets: str) -> Tool:
    """`secrets` is a sentence on what --env can fill in."""

    def operation(call: Invocation, given: Arguments) -> Message:
        keywords = keywords_of("act", _offered(acting.act), _without(given, "steps"))
        return acting.act(call, steps_of(call, given["steps"]), **keywords)

    return Tool(
        "act",
        "Perform steps until one fails, and return what changed. N is a number, text=NAME or "
        "KIND=NAME (whole; * is any text), A >> B (B in A's row), css=SELECTOR, focus, at=X,Y or "
        'N@X,Y. A step: {"verb":"fill","args":["3","Ada"]} or '
        f'{{"verb":"click","options":{{"at":["40","90"],"right":[]}}}}. {secrets} Verbs:\n'
        + "\n".join(verb.usage.replace("|--stdin", "").replace("SECONDS", "S") for verb in VERBS),
        {"steps": STEPS} | properties_of([*_offered(acting.act), _TIMEOUT]),
        operation,
        ("steps",),
    )


def _inspect_tool() -> Tool:
    parts: dict[str, Callable[..., Message]] = {
        "console": inspecting.console,
        "network": inspecting.network,
        "downloads": inspecting.downloads,
        "download_text": inspecting.read_download,
        "cookies": inspecting.cookies,
        "storage": inspecting.storage,
        "element": inspecting.element,
        "layout": inspecting.layout,
        "a11y": inspecting.a11y,
        "performance": inspecting.performance,
    }
    properties: dict[str, Schema] = {"what": {"type": "string", "enum": [*parts]}}
    for name, part in parts.items():
        properties |= properties_of(_offered(part), f"{name}: ")
    return Tool(
        "inspect",
        "Read the console, network, site data or one element, or audit the page.",
        # What every part takes has no part's name before its description.
        properties | properties_of(_offered(inspecting.downloads)),
        lambda call, given: _calling(given["what"], parts[given["what"]])(
            call, _without(given, "what")
        ),
        ("what",),
    )


INSPECT = _inspect_tool()


def _record(call: Invocation, given: Arguments) -> Message | str:
    if "file" not in given:
        return videos.start_recording(call)
    if (path := inside(call.folder, given["file"], "written", call.fence)).exists():
        raise Usage(f"{path} is there already. Nothing was done. Name a new file.")
    path, events = videos.stop_recording(call, path)
    return "\n".join([str(path), *sys_lines(events)])


RECORD = Tool(
    "record",
    "Begin a video, or save it as `file`, a new .mp4 or .webm.",
    {"file": {"type": "string"}},
    _record,
)
RECHECK = Tool(
    "recheck",
    "Really redo the steps in a new browser; name the first that differs.",
    {},
    lambda call, _: running.recheck(call, fence=functools.partial(fence_in, call)),
)
