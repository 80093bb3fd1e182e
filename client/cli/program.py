"""What `session` and `browserd` have in common: help, options and exit codes."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

import click

from browserd import __version__

from ..core.values import require_name
from ..transport.errors import Abandoned, ClientFailed, Exit, Failure, Usage
from ..transport.invocation import Invocation
from .output import show_failure

_HELP_COLUMNS = 100
_ABANDONED_EXIT_CODE = 130


def _store_callback(name: str) -> Callable[[click.Context, click.Parameter, Any], None]:
    """Returns a click callback that stores an option's value in this field of the Invocation."""

    def store(context: click.Context, _: click.Parameter, value: object) -> None:
        if value is not None and value is not False:
            setattr(context.obj, name, value)
            # JSON output needs the reply's structured fields as well as its text.
            context.obj.wants_data |= name == "json"

    return store


def _print_callback(
    text: Callable[[click.Context], str],
) -> Callable[[click.Context, click.Parameter, Any], None]:
    """Returns a click callback that prints a text and exits, as for --help.

    The callbacks of click itself would print to this process's stdout, not to the caller's.
    """

    def show(context: click.Context, _: click.Parameter, is_given: bool) -> None:
        if is_given and not context.resilient_parsing:
            context.obj.print(text(context))
            context.exit()

    return show


def _store_session_name(context: click.Context, option: click.Parameter, name: str | None) -> None:
    """Checks the value of --session, and stores it in the Invocation."""
    if name is not None:
        require_name(name)
    _store_callback("chosen_session")(context, option, name)


session_option = click.option(
    "-s",
    "--session",
    metavar="NAME",
    expose_value=False,
    callback=_store_session_name,
    help="The session to use. Default: $BROWSERD_SESSION, or this project's, or `default`.",
)
json_option = click.option(
    "--json",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_store_callback("json"),
    help="Print the gRPC reply as JSON.",
)
timeout_option = click.option(
    "--timeout",
    metavar="MS",
    type=click.IntRange(1, 86_400_000),
    expose_value=False,
    callback=_store_callback("timeout_ms"),
    help="The time allowed, in milliseconds.",
)
version_option = click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_callback(lambda _: f"browserd {__version__}"),
    help="Print the version.",
)


class Command(click.Command):
    """A command whose help goes to the caller's stdout. Its `epilog` holds examples, one a line."""

    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        option = super().get_help_option(ctx)
        if option:
            option.callback = _print_callback(click.Context.get_help)
            option.help = "Print this help."
        return option

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in inspect.cleandoc(self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")


class Group(Command, click.Group):
    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def context_settings() -> dict[str, Any]:
    return {"help_option_names": ["-h", "--help"], "terminal_width": _HELP_COLUMNS}


def run(program: click.Group, invocation: Invocation) -> int:
    """Runs the command line, prints any failure, and returns the exit code."""
    try:
        try:
            return _invoke(program, invocation)
        except Failure as failure:
            show_failure(invocation, failure)
            return failure.code
    except Abandoned:
        return _ABANDONED_EXIT_CODE
    except Exception as error:  # noqa: BLE001 - a caller gets an error line, never a traceback.
        with contextlib.suppress(OSError):
            invocation.warn(ClientFailed(error).line)
        return Exit.FAILED


def _invoke(program: click.Group, invocation: Invocation) -> int:
    """Has click parse and run the command, and turns click's usage errors into Usage."""
    try:
        "".join(invocation.arguments).encode()
    except UnicodeEncodeError:
        raise Usage("an argument is not valid UTF-8. Nothing was done.") from None
    arguments = list(invocation.arguments)
    try:
        with program.make_context(
            program.name, arguments, obj=invocation, **context_settings()
        ) as context:
            return program.invoke(context) or Exit.OK
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        invocation.warn(error.format_message())
        return Exit.USAGE
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else program.name
        raise Usage(f"{error.format_message()} See `{command} --help`.") from None
