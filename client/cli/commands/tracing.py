"""Declares the commands trace, distill and recheck."""

import json
import re

import click

from ...core import traces, values
from ...transport import saving
from ...transport.errors import Exit, Failure, Usage
from ...transport.invocation import Invocation
from ..declaring import command


@command("trace", "session trace\nsession trace --brief")
@click.option("--brief", is_flag=True, help="One short line for each step.")
def trace(invocation: Invocation, brief: bool) -> None:
    """Print the session's steps, as JSON Lines. They can still be read after it has ended."""
    if invocation.json:
        return invocation.print(f'{{"lines": [{", ".join(traces.lines(invocation))}]}}')
    invocation.print(traces.brief(invocation) if brief else "\n".join(traces.lines(invocation)))


def _parse_params(given: tuple[str, ...]) -> dict[str, str]:
    """Parses each --param NAME=VALUE."""
    pairs = [pair.partition("=") for pair in given]
    if not all(name and value and name != "base_url" for name, _, value in pairs):
        raise Usage("--param takes NAME=VALUE, and base_url is taken. Nothing was written.")
    return {name: value for name, _, value in pairs}


@command(
    "distill",
    """session distill -o flow.py --verify
    session distill order.jsonl -o order.py --steps 4-11 --param ref=A-17""",
)
@click.argument("file", metavar="[TRACE]", required=False)
@click.option("-o", "--output", required=True, metavar="FILE", help="Where the script goes.")
@click.option("--steps", default="", metavar="A-B", help="Only these steps. See `trace --brief`.")
@click.option(
    "--param", multiple=True, metavar="NAME=VALUE", help="Make a typed value a parameter."
)
@click.option(
    "--verify",
    is_flag=True,
    help="Replay it in a fresh browser. This repeats its real effects, such as a purchase.",
)
@click.option("--state", metavar="FILE", help="For --verify: the logins to begin with.")
def distill(
    invocation: Invocation,
    file: str | None,
    output: str,
    steps: str,
    param: tuple[str, ...],
    verify: bool,
    state: str | None,
) -> None:
    """Write a Playwright script from the session's steps, or a saved TRACE.

    Steps that had no effect and failed are left out, and secrets are read from the environment.
    Nothing is run without --verify, which exits 1 and names the step if the replay goes otherwise.
    """
    from ...core import trace_format
    from ...core.flows.model import parse_range
    from ...distill import verifying
    from ...distill.script import script_of

    chosen, params = parse_range(steps, "Nothing was written."), _parse_params(param)
    path = invocation.folder / output
    if file is not None and path.resolve() == (invocation.folder / file).resolve():
        raise Usage("-o names the trace itself. Nothing was written.")
    data = (
        traces.fetch(invocation)
        if file is None
        else values.file_content(invocation, file, trace_format.MAX_BYTES)
    )
    recorded = trace_format.read(data)
    if verify and recorded.gates_writes:
        message = (
            "--verify is refused, since it replays in a browser that lacks the session's policy on "
            "writes. Nothing was written. Leave it out, or use `session recheck`."
        )
        raise Failure("BYPASSES_WRITE_GATE", message, Exit.UNAVAILABLE)
    script = script_of(recorded, chosen, params)
    saving.save(invocation, path, [script.source.encode()])
    if not invocation.json:
        needs = []
        if script.variables:
            needs.append(f"it reads {', '.join(script.variables)} from the environment")
        invocation.print(
            "\n".join(
                [
                    f"wrote {path}",
                    *(f"<sys>{_escape_note(note)}</sys>" for note in needs + script.warnings),
                ]
            )
        )
    notes = []
    if verify:
        logins = (
            None
            if state is None
            else values.file_content(invocation, state, values.MAX_STATE_BYTES)
        )
        if logins is None and script.needs_state:
            logins = _start_state(invocation, file)
        # A fresh browser must also replay the steps before --steps, to reach the same page.
        whole = script_of(recorded, chosen, params, with_earlier=True)
        varied = verifying.verify(invocation, whole, logins)
        script = script_of(recorded, chosen, params, varied=varied)
        saving.save(invocation, path, [script.source.encode()])
        notes = [
            f"step {step} had other numbers for {', '.join(sorted(numbers))}, which are left open"
            for step, numbers in varied.items()
            if step in chosen
        ]
    facts = {
        "path": str(path),
        "variables": script.variables,
        "warnings": script.warnings + notes,
        "verified": verify,
    }
    lines = ["verified in a fresh browser", *(f"<sys>{_escape_note(note)}</sys>" for note in notes)]
    text = "\n".join(lines) if verify else ""
    invocation.print(json.dumps(facts) if invocation.json else text)


@command("recheck", "session recheck\nsession recheck order.jsonl --steps 4-11")
@click.argument("file", metavar="[TRACE]", required=False)
@click.option("--steps", default="", metavar="A-B", help="Only these steps. See `trace --brief`.")
def recheck(invocation: Invocation, file: str | None, steps: str) -> None:
    """Do the session's steps, or those of a saved TRACE, again in a new browser.

    It exits 1 at the first step whose changes, writes or errors differ. This repeats the steps'
    real effects, such as a purchase, and does so twice if it must learn whether a text varies.
    Secrets come from the same variables as before.
    """
    from ...core.recheck import running

    text = running.recheck(invocation, file, steps)
    invocation.print(json.dumps({"text": text}) if invocation.json else text)


def _escape_note(note: str) -> str:
    """Removes control characters, and escapes <sys> tags so that a trace cannot forge one."""
    return re.sub(r"(?<!\\)</?sys", r"\\\g<0>", "".join(filter(str.isprintable, note)))


def _start_state(invocation: Invocation, file: str | None) -> bytes:
    """Returns the logins with which the session began. A saved trace has none, so that raises."""
    try:
        if file is None:
            return traces.fetch(invocation, start_state=True)
    except Failure as failure:
        if failure.reason not in ("NO_SUCH_SESSION", "NO_SUCH_TRACE"):
            raise
    message = (
        "the recording began with logins, which only its session holds. Nothing was "
        "replayed. Give them by --state FILE."
    )
    raise Failure("VERIFY_FAILED", message, Exit.FAILED)
