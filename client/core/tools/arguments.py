"""Checks the arguments that a model gives a tool, and reads them as an operation's."""

import functools
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator  # type: ignore[import-untyped,unused-ignore]

from browserd.v1 import act_pb2

from ...transport.errors import Usage
from ...transport.invocation import Invocation
from .. import attachments, steps, values
from ..misuse import Misuse
from ..parameters import Kind, Parameter
from ..verbs import Step
from .schemas import Schema


def check(name: str, schema: Schema, given: object) -> None:
    """Raises Misuse unless the arguments fit the tool's schema, and are valid UTF-8."""
    for error in Draft202012Validator(schema).iter_errors(given):
        place = error.json_path.removeprefix("$").removeprefix(".") or name
        raise Misuse(f"{place}: {error.message[-300:]}")
    try:
        json.dumps(given, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Misuse("an argument is not valid UTF-8") from None


def keywords_of(name: str, parameters: Iterable[Parameter], given: dict[str, Any]) -> Any:
    """Returns an operation's keyword arguments for a tool's, which have passed `check`."""
    offered = {parameter.tool_name: parameter for parameter in parameters}
    if unknown := given.keys() - offered.keys():
        raise Misuse(f"{name} does not take {', '.join(sorted(unknown))}")
    if missing := [
        key for key, parameter in offered.items() if parameter.is_required and key not in given
    ]:
        raise Misuse(f"{name} needs {missing[0]}")
    return {offered[key].keyword: _value_of(offered[key], value) for key, value in given.items()}


def _value_of(parameter: Parameter, value: Any) -> object:
    """Converts a tool's JSON argument to the value that the operation's parameter takes."""
    if isinstance(value, list):
        return [_value_of(parameter, item) for item in value]
    if parameter.kind in (Kind.SWITCH, Kind.AMOUNT):
        return value
    # JSON Schema counts 3.0 as an integer.
    return parameter.read(value if isinstance(value, str) else str(int(value)))


def steps_of(invocation: Invocation, given: list[dict[str, Any]]) -> list[Step]:
    return [_step_of(invocation, step) for step in given]


def _step_of(invocation: Invocation, given: dict[str, Any]) -> Step:
    """Builds a step from a model's JSON, and checks the variables and files that it names."""
    verb = steps.find(given["verb"])
    options = {
        f"--{name.removeprefix('--')}": [*map(str, words)]
        for name, words in given.get("options", {}).items()
    }
    if any(variable.startswith("BROWSERD_") for variable in options.get("--env", ())):
        raise Misuse("browserd's own variables cannot be filled in")
    try:
        if any(verb.options.get(option) != len(words) for option, words in options.items()):
            raise Misuse("an option is unknown, or has the wrong number of values")
        words = [*map(str, given.get("args", []))]
        step = steps.step_of(verb, words, options, functools.partial(values.secret, invocation))
    except Misuse as misuse:
        raise verb.misused(misuse) from None
    require_allowed_files(invocation, step._message)
    return step


def require_allowed_files(call: Invocation, step: act_pb2.Step) -> None:
    """Raises Usage if the step names a file outside the folders that a model may use."""
    for name in attachments.paths_in(call.folder, step):
        require_inside(
            call.folder, name, "uploaded" if step.upload.paths else "opened", call.allowed_folders
        )


def require_inside(
    folder: Path, name: str, used: str, allowed_folders: tuple[Path, ...] | None = None
) -> Path:
    """Returns the named path with its links resolved, or raises if it is not allowed.

    By default, only files under `folder` are allowed. `used` is the error's verb, such as "opened".
    """
    path = None if "\0" in name else Path(os.path.realpath(folder / name))
    # An empty tuple, unlike None, means that the MCP server has no folder that it may use.
    if allowed_folders == ():
        raise Usage(
            f"no file can be {used}, since the server runs in {folder} and the host named no "
            "narrower root. Nothing was done. Start the server in a project's folder."
        )
    allowed = allowed_folders or (folder,)
    if not (path and any(path.is_relative_to(root.resolve()) for root in allowed)):
        listed = ", ".join(map(str, allowed))
        raise Usage(f"only files under {listed} can be {used}. Nothing was done.")
    return path
