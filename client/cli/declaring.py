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
    """A subcommand with the usual options, whose function gets the Invocation first."""

    def declare(function: Callable[..., Any]) -> click.Command:
        declared = click.command(name, cls=cls, epilog=examples)(click.pass_obj(function))
        return timeout_option(json_option(session_option(declared)))

    return declare


def options(*declared: Decorator) -> Decorator:
    """Several as one decorator, for the commands that share them."""

    def apply(function: Any) -> Any:
        for option in reversed(declared):
            function = option(function)
        return function

    return apply


def group(name: str, description: str, commands: list[click.Command]) -> click.Command:
    """Its examples are the first of each of its commands."""
    examples = "\n".join((one.epilog or "").partition("\n")[0] for one in commands)
    declared = Group(name, commands, help=description, epilog=examples)
    return timeout_option(json_option(session_option(declared)))


class _Word(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "text"

    def __init__(self, parameter: Parameter) -> None:
        self._parameter = parameter

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parameter.read(value)
        except Misuse as misuse:
            if self._parameter.flag.parse:
                raise
            self.fail(f"{misuse.problem}.", param, ctx)


def _declared(one: Parameter) -> Decorator:
    kind: Any = _Word(one)
    if one.choices:
        kind = click.Choice(one.choices)
    elif one.flag.limits:
        kind = click.IntRange(*one.flag.limits)
    if not one.option:
        count = -1 if one.repeats else 1
        return click.argument(
            one.keyword, metavar=one.metavar, type=kind, required=one.is_required, nargs=count
        )
    names = one.option, *one.flag.aliases, one.keyword
    if one.kind is Kind.SWITCH:
        return click.option(*names, is_flag=True, help=one.flag.help)
    return click.option(
        *names, metavar=one.metavar or None, type=kind, multiple=one.repeats, help=one.flag.help
    )


def flags_of(declaration: object) -> Decorator:
    """The arguments and options of an operation or a TypedDict. Pass them on through `given`."""
    return options(*map(_declared, parameters_of(declaration)))


def given(flags: dict[str, Any]) -> Any:
    """Without those that were left out, so that the operation's own defaults hold."""
    return {name: value for name, value in flags.items() if value is not None}
