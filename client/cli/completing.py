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
_BROKER_TIMEOUT_SECONDS = 2
_COMMANDS_WITH_SESSION_ARGUMENT = {"session start", "session end"}
_PATH_METAVARS = {"FILE", "PATH", "FOLDER"}


def _shell_completer(program: click.Command, shell: str) -> ShellComplete:
    """Returns click's completion object for this shell."""
    completer_class = shell_completion.get_completion_class(shell)
    assert completer_class
    return completer_class(program, {}, str(program.name), VARIABLE)


def script(program: click.Command, shell: str) -> str:
    """Returns the script that sets up completion in this shell."""
    # This calls the base class's `source`, since click's version for Bash runs bash to check its
    # version, and may warn on this process's stderr.
    return ShellComplete.source(_shell_completer(program, shell))


def answer(program: click.Command, invocation: Invocation) -> None:
    """Prints the completions that the shell asks for.

    It prints nothing if anything is wrong, since an error would land in the line being typed.
    """
    if (shell := invocation.environment[VARIABLE].removesuffix("_complete")) not in SHELLS:
        return
    with contextlib.suppress(Failure, Abandoned, click.ClickException, ValueError, OSError):
        items = _candidates(program, invocation, *_typed_words(shell, invocation.environment))
        invocation.print("\n".join(map(_shell_completer(program, shell).format_completion, items)))


def _typed_words(shell: str, variables: dict[str, str]) -> tuple[list[str], str]:
    """Returns the finished arguments, and the one under the cursor."""
    words = split_arg_string(variables.get("COMP_WORDS", ""))
    cursor = variables.get("COMP_CWORD", "")
    # In bash and zsh, COMP_CWORD is the index of the current word. In fish it is the word itself,
    # and COMP_WORDS ends at the cursor.
    index = len(words) - bool(cursor) if shell == "fish" else int(cursor)
    return words[1:index], "".join(words[index : index + 1])


def _candidates(
    program: click.Command, invocation: Invocation, arguments: list[str], incomplete: str
) -> list[CompletionItem]:
    """Returns the completions of the word `incomplete`, which follows `arguments`."""
    # click has no public way to ask what is being completed.
    settings = {"obj": invocation, **context_settings()}
    context = shell_completion._resolve_context(program, settings, str(program.name), arguments)
    subject, incomplete = shell_completion._resolve_incomplete(context, arguments, incomplete)
    if isinstance(subject, click.Parameter):
        if subject.name == "session" or (
            subject.name == "name" and context.command_path in _COMMANDS_WITH_SESSION_ARGUMENT
        ):
            return _matching_items(incomplete, dict.fromkeys(_session_names(invocation)))
        if (subject.metavar or str(subject.name).upper()) in _PATH_METAVARS:
            return [CompletionItem(incomplete, "file")]
    elif subject.name == "act":
        return _step_candidates(context.params["words"], incomplete) + subject.shell_complete(
            context, incomplete
        )
    return subject.shell_complete(context, incomplete)


def _matching_items(incomplete: str, helps: dict[str, str | None]) -> list[CompletionItem]:
    """Returns an item, with its help, for each word that starts with `incomplete`."""
    return [CompletionItem(word, help=helps[word]) for word in helps if word.startswith(incomplete)]


def _step_candidates(words: list[str], incomplete: str) -> list[CompletionItem]:
    """Returns the completions within a step of `act`: a verb, an option, a keyword or a file."""
    step: list[str] = []
    for word in words:
        # A comma starts a new step, unless `--` came before it and made it a Plain word.
        step = [] if word == "," and not isinstance(word, Plain) else [*step, word]
    if not step:
        return _matching_items(incomplete, {verb.name: verb.forms[0].summary for verb in VERBS})
    verb = find(step[0])
    if incomplete.startswith("-"):
        return _matching_items(incomplete, dict.fromkeys(verb.options))
    if len(step) == 1:
        # In a verb's usage, lower-case words such as `up` and `new` are literal keywords.
        keywords = re.findall(r"(?<![\w-])[a-z]+", verb.arguments)
        return _matching_items(incomplete, dict.fromkeys(keywords))
    return [CompletionItem(incomplete, "file")] if "FILE" in verb.arguments else []


def _session_names(invocation: Invocation) -> list[str]:
    """Returns the sessions' names from the broker, or from the home if none is running."""
    timeout = threading.Timer(_BROKER_TIMEOUT_SECONDS, invocation.cancel)
    timeout.start()
    try:
        broker = connect(invocation, start=False)
        listing = broker.all_pages(broker.browser.ListSessions, ListSessionsRequest())
        names = [session.name for session in listing.sessions]
    except NoBroker:
        records = Home.of(invocation).path.glob("sessions/*/record.json")
        names = sorted(record.parent.stem for record in records)
    finally:
        timeout.cancel()
    # Bash expands the completions that it is given, so names with special characters are dropped.
    return [name for name in names if re.fullmatch(r"[\w-]+", name, re.A)]
