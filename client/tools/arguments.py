"""Turns a tool's arguments into a command line, on which no value can pass for an option."""

import os
from pathlib import Path
from typing import Any

import click
from jsonschema import Draft202012Validator  # type: ignore[import-untyped,unused-ignore]

from .. import verbs
from ..errors import Usage
from .offers import Offer, Schema, flag_of, offered


def check(name: str, schema: Schema, given: object) -> None:
    for error in Draft202012Validator(schema).iter_errors(given):
        place = error.json_path.removeprefix("$").removeprefix(".") or name
        raise Usage(f"{place}: {error.message[-300:]}. Nothing was done.")


def command_line(
    offer: Offer, command: click.Command, given: dict[str, Any], folder: Path
) -> list[str]:
    """`given` has passed `check`."""
    given = dict(given)
    line = [offer.name]
    if isinstance(command, click.Group):
        line.append(given.pop("what"))
        command = command.commands[line[-1]]
    if "session" in given:
        line.append(f"--session={given.pop('session')}")
    positional: list[str] = []
    for name, parameter in offered(offer, command).items():
        if (value := given.pop(name, False)) is False:
            continue
        if isinstance(parameter, click.Argument):
            positional += map(str, value if isinstance(value, list) else [value])
        else:
            line.append(flag_of(parameter) if value is True else f"{flag_of(parameter)}={value}")
    for step in given.pop("steps", []):
        line += [*_step(step, folder), ","]
    if given:
        raise Usage(f"{command.name} does not take {', '.join(given)}. Nothing was done.")
    return [*line, "--", *positional] if positional else line


def _plain(values: list[Any]) -> list[str]:
    return [word for value in values for word in ("--", str(value))]


def _step(step: dict[str, Any], folder: Path) -> list[str]:
    verb, arguments = verbs.find(step["verb"]), step.get("args", [])
    words = [verb.name, *_plain(arguments)]
    for name, values in step.get("options", {}).items():
        flag = f"--{name.removeprefix('--')}"
        if verb.options.get(flag) != len(values):
            raise Usage(
                f"{verb.name}: an option is unknown, or has the wrong number of values. "
                f"Nothing was done. Usage: {verb.usage}"
            )
        if flag == "--env" and str(values[0]).startswith("BROWSERD_"):
            raise Usage("browserd's own variables cannot be filled in. Nothing was done.")
        words += [flag, *_plain(values)]
    if verb.name == "upload":
        for name in arguments[1:]:
            inside(folder, str(name), "uploaded")
    return words


def inside(folder: Path, name: str, used: str) -> Path:
    """With its links resolved."""
    path = None if "\0" in name else Path(os.path.realpath(folder / name))
    if not (path and path.is_relative_to(folder.resolve())):
        raise Usage(f"only files under {folder} can be {used}. Nothing was done.")
    return path
