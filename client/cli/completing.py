"""Shell completion: click's scripts and formats, answered from an Invocation."""

import contextlib
import re
import threading

import click
from click import shell_completion
from click.shell_completion import CompletionItem, ShellComplete, split_arg_string

from browserd.v1.session_pb2 import ListSessionsRequest

from ..core.steps import VERBS, find
from ..transport.connection import connect
from ..transport.errors import Abandoned, Failure, NoBroker
from ..transport.home import Home
from ..transport.invocation import Invocation
from .program import context_settings
from .steps import Plain

SHELLS = ("bash", "zsh", "fish")
# The scripts run the program with no arguments, and with this set to SHELL_complete.
VARIABLE = "_SESSION_COMPLETE"
_PATIENCE_SECONDS = 2
_TAKE_A_SESSION = {"session start", "session end"}
_PATHS = {"FILE", "PATH", "FOLDER"}


def _dialect(program: click.Command, shell: str) -> ShellComplete:
    dialect = shell_completion.get_completion_class(shell)
    assert dialect
    return dialect(program, {}, str(program.name), VARIABLE)


def script(program: click.Command, shell: str) -> str:
    # Bash's own `source` would run a bash, and warn on this process's stderr.
    return ShellComplete.source(_dialect(program, shell))


def answer(program: click.Command, invocation: Invocation) -> None:
    """Prints nothing if anything is wrong, since an error would land in the line being typed."""
    if (shell := invocation.environment[VARIABLE].removesuffix("_complete")) not in SHELLS:
        return
    with contextlib.suppress(Failure, Abandoned, click.ClickException, ValueError, OSError):
        items = _candidates(program, invocation, *_typed(shell, invocation.environment))
        invocation.print("\n".join(map(_dialect(program, shell).format_completion, items)))


def _typed(shell: str, variables: dict[str, str]) -> tuple[list[str], str]:
    """The finished arguments, and the one under the cursor."""
    words = split_arg_string(variables.get("COMP_WORDS", ""))
    cursor = variables.get("COMP_CWORD", "")
    # fish gives the word itself, and the line only up to it.
    at = len(words) - bool(cursor) if shell == "fish" else int(cursor)
    return words[1:at], "".join(words[at : at + 1])


def _candidates(
    program: click.Command, invocation: Invocation, arguments: list[str], begun: str
) -> list[CompletionItem]:
    # click has no public way to ask what is being completed.
    settings = {"obj": invocation, **context_settings()}
    context = shell_completion._resolve_context(program, settings, str(program.name), arguments)
    subject, begun = shell_completion._resolve_incomplete(context, arguments, begun)
    if isinstance(subject, click.Parameter):
        if subject.name == "session" or (
            subject.name == "name" and context.command_path in _TAKE_A_SESSION
        ):
            return _starting(begun, dict.fromkeys(_session_names(invocation)))
        if (subject.metavar or str(subject.name).upper()) in _PATHS:
            return [CompletionItem(begun, "file")]
    elif subject.name == "act":
        return _in_step(context.params["words"], begun) + subject.shell_complete(context, begun)
    return subject.shell_complete(context, begun)


def _starting(begun: str, helps: dict[str, str | None]) -> list[CompletionItem]:
    return [CompletionItem(word, help=helps[word]) for word in helps if word.startswith(begun)]


def _in_step(words: list[str], begun: str) -> list[CompletionItem]:
    step: list[str] = []
    for word in words:
        step = [] if word == "," and not isinstance(word, Plain) else [*step, word]
    if not step:
        return _starting(begun, {verb.name: verb.forms[0].summary for verb in VERBS})
    verb = find(step[0])
    if begun.startswith("-"):
        return _starting(begun, dict.fromkeys(verb.options))
    if len(step) == 1:
        keywords = re.findall(r"(?<![\w-])[a-z]+", verb.arguments)
        return _starting(begun, dict.fromkeys(keywords))
    return [CompletionItem(begun, "file")] if "FILE" in verb.arguments else []


def _session_names(invocation: Invocation) -> list[str]:
    give_up = threading.Timer(_PATIENCE_SECONDS, invocation.cancel)
    give_up.start()
    try:
        broker = connect(invocation, start=False)
        listing = broker.all_pages(broker.browser.ListSessions, ListSessionsRequest())
        names = [session.name for session in listing.sessions]
    except NoBroker:
        records = Home.of(invocation).path.glob("sessions/*/record.json")
        names = sorted(record.parent.stem for record in records)
    finally:
        give_up.cancel()
    # Bash expands what it is offered.
    return [name for name in names if re.fullmatch(r"[\w-]+", name, re.A)]
