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
from .arguments import keywords_of, require_allowed_files, require_inside, steps_of
from .schemas import STEPS, Schema, object_of, properties_of

Arguments = dict[str, Any]

_WITHHELD = {"reveal", "request_id"}
_TIMEOUT = Parameter(
    "timeout",
    Flag("--timeout MS", "In milliseconds.", limits=(1, 86_400_000)),
    Kind.INTEGER,
)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    properties: dict[str, Schema]
    operation: Callable[[Invocation, Arguments], Message | str]
    required: tuple[str, ...] = ()

    def schema(self, **extra_properties: Schema) -> Schema:
        """Returns the tool's schema. The caller removes `extra_properties` again before `run`."""
        return object_of(self.properties | extra_properties, *self.required)

    def run(self, invocation: Invocation, given: Arguments) -> Message | str:
        """Performs the operation with these arguments, which have passed `arguments.check`."""
        if "timeout" in given:
            invocation.timeout_ms = timeout_of(given)
        return self.operation(invocation, _without(given, "timeout"))


def timeout_of(given: Arguments) -> int:
    """Returns a tool's `timeout` argument, converted as its declared parameter says."""
    return int(keywords_of("", [_TIMEOUT], {"timeout": given["timeout"]})["timeout"])


def _without(given: Arguments, name: str) -> Arguments:
    return {key: value for key, value in given.items() if key != name}


def _tool_parameters(declaration: object) -> list[Parameter]:
    """Returns the parameters of an operation that a model may use."""
    return [
        parameter for parameter in parameters_of(declaration) if parameter.keyword not in _WITHHELD
    ]


def _tool_function(
    name: str, operation: Callable[..., Message]
) -> Callable[[Invocation, Arguments], Message]:
    """Returns a function that calls the operation with a tool's arguments."""
    return lambda call, given: operation(
        call, **keywords_of(name, _tool_parameters(operation), given)
    )


def _tool(
    name: str, operation: Callable[..., Message], description: str = "", has_timeout: bool = False
) -> Tool:
    """Returns the tool for an operation, described by default by the operation's docstring."""
    offered = _tool_parameters(operation)
    return Tool(
        name,
        description or " ".join(inspect.cleandoc(operation.__doc__ or "").split()),
        properties_of([*offered, _TIMEOUT] if has_timeout else offered),
        _tool_function(name, operation),
        tuple(parameter.tool_name for parameter in offered if parameter.is_required),
    )


_START_OPTIONS = [
    option
    for option in parameters_of(lifecycle.StartOptions)
    if option.keyword
    in ("url", "share_folder", "find", "headed", "viewport", "profile", "from_profile")
]


def _start(call: Invocation, given: Arguments) -> Message:
    """Starts a session. If the URL names a local file, that must be in an allowed folder."""
    if local_page := named_file(call.folder, given.get("url", "")):
        path, _query = local_page
        require_inside(call.folder, str(path), "opened", call.allowed_folders)
    return lifecycle.start(
        call, lifecycle.start_request(call, keywords_of("start", _START_OPTIONS, given))
    )


START = Tool(
    "start",
    "Launch a browser and read it. A running one keeps its page.",
    properties_of([*_START_OPTIONS, _TIMEOUT]),
    _start,
)
SNAPSHOT = _tool(
    "snapshot",
    reading.snapshot,
    "Read the page, with numbers.",
)
SCREENSHOT = _tool("screenshot", pictures.screenshot, "Return a PNG.")
EVAL = _tool(
    "eval",
    scripting.evaluate,
    "Run a JavaScript expression or function in the page, for its value as JSON. "
    "A function gets the `elements`.",
    has_timeout=True,
)
CLIPBOARD = _tool("clipboard", controlling.clipboard)
EMULATE = _tool("emulate", controlling.emulate)
LOGIN = _tool(
    "login",
    acting.login,
    "Submit the page's login forms from the vault. The reply shows whether that worked.",
)
END = _tool(
    "end",
    lifecycle.end,
    "Close the browser; only downloads and a profile stay.",
)
LIST = _tool("list", lifecycle.list_sessions)


def act(secrets: str) -> Tool:
    """Returns the `act` tool. `secrets` is a sentence on what --env can fill in."""

    def operation(call: Invocation, given: Arguments) -> Message:
        keywords = keywords_of("act", _tool_parameters(acting.act), _without(given, "steps"))
        return acting.act(call, steps_of(call, given["steps"]), **keywords)

    return Tool(
        "act",
        "Perform steps until one fails, and return what changed. N is a number, text=NAME or "
        "KIND=NAME (whole; * is any text), A >> B (B in A's row), css=SELECTOR, focus, at=X,Y or "
        'N@X,Y. A step: {"verb":"fill","args":["3","Ada"]} or '
        f'{{"verb":"click","options":{{"at":["40","90"],"right":[]}}}}. {secrets} Verbs:\n'
        + "\n".join(verb.usage.replace("|--stdin", "").replace("SECONDS", "S") for verb in VERBS),
        {"steps": STEPS} | properties_of([*_tool_parameters(acting.act), _TIMEOUT]),
        operation,
        ("steps",),
    )


def _inspect_tool() -> Tool:
    """Returns the `inspect` tool, whose argument `what` chooses among the operations."""
    parts: dict[str, Callable[..., Message]] = {
        "console": inspecting.console,
        "network": inspecting.network,
        "downloads": inspecting.downloads,
        "download_text": inspecting.read_download,
        "writes": inspecting.held_writes,
        "cookies": inspecting.cookies,
        "storage": inspecting.storage,
        "element": inspecting.element,
        "layout": inspecting.layout,
        "a11y": inspecting.a11y,
        "performance": inspecting.performance,
    }
    properties: dict[str, Schema] = {"what": {"type": "string", "enum": [*parts]}}
    for name, part in parts.items():
        properties |= properties_of(_tool_parameters(part), f"{name}: ")
    return Tool(
        "inspect",
        "Read logs, site data or one element, or audit the page.",
        # `downloads` takes only `max_bytes`, which every operation shares. Adding it again removes
        # the operation's name from the start of its description.
        properties | properties_of(_tool_parameters(inspecting.downloads)),
        lambda call, given: _tool_function(given["what"], parts[given["what"]])(
            call, _without(given, "what")
        ),
        ("what",),
    )


INSPECT = _inspect_tool()


def _record(call: Invocation, given: Arguments) -> Message | str:
    """Starts a video, or saves it if `file` is given."""
    if "file" not in given:
        return videos.start_recording(call)
    if (
        path := require_inside(call.folder, given["file"], "written", call.allowed_folders)
    ).exists():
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
    "Really redo `steps` (A-B); name the first to differ.",
    {"steps": {"type": "string"}},
    lambda call, given: running.recheck(
        call,
        steps=given.get("steps", ""),
        check_files=functools.partial(require_allowed_files, call),
    ),
)
