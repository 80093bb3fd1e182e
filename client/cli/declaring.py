"""Declares the subcommands of `session`, with flags that follow from the core's operations."""

from collections.abc import Callable
from typing import Any

import click

from ..core.misuse import Misuse
from ..core.parameters import Kind, Parameter, parameters_of
from .program import Command, Group, json_option, session_option, timeout_option

Decorator = Callable[[Any], Any]


def command(
    name: str, examples: str, cls: type[Command] = Command
) -> Callable[[Callable[..., Any]], click.Command]:
    """Declares a subcommand with the usual options, whose function gets the Invocation first."""

    def declare(function: Callable[..., Any]) -> click.Command:
        declared = click.command(name, cls=cls, epilog=examples)(click.pass_obj(function))
        return timeout_option(json_option(session_option(declared)))

    return declare


def options(*declared: Decorator) -> Decorator:
    """Combines several option decorators into one, for the commands that share them."""

    def apply(function: Any) -> Any:
        for option in reversed(declared):
            function = option(function)
        return function

    return apply


def group(name: str, description: str, commands: list[click.Command]) -> click.Command:
    """Returns a group of commands, whose examples are the first example of each command."""
    examples = "\n".join((member.epilog or "").partition("\n")[0] for member in commands)
    declared = Group(name, commands, help=description, epilog=examples)
    return timeout_option(json_option(session_option(declared)))


class _ParameterType(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A click type that reads a word as the core's Parameter does."""

    name = "text"

    def __init__(self, parameter: Parameter) -> None:
        self._parameter = parameter

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parameter.read(value)
        except Misuse as misuse:
            # A flag's own parser names the flag in its error, so click need not reword it.
            if self._parameter.flag.parse:
                raise
            self.fail(f"{misuse.problem}.", param, ctx)


def _click_decorator(parameter: Parameter) -> Decorator:
    """Returns the click argument or option for one of an operation's parameters."""
    kind: Any = _ParameterType(parameter)
    if parameter.choices:
        kind = click.Choice(parameter.choices)
    elif parameter.flag.limits:
        kind = click.IntRange(*parameter.flag.limits)
    if not parameter.option:
        count = -1 if parameter.repeats else 1
        return click.argument(
            parameter.keyword,
            metavar=parameter.metavar,
            type=kind,
            required=parameter.is_required,
            nargs=count,
        )
    names = parameter.option, *parameter.flag.aliases, parameter.keyword
    if parameter.kind is Kind.SWITCH:
        return click.option(*names, is_flag=True, help=parameter.flag.help)
    return click.option(
        *names,
        metavar=parameter.metavar or None,
        type=kind,
        multiple=parameter.repeats,
        help=parameter.flag.help,
    )


def flags_of(declaration: object) -> Decorator:
    """Declares the flags of an operation or a TypedDict. Pass their values through `given`."""
    return options(*map(_click_decorator, parameters_of(declaration)))


def given(flags: dict[str, Any]) -> Any:
    """Returns the flags that were given, so that the operation's defaults hold for the rest."""
    return {name: value for name, value in flags.items() if value is not None}
