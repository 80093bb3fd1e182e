"""The logic of a session's methods. Each blocks, and takes its Call first."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, BinaryIO

from google.protobuf.message import Message

from browserd.v1 import browser_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse
from browserd.v1.event_pb2 import EVENT_KIND_DIALOG
from browserd.v1.files_pb2 import ScreenshotRequest, StageFileRequest
from browserd.v1.inspect_pb2 import ConsoleQuery, InspectRequest, InspectResponse, NetworkQuery
from browserd.v1.run_pb2 import RunRequest, RunResponse
from browserd.v1.snapshot_pb2 import Element, SnapshotRequest, SnapshotResponse

from ..connection import connect
from ..errors import FileFailed
from ..scripts.inputs import read_params, read_script
from ..scripts.javascript import run_javascript, text_of
from .calling import Call
from .errors import DialogOpen, misuse
from .finding import only_match
from .verbs import Step, Target, number_of, several, target_of

_CHUNK = 1 << 20
_UPLOAD_SECONDS = 600
_LONGEST_PAUSE_SECONDS = 1e6


def snapshot(
    call: Call,
    *,
    all: bool = False,
    within: Element | int | None = None,
    find: str | None = None,
    readable_text: bool = False,
    urls: bool = False,
    max_bytes: int = 0,
) -> SnapshotResponse:
    """Read the current tab: `.snapshot.elements` is structured, and `.text` as the CLI has it."""
    request = SnapshotRequest(
        session=call.handle.name,
        all=all,
        within=None if within is None else number_of(within),
        find=find,
        readable_text=readable_text,
        urls=urls,
        max_bytes=max_bytes,
        timeout_ms=call.allow(),
    )
    broker = call.broker()
    return broker.call(broker.browser.Snapshot, request)


def find(
    call: Call, name: str, kind: str | None = None, *, within: Element | int | None = None
) -> Element:
    """The one element of the whole page with this name, or else with a name that contains it."""
    reply = snapshot(call, all=True, within=within)
    call.handle.events.extend(reply.events)
    for event in reply.events:
        # The page could not be read, so nothing can be said of what it has.
        if event.kind == EVENT_KIND_DIALOG:
            message = "a dialog hides the page. Call `accept_dialog` or `dismiss_dialog` first."
            raise DialogOpen("DIALOG_OPEN", message, event.facts)
    return only_match(reply.snapshot.elements, name, kind)


def act(
    call: Call,
    *steps: Step,
    until: str = "",
    quiet: bool = False,
    request_id: str = "",
    timeout_ms: int = 0,
) -> ActResponse:
    """Perform steps from `browserd.step` up to the first failure, then wait for text `until`."""
    if not all(isinstance(step, Step) for step in steps):
        raise misuse("act takes steps such as `browserd.step.click(12)`, each as an argument")
    request = ActRequest(
        session=call.handle.name,
        steps=[step._message for step in steps],
        until=until,
        quiet=quiet,
        request_id=request_id,
    )
    with contextlib.ExitStack() as stack:
        uploads = []
        for step, message in zip(steps, request.steps, strict=True):
            for path in step._files:
                try:
                    file = stack.enter_context((call.invocation.folder / path).open("rb"))
                except OSError as error:
                    raise FileFailed("read", path, error, "Nothing was done.") from error
                uploads.append((message.upload, _pieces(request.session, path.name, file)))
        broker = call.broker()
        for upload, pieces in uploads:
            staged = broker.call(broker.browser.StageFile, pieces, _UPLOAD_SECONDS)
            upload.file_ids.append(staged.file_id)
    request.timeout_ms = call.allow(timeout_ms)
    pauses = sum(abs(step.wait.seconds) for step in request.steps)
    return broker.call(broker.browser.Act, request, min(pauses, _LONGEST_PAUSE_SECONDS))


def _pieces(session: str, name: str, file: BinaryIO) -> Iterator[StageFileRequest]:
    yield StageFileRequest(session=session, name=name)
    while data := file.read(_CHUNK):
        yield StageFileRequest(data=data)


def evaluate(
    call: Call,
    script: str,
    *elements: Element | int,
    params: Mapping[str, Any] | None = None,
    read_only: bool = False,
    request_id: str = "",
    timeout_ms: int = 0,
) -> Any:
    """The value of a JavaScript expression or function, which gets `elements`, then `params`."""
    call.allow(timeout_ms)
    request = RunRequest(
        source=script,
        elements=map(number_of, elements),
        params_json=None if params is None else _params_json(call, params),
        read_only=read_only,
        request_id=request_id,
    )
    return _in_page(call, request)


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
    call.allow(timeout_ms)
    suffix = PurePath(file).suffix.lower()
    if suffix not in (".js", ".py"):
        raise misuse(f"{file} must end in .js or .py")
    if verify if suffix == ".js" else read_only or request_id:
        raise misuse("verify is for .py files, and read_only and request_id for .js files")
    script = read_script(call.invocation, os.fspath(file))
    params_json = _params_json(call, params or {})
    if suffix == ".js":
        request = RunRequest(
            source=text_of(script),
            file_name=script.name,
            params_json=params_json,
            read_only=read_only,
            request_id=request_id,
        )
        return _in_page(call, request)
    from ..scripts.python import ScriptFailure, run_python

    try:
        return _value(call, run_python(call.invocation, call.broker(), script, params_json, verify))
    except ScriptFailure as failure:
        call.handle.events.extend(failure.events)
        raise


def _params_json(call: Call, params: Mapping[str, Any]) -> str:
    try:
        return read_params(call.invocation, json.dumps({**params}))
    except (TypeError, ValueError, RecursionError) as error:
        raise misuse(f"params must be a mapping that JSON can hold: {error}") from None


def _in_page(call: Call, request: RunRequest) -> Any:
    if not request.source.strip():
        raise misuse("the script is empty")
    request.session, request.timeout_ms = call.handle.name, call.allow()
    return _value(call, run_javascript(call.broker(), request))


def _value(call: Call, reply: RunResponse) -> Any:
    call.handle.events.extend(reply.events)
    return json.loads(reply.json)


def console(call: Call, *levels: str, max_bytes: int = 0) -> InspectResponse:
    """The newest console messages and uncaught errors, in `.console`."""
    return _inspect(call, InspectRequest(console=ConsoleQuery(levels=levels), max_bytes=max_bytes))


def network(
    call: Call,
    id: int = 0,
    *,
    types: str | Sequence[str] = (),
    statuses: str | Sequence[str] = (),
    url: str = "",
    reveal: bool = False,
    max_bytes: int = 0,
) -> InspectResponse:
    """The newest requests, in `.network`. One that is named by `id` has its headers and bodies."""
    query = NetworkQuery(id=id, types=several(types), statuses=several(statuses), url=url)
    return _inspect(call, InspectRequest(network=query, reveal=reveal, max_bytes=max_bytes))


def _inspect(call: Call, request: InspectRequest) -> InspectResponse:
    request.session, request.timeout_ms = call.handle.name, call.allow()
    broker = call.broker()
    return broker.call(broker.browser.Inspect, request)


def screenshot(
    call: Call, element: Target | None = None, *, full_page: bool = False, marks: bool = False
) -> bytes:
    """A PNG of the viewport, the whole page or one element. `marks` draws the numbers on it."""
    request = ScreenshotRequest(
        session=call.handle.name,
        element=None if element is None else target_of(element),
        full_page=full_page,
        marks=marks,
        timeout_ms=call.allow(),
    )
    broker = call.broker()
    pieces = list(broker.stream(broker.browser.Screenshot, request))
    call.handle.events.extend(event for piece in pieces for event in piece.events)
    return b"".join(piece.png for piece in pieces)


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
        sent.timeout_ms = call.allow(sent.timeout_ms)
    if "session" in taken.fields_by_name:
        sent.session = sent.session or call.handle.name
        broker = call.broker()
    else:
        broker = connect(call.invocation, start=True)
    stub = getattr(broker.browser, method)
    if methods[method].server_streaming:
        return list(broker.stream(stub, sent))
    return broker.call(stub, sent)
