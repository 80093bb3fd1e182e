"""trace, distill and recheck."""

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


def _range(text: str) -> range:
    if not (found := re.fullmatch(r" *(\d{0,9}) *(?:(-|\.\.|:) *(\d{0,9}))? *", text, re.A)):
        raise Usage("--steps takes a range such as 3-9, 3- or -9. Nothing was written.")
    last = found[3] if found[2] else found[1]
    return range(int(found[1] or 1), int(last or 1 << 31) + 1)


def _params(given: tuple[str, ...]) -> dict[str, str]:
    pairs = [one.partition("=") for one in given]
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

    Failed steps are left out, and secrets are read from the environment. Nothing is run without
    --verify, which exits 1 and names the step if the replay goes otherwise.
    """
    from ...core import trace_format
    from ...distill import flow, verifying

    chosen, params = _range(steps), _params(param)
    path = invocation.folder / output
    if file is not None and path.resolve() == (invocation.folder / file).resolve():
        raise Usage("-o names the trace itself. Nothing was written.")
    data = (
        traces.fetch(invocation)
        if file is None
        else values.file_content(invocation, file, trace_format.MOST_BYTES)
    )
    recorded = trace_format.read(data)
    made = flow.distill(recorded, chosen, params)
    saving.save(invocation, path, [made.source.encode()])
    if not invocation.json:
        needs = [f"it reads {', '.join(made.variables)} from the environment"] * bool(
            made.variables
        )
        invocation.print(
            "\n".join(
                [f"wrote {path}", *(f"<sys>{_tidy(note)}</sys>" for note in needs + made.warnings)]
            )
        )
    if verify:
        logins = (
            None
            if state is None
            else values.file_content(invocation, state, values.MOST_STATE_BYTES)
        )
        if logins is None and made.needs_state:
            logins = _start_state(invocation, file)
        verifying.verify(
            invocation, flow.distill(recorded, chosen, params, with_earlier=True), logins
        )
    facts = {
        "path": str(path),
        "variables": made.variables,
        "warnings": made.warnings,
        "verified": verify,
    }
    invocation.print(
        json.dumps(facts) if invocation.json else "verified in a fresh browser" * verify
    )


@command("recheck", "session recheck\nsession recheck order.jsonl")
@click.argument("file", metavar="[TRACE]", required=False)
def recheck(invocation: Invocation, file: str | None) -> None:
    """Do the session's steps, or those of a saved TRACE, again in a new browser.

    It exits 1 at the first step whose outcome, changes or errors differ. This repeats the steps'
    real effects, such as a purchase. Secrets come from the same variables as before.
    """
    from ...core.recheck import running

    text = running.recheck(invocation, file)
    invocation.print(json.dumps({"text": text}) if invocation.json else text)


def _tidy(note: str) -> str:
    return re.sub(r"(?<!\\)</?sys", r"\\\g<0>", "".join(filter(str.isprintable, note)))


def _start_state(invocation: Invocation, file: str | None) -> bytes:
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
