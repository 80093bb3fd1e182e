"""What the subcommands of `session` share."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from browserd.v1.act_pb2 import Target
from browserd.v1.event_pb2 import Event

from ..connection import Broker, connect
from ..errors import Exit, Failure, NoBroker
from ..invocation import Invocation
from ..program import (
    Command,
    Group,
    as_dict,
    json_option,
    require_name,
    session_option,
    show,
    timeout_option,
)
from ..verbs import Misuse, element_number, target


def command(
    name: str, examples: str, cls: type[Command] = Command
) -> Callable[[Callable[..., Any]], click.Command]:
    """A subcommand with the usual options, whose function gets the Invocation first."""

    def declare(function: Callable[..., Any]) -> click.Command:
        declared = click.command(name, cls=cls, epilog=examples)(click.pass_obj(function))
        return timeout_option(json_option(session_option(declared)))

    return declare


def options(*declared: Callable[[Any], Any]) -> Callable[[Any], Any]:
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


class ElementNumber(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return element_number(value)
        except Misuse as misuse:
            self.fail(f"{misuse}.", param, ctx)


class ElementTarget(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "N"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> Target:
        if value.startswith("css="):
            return target(value)
        return Target(number=ElementNumber().convert(value, param, ctx))


request_id_option = click.option(
    "--request-id",
    default="",
    metavar="ID",
    help="Makes a retry safe: a repeat of this ID gets the first answer, and does nothing.",
)


def broker_of_session(invocation: Invocation) -> Broker:
    name = require_name(invocation.session)
    try:
        return connect(invocation)
    except NoBroker:
        message = f"no session is named {name}. Run `session start {name}`."
        raise Failure("NO_SUCH_SESSION", message, Exit.UNAVAILABLE, {"name": name}) from None


def warn_of(invocation: Invocation, events: Iterable[Event]) -> None:
    """For commands whose stdout is one value."""
    if not invocation.json:
        invocation.warn("\n".join(f"<sys>{event.text}</sys>" for event in events))


def show_with_events(invocation: Invocation, reply: Any) -> None:
    """For a reply whose `text` does not hold its `events`."""
    show(
        invocation,
        reply,
        "\n".join([reply.text, *(f"<sys>{event.text}</sys>" for event in reply.events)]),
    )


def show_saved(invocation: Invocation, path: Path, events: Sequence[Event]) -> None:
    warn_of(invocation, events)
    facts = {"path": str(path), "events": list(map(as_dict, events))}
    invocation.print(json.dumps(facts, ensure_ascii=False) if invocation.json else str(path))
