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
    for error in Draft202012Validator(schema).iter_errors(given):
        place = error.json_path.removeprefix("$").removeprefix(".") or name
        raise Misuse(f"{place}: {error.message[-300:]}")
    try:
        json.dumps(given, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Misuse("an argument is not valid UTF-8") from None


def keywords_of(name: str, parameters: Iterable[Parameter], given: dict[str, Any]) -> Any:
    """`given` has passed `check`."""
    offered = {one.tool_name: one for one in parameters}
    if unknown := given.keys() - offered.keys():
        raise Misuse(f"{name} does not take {', '.join(sorted(unknown))}")
    if missing := [key for key, one in offered.items() if one.is_required and key not in given]:
        raise Misuse(f"{name} needs {missing[0]}")
    return {offered[key].keyword: _value_of(offered[key], value) for key, value in given.items()}


def _value_of(parameter: Parameter, value: Any) -> object:
    if isinstance(value, list):
        return [_value_of(parameter, one) for one in value]
    if parameter.kind in (Kind.SWITCH, Kind.AMOUNT):
        return value
    # JSON Schema counts 3.0 as an integer.
    return parameter.read(value if isinstance(value, str) else str(int(value)))


def steps_of(invocation: Invocation, given: list[dict[str, Any]]) -> list[Step]:
    return [_step_of(invocation, one) for one in given]


def _step_of(invocation: Invocation, given: dict[str, Any]) -> Step:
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
    fence_in(invocation, step._message)
    return step


def fence_in(call: Invocation, step: act_pb2.Step) -> None:
    for name in attachments.paths_in(call.folder, step):
        inside(call.folder, name, "uploaded" if step.upload.paths else "opened", call.fence)


def inside(folder: Path, name: str, used: str, fence: tuple[Path, ...] | None = None) -> Path:
    """With its links resolved."""
    path = None if "\0" in name else Path(os.path.realpath(folder / name))
    if fence == ():
        raise Usage(
            f"no file can be {used}, since the server runs in {folder} and the host named no "
            "narrower root. Nothing was done. Start the server in a project's folder."
        )
    allowed = fence or (folder,)
    if not (path and any(path.is_relative_to(one.resolve()) for one in allowed)):
        listed = ", ".join(map(str, allowed))
        raise Usage(f"only files under {listed} can be {used}. Nothing was done.")
    return path
