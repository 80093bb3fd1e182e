"""Declares the commands exec and models.

Nothing of the agent is imported until one of them runs.
"""

import json
import math
import os
import re
import signal
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import click

from browserd.v1.admin_pb2 import Finding

from ..cli.declaring import command, flags_of, options
from ..core.extras import importing_extra
from ..core.lifecycle import StartOptions, start_request
from ..core.values import require_name
from ..transport.decoding import decode
from ..transport.errors import Exit, Failure, Usage
from ..transport.invocation import Invocation

if TYPE_CHECKING:
    from ..agent.models.served import HttpModel

_MAX_TASK_BYTES = 1 << 20
_PROBE_TIMEOUT_MS = 60_000
_MODEL_FLAGS = ("model", "base_url", "api", "api_key_env", "allow_http", "effort", "max_tokens")
_POSITIVE = click.IntRange(1, 1 << 31)

model_options = options(
    click.option(
        "--model",
        metavar="ID",
        help="An id, or one after ollama/, vllm/, openrouter/ or anthropic/. "
        "Default: $LLM_CHAT_MODEL.",
    ),
    click.option("--base-url", metavar="URL", help="Its server. Default: $LLM_API_BASE_URL."),
    click.option(
        "--api",
        type=click.Choice(["chat", "responses", "messages"]),
        help="The server's wire format. Default: chat, and for anthropic/ messages.",
    ),
    click.option("--api-key-env", metavar="VAR", help="The variable that holds its key."),
    click.option(
        "--allow-http", is_flag=True, help="Let a key go over plain http to another machine."
    ),
)


def _pop_given(flags: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Removes these names from `flags`, and returns those that have a value."""
    return {name: value for name in names if (value := flags.pop(name, None))}


def _models(
    invocation: Invocation, choice: dict[str, Any], timeout_ms: int, needs_model: bool = True
) -> list["HttpModel"]:
    """Returns the chosen models in the order of failover, or raises if the extra is missing."""
    with importing_extra("agent"):
        from ..agent.models.choosing import Choice
        from ..agent.models.connecting import create_models

        return create_models(Choice(**choice), invocation.environment, timeout_ms, needs_model)


def _parse_prices(text: str | None) -> tuple[float, ...]:
    """Parses --prices into four numbers. A missing price of the cache is that of input."""
    if text is None:
        return ()
    try:
        prices = [float(part.strip(" $")) for part in text.split(",")]
    except ValueError:
        prices = []
    if not (2 <= len(prices) <= 4 and all(0 <= price < math.inf for price in prices)):
        raise Usage("--prices takes 2 to 4 numbers, such as 3,15,0.3,3.75. Nothing was started.")
    return (*prices, *[prices[0]] * (4 - len(prices)))


def _read_task(invocation: Invocation, task: str | None, stdin: bool) -> str:
    """Returns the task from the argument or standard input, or "" if there is none."""
    if stdin and task is not None:
        raise Usage("TASK and --stdin do not go together. Nothing was started.")
    if stdin:
        if len(data := invocation.read_input(_MAX_TASK_BYTES)) > _MAX_TASK_BYTES:
            raise Usage("the task is over the limit of 1 MiB. Nothing was started.")
        task = decode(data, "replace").replace("\r\n", "\n")
        if "\ufffd" in task or "\0" in task:
            raise Usage("the task is not text in UTF-8. Nothing was started.")
    if task is not None and not task.strip():
        raise Usage("the task is empty. Nothing was started.")
    return (task or "").strip()


def _terminal_asker(
    invocation: Invocation, run_blocking: Callable[..., bytes]
) -> Callable[[str], str]:
    """Returns a function that asks the user on this terminal. `run_blocking` runs the read."""

    def ask(question: str) -> str:
        invocation.warn(f"The agent asks: {question}")
        if not (line := run_blocking(lambda: os.read(invocation.stdin, 1 << 16))):
            raise EOFError
        return line.decode(errors="replace").strip()

    return ask


@command(
    "exec",
    """session exec 'Find the price of the cheapest kettle' --url shop.example.com
    session -s shop exec --stdin --model ollama/qwen3 --max-steps 30 <task.txt
    session exec --resume run.json""",
)
@click.argument("task", required=False)
@click.option("--stdin", is_flag=True, help="Read the task from standard input.")
@model_options
@click.option(
    "--effort",
    type=click.Choice(["none", "minimal", "low", "medium", "high", "xhigh", "max"]),
    help="How hard the model reasons. Default: its own.",
)
@click.option("--max-tokens", metavar="N", type=_POSITIVE, help="The most in one of its replies.")
@click.option(
    "--model-timeout",
    "model_timeout_ms",
    metavar="MS",
    type=_POSITIVE,
    help="The time for each attempt to call it. Default: 180,000.",
)
@click.option(
    "--prices",
    metavar="IN,OUT[,READ,WRITE]",
    help="Dollars for a million tokens, and for those of the cache, to show the cost.",
)
@click.option("--max-steps", metavar="N", type=_POSITIVE, help="The most replies of the model.")
@click.option(
    "--max-transcript",
    metavar="CHARS",
    type=_POSITIVE,
    help="The longest that the run's transcript may get. Default: 1,000,000.",
)
@click.option("--workspace", metavar="FOLDER", help="Where it may read, write and upload files.")
@click.option(
    "--secret",
    "secrets",
    multiple=True,
    metavar="VAR",
    help="A variable that it may have filled into a page, unseen. Repeatable.",
)
@click.option("--vision", is_flag=True, help="Let it take screenshots, and see them.")
@click.option("--flash", is_flag=True, help="Have it keep no plan.")
@click.option("--no-human", is_flag=True, help="It can neither ask a person nor hand off.")
@click.option(
    "--confirm-purchases", is_flag=True, help="Ask a person before a step that may buy something."
)
@click.option("--script", is_flag=True, help="Ask once for a Playwright script, and run that.")
@click.option("--save", metavar="FILE", help="Keep the transcript there, and not in the home.")
@click.option("--resume", metavar="FILE", help="Go on from a transcript; TASK is a follow-up.")
@flags_of(StartOptions)
def execute(
    invocation: Invocation,
    task: str | None,
    stdin: bool,
    prices: str | None,
    no_human: bool,
    **flags: Any,
) -> Exit:
    """Have a model carry out TASK, and print one JSON object with its answer.

    It works in the session that -s names, or else in one that it starts and ends. --timeout is for
    the whole run: 30 minutes by default. It exits 0 only if `ok` is true. With no task, on a
    terminal, it is a console.
    """
    task, cost = _read_task(invocation, task, stdin), _parse_prices(prices)
    interrupt = threading.Event()
    on_terminal = os.isatty(invocation.stdin) and os.isatty(invocation.stderr)
    is_console = not (task or flags["resume"])
    if is_console and not (on_terminal and os.isatty(invocation.stdout)):
        raise Usage("give a TASK, or --stdin. Nothing was started. See `session exec --help`.")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # A signal that the caller had ignored, as `nohup` does, stays so.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(
                number, signal.default_int_handler if is_console else lambda *_: interrupt.set()
            )
    request = start_request(
        invocation,
        cast(StartOptions, {name: flags.pop(name) for name in StartOptions.__annotations__}),
    )
    if invocation.named_session:
        request.session = require_name(invocation.session)
    choice = _pop_given(flags, _MODEL_FLAGS)
    paths = _pop_given(flags, ("workspace", "save", "resume"))
    flags |= {name: invocation.folder / path for name, path in paths.items()}
    flags["timeout_ms"] = invocation.timeout_ms

    with importing_extra("agent"):
        from ..agent.runner import Runner
        from ..agent.settings import Settings

    settings = Settings(
        **_pop_given(flags, tuple(flags)), human=not no_human, report_progress=invocation.warn
    )
    chain = _models(invocation, choice, settings.model_timeout_ms)
    if is_console:
        with importing_extra("agent"):
            from ..agent.console import Console

        Console(lambda own: Runner(invocation, request, chain, own), settings, cost).serve()
        return Exit.OK
    if on_terminal and not no_human:
        ask = _terminal_asker(invocation, lambda work: runner.clock.wait(work))
        settings = replace(settings, ask=ask)
    runner: Runner = Runner(invocation, request, chain, settings)
    try:
        result = runner.run(task, interrupt)
    finally:
        runner.close()
    invocation.print(json.dumps(result.as_json(), ensure_ascii=False))
    invocation.warn(result.cost_line(cost))
    return Exit.OK if result.ok else Exit.FAILED


@command("models", "session models\nsession models --base-url http://127.0.0.1:11434/v1")
@model_options
def models(invocation: Invocation, **flags: Any) -> Exit:
    """List the models that the servers set for `exec` offer. It exits 1 if one does not answer."""
    timeout_ms = invocation.timeout_ms or _PROBE_TIMEOUT_MS
    chain = _models(invocation, _pop_given(flags, _MODEL_FLAGS), timeout_ms, needs_model=False)
    from ..agent.conversation import ModelError
    from ..agent.results import one_line

    listed: list[dict[str, Any]] = []
    for url, server in {
        server_entry.endpoint.base_url: server_entry for server_entry in chain
    }.items():
        try:
            listed.append({"base_url": url, "models": server.list_models()})
        except ModelError as error:
            listed.append({"base_url": url, "error": one_line(str(error), 400)})
            invocation.warn(f"error MODEL_ERROR: {listed[-1]['error']}")
    lines = [
        f"{one_line(name)} at {server_entry['base_url']}"
        for server_entry in listed
        for name in server_entry.get("models", [])
    ]
    invocation.print(json.dumps({"endpoints": listed}) if invocation.json else "\n".join(lines))
    return Exit.FAILED if any("error" in server_entry for server_entry in listed) else Exit.OK


def check_models(invocation: Invocation, flags: dict[str, Any]) -> list[Finding]:
    """Returns the findings of `doctor` on each model that is set, if any."""
    choice, variables = _pop_given(flags, _MODEL_FLAGS), invocation.environment
    if not (
        choice
        or any(
            variables[name] for name in variables if re.fullmatch(r"LLM_(\d+_)?CHAT_MODEL", name)
        )
    ):
        return []
    try:
        chain = _models(invocation, choice, invocation.timeout_ms or _PROBE_TIMEOUT_MS)
    except Failure as failure:
        # A missing `agent` extra is no problem unless a flag chose a model, since the LLM_
        # variables may be set for another program.
        is_ok = failure.reason == "EXTRA_MISSING" and not choice
        detail, fix = failure.facts.get("cause", failure.message), failure.facts.get("fix", "")
        return [Finding(subject="model", ok=is_ok, detail=detail, fix=fix)]
    from ..agent.models.probing import probe

    return [*map(probe, chain)]
