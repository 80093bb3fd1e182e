"""Runs a caller's JavaScript or Playwright script on a session."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Annotated

from browserd.v1.run_pb2 import RunRequest, RunResponse

from ..scripts.inputs import read_params, read_script
from ..scripts.javascript import run_javascript, text_of
from ..transport.errors import Usage
from ..transport.invocation import Invocation
from .lifecycle import broker_of_session
from .misuse import Misuse
from .parameters import Flag
from .targets import Target, target_of
from .values import RequestId

ReadOnly = Annotated[
    bool, Flag("--read-only", "Have the engine refuse JavaScript that might change anything.")
]


def evaluate(
    invocation: Invocation,
    script: Annotated[str, Flag("JS")],
    elements: Annotated[Sequence[Target], Flag("[N]...")] = (),
    *,
    params: str | None = None,
    read_only: ReadOnly = False,
    request_id: RequestId = "",
) -> RunResponse:
    """Runs JavaScript in the page. `params` is JSON, which a function gets after its elements."""
    request = RunRequest(
        source=script,
        targets=map(target_of, elements),
        params_json=None if params is None else read_params(invocation, params),
        read_only=read_only,
        request_id=request_id,
    )
    return _run_in_page(invocation, request)


def run_file(
    invocation: Invocation,
    file: Annotated[str, Flag("FILE")],
    *,
    params: Annotated[
        str,
        Flag(
            "--params JSON", "A JSON object for the script, or @FILE, or - for stdin. Default: {}."
        ),
    ] = "{}",
    verify: Annotated[
        bool,
        Flag(
            "--verify",
            "First check a .py file against an allow-list. This is a check, not a sandbox.",
        ),
    ] = False,
    read_only: ReadOnly = False,
    request_id: RequestId = "",
) -> RunResponse:
    """Runs a .js file in the page, or a .py file with Playwright."""
    script, suffix = read_script(invocation, file), PurePath(file).suffix.lower()
    if suffix == ".py":
        if read_only or request_id:
            raise Usage(
                "--read-only and --request-id are for JavaScript. Nothing was run. "
                "--verify checks a .py file."
            )
        # Without a warm client, every command would pay for this import.
        from ..scripts.python import run_python

        params_json = read_params(invocation, params)
        return run_python(invocation, broker_of_session(invocation), script, params_json, verify)
    if suffix != ".js":
        raise Usage(f"{file} must end in .js or .py. Nothing was run.")
    if verify:
        raise Usage("--verify is for .py files. Nothing was run. For .js, use --read-only.")
    request = RunRequest(
        source=text_of(script),
        file_name=script.name,
        params_json=read_params(invocation, params),
        read_only=read_only,
        request_id=request_id,
    )
    return _run_in_page(invocation, request)


def _run_in_page(invocation: Invocation, request: RunRequest) -> RunResponse:
    """Has the broker run the JavaScript on the invocation's session, and returns its value."""
    if not request.source.strip():
        raise Misuse("the script is empty")
    broker = broker_of_session(invocation)
    request.session, request.timeout_ms = invocation.session, invocation.timeout_ms
    return run_javascript(broker, request)
