"""eval and run."""

from pathlib import PurePath

import click

from browserd.v1.run_pb2 import RunRequest, RunResponse

from ..errors import Usage
from ..invocation import Invocation
from ..program import show
from ..scripts.inputs import Script, read_params, read_script
from ..scripts.javascript import run_javascript, text_of
from .common import ElementNumber, broker_of_session, command, request_id_option, warn_of

_read_only_option = click.option(
    "--read-only",
    is_flag=True,
    help="Have the engine refuse JavaScript that might change anything.",
)


@command(
    "eval",
    """session eval document.title
    session eval '(link) => link.href' 31""",
)
@click.argument("script", metavar="JS")
@click.argument("elements", metavar="[N]...", nargs=-1, type=ElementNumber())
@_read_only_option
@request_id_option
def evaluate(
    invocation: Invocation, script: str, elements: tuple[int, ...], read_only: bool, request_id: str
) -> None:
    """Run JavaScript in the page, and print its value as JSON.

    JS is an expression or a function, and is awaited. A function gets the elements N.
    """
    request = RunRequest(
        source=script, elements=elements, read_only=read_only, request_id=request_id
    )
    _show(invocation, _in_page(invocation, request))


@command(
    "run",
    """session run totals.js
    session run orders.py --params '{"pages": 3}'
    session run found.py --params @order.json --verify""",
)
@click.argument("file")
@click.option(
    "--params",
    default="{}",
    metavar="JSON",
    help="A JSON object for the script, or @FILE, or - for stdin. Default: {}.",
)
@click.option(
    "--verify",
    is_flag=True,
    help="First check a .py file against an allow-list. This is a check, not a sandbox.",
)
@_read_only_option
@request_id_option
def run(
    invocation: Invocation, file: str, params: str, verify: bool, read_only: bool, request_id: str
) -> None:
    """Run a script on the session, and print its value as JSON.

    FILE.js holds one function, `async (params) => { … }`, which runs in the page. FILE.py defines
    `run(page, params)`, sync or async, which gets the current tab as a Playwright page.

    FILE must be under the working folder, or a .claude/skills or .agents/skills folder. It may
    take 60,000 ms, or from 1,000 to 120,000 with --timeout.
    """
    script = read_script(invocation, file)
    suffix = PurePath(file).suffix.lower()
    if suffix == ".py":
        if read_only or request_id:
            raise Usage(
                "--read-only and --request-id are for JavaScript. Nothing was run. "
                "--verify checks a .py file."
            )
        reply = _with_playwright(invocation, script, read_params(invocation, params), verify)
    elif suffix == ".js":
        if verify:
            raise Usage("--verify is for .py files. Nothing was run. For .js, use --read-only.")
        request = RunRequest(
            source=text_of(script),
            file_name=script.name,
            params_json=read_params(invocation, params),
            read_only=read_only,
            request_id=request_id,
        )
        reply = _in_page(invocation, request)
    else:
        raise Usage(f"{file} must end in .js or .py. Nothing was run.")
    _show(invocation, reply)


def _in_page(invocation: Invocation, request: RunRequest) -> RunResponse:
    if not request.source.strip():
        raise Usage("the script is empty. Nothing was done.")
    broker = broker_of_session(invocation)
    request.session, request.timeout_ms = invocation.session, invocation.timeout_ms
    return run_javascript(broker, request)


def _with_playwright(
    invocation: Invocation, script: Script, params_json: str, verify: bool
) -> RunResponse:
    # Without a warm client, every command would pay for these imports.
    from ..scripts.python import ScriptFailure, run_python

    try:
        return run_python(invocation, broker_of_session(invocation), script, params_json, verify)
    except ScriptFailure as failure:
        # Also with --json, whose errors have no place for events.
        invocation.warn("\n".join(f"<sys>{event.text}</sys>" for event in failure.events))
        raise


def _show(invocation: Invocation, reply: RunResponse) -> None:
    warn_of(invocation, reply.events)
    show(invocation, reply, reply.json)
