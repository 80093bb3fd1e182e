"""The methods of a session that differ from the core's operations. Each takes its Call first."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from browserd.v1 import browser_pb2
from browserd.v1.act_pb2 import ActResponse
from browserd.v1.inspect_pb2 import InspectResponse
from browserd.v1.run_pb2 import RunResponse
from browserd.v1.snapshot_pb2 import Element

from ..core import acting, inspecting, reading, scripting, videos
from ..core.lifecycle import broker_of_session
from ..core.public_errors import misuse
from ..core.recheck import running
from ..core.targets import Target
from ..core.verbs import Step
from ..transport.connection import connect
from ..transport.errors import Failure
from .calling import Call
from .finding import only_match


def find(
    call: Call, name: str, kind: str | None = None, *, within: Target | None = None
) -> Element:
    """The one element that this name matches now, by the rules of a target's name."""
    reply = reading.look_up(call, name, kind, within)
    call.handle.events.extend(reply.events)
    return only_match(reply, name, kind)


def act(
    call: Call,
    *steps: Step,
    until: str = "",
    quiet: bool = False,
    find: str | None = None,
    why: bool = False,
    request_id: str = "",
    timeout_ms: int = 0,
) -> ActResponse:
    """Perform steps from `browserd.step` up to the first failure, then wait for text `until`."""
    if not all(isinstance(step, Step) for step in steps):
        raise misuse("act takes steps such as `browserd.step.click(12)`, each as an argument")
    call.set_timeout(timeout_ms)
    return acting.act(
        call, steps, until=until, quiet=quiet, find=find, why=why, request_id=request_id
    )


def evaluate(
    call: Call,
    script: str,
    *elements: Target,
    params: Mapping[str, Any] | None = None,
    read_only: bool = False,
    request_id: str = "",
    timeout_ms: int = 0,
) -> Any:
    """The value of a JavaScript expression or function, which gets `elements`, then `params`."""
    call.set_timeout(timeout_ms)
    given = None if params is None else _json_of(params)
    reply = scripting.evaluate(
        call, script, elements, params=given, read_only=read_only, request_id=request_id
    )
    return _value(call, reply)


def run(
    call: Call,
    file: str | os.PathLike[str],
    params: Mapping[str, Any] | None = None,
    *,
    verify: bool = False,
    read_only: bool = False,
    request_id: str = "",
    timeout_ms: int = 0,
) -> Any:
    """The value of a .js or .py script, which is read and run as by `session run`."""
    call.set_timeout(timeout_ms)
    try:
        reply = scripting.run_file(
            call,
            os.fspath(file),
            params=_json_of(params or {}),
            verify=verify,
            read_only=read_only,
            request_id=request_id,
        )
    except Failure as failure:
        call.handle.events.extend(failure.events)
        raise
    return _value(call, reply)


def _json_of(params: Mapping[str, Any]) -> str:
    try:
        return json.dumps({**params})
    except (TypeError, ValueError, RecursionError) as error:
        raise misuse(f"params must be a mapping that JSON can hold: {error}") from None


def _value(call: Call, reply: RunResponse) -> Any:
    """Keeps the reply's events on the session, and returns the script's value."""
    call.handle.events.extend(reply.events)
    return json.loads(reply.json)


def console(call: Call, *levels: str, max_bytes: int = 0) -> InspectResponse:
    """The newest console messages and uncaught errors, in `.console`."""
    return inspecting.console(call, levels, max_bytes=max_bytes)


def screenshot(
    call: Call, element: Target | None = None, *, full_page: bool = False, marks: bool = False
) -> bytes:
    """A PNG of the viewport, the whole page or one element. `marks` draws the numbers on it."""
    reply = reading.screenshot(call, element=element, full_page=full_page, marks=marks)
    call.handle.events.extend(reply.events)
    return reply.png


def call_stub(call: Call, method: str, request: Message) -> Any:
    """Call a method of BrowserService by name. A reply that is a stream comes as a list."""
    methods = browser_pb2.DESCRIPTOR.services_by_name["BrowserService"].methods_by_name
    if method not in methods or methods[method].client_streaming:
        offered = (name for name in methods if not methods[name].client_streaming)
        raise misuse(f"the method must be one of: {', '.join(offered)}")
    taken = methods[method].input_type
    if not isinstance(request, Message) or request.DESCRIPTOR.full_name != taken.full_name:
        raise misuse(f"{method} takes a {taken.full_name}")
    sent: Any = type(request)()
    sent.CopyFrom(request)
    if "timeout_ms" in taken.fields_by_name:
        sent.timeout_ms = call.set_timeout(sent.timeout_ms)
    if "session" in taken.fields_by_name:
        sent.session = sent.session or call.handle.name
        broker = broker_of_session(call)
    else:
        broker = connect(call, start=True)
    stub = getattr(broker.browser, method)
    if methods[method].server_streaming:
        return list(broker.stream(stub, sent))
    return broker.call(stub, sent)


def stop_recording(call: Call, file: str | os.PathLike[str]) -> Path:
    """Save the video as a .mp4 or a .webm file. This works after the session has ended too."""
    path, events = videos.stop_recording(call, file)
    call.handle.events.extend(events)
    return path


def recheck(call: Call, trace: str | os.PathLike[str] | None = None, *, steps: str = "") -> None:
    """Do the steps again, with their real effects. Raises at the first that goes otherwise."""
    running.recheck(call, None if trace is None else os.fspath(trace), steps)
