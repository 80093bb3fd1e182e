"""A tool's schema, read from its command's own declaration."""

import inspect
from dataclasses import dataclass, field
from typing import Any

import click

from ..commands.common import ElementNumber, ElementTarget
from ..verbs import VERBS

Schema = dict[str, Any]

_WORD: Schema = {"type": ["string", "number"]}


@dataclass(frozen=True)
class Offer:
    """A command as a tool. Only `parameters` are offered."""

    name: str
    parameters: tuple[str, ...]
    # In place of help that speaks of the command line.
    description: str = ""
    helps: dict[str, str] = field(default_factory=dict)


SNAPSHOT = Offer("snapshot", ("all", "in", "find", "text", "urls", "max_bytes"))
EVAL = Offer("eval", ("script", "elements", "read_only", "timeout"))
INSPECT = Offer(
    "inspect",
    ("level", "number", "type", "status", "url", "target", "max_bytes"),
    helps={"number": "One request, with headers and bodies.", "target": "Its number."},
)
SCREENSHOT = Offer("screenshot", ("full", "in", "marks"), "Return a PNG of the viewport.")


def act_offer(secrets: str) -> Offer:
    """`secrets` is a sentence on what --env can fill in."""
    return Offer(
        "act",
        ("until", "quiet", "timeout"),
        "Perform steps, and return what they changed. They stop at the first failure. N is an "
        'element\'s number, or css=SELECTOR. Steps look like {"verb":"fill","args":[3,"Ada"]} and '
        f'{{"verb":"click","options":{{"at":[40,90],"right":[]}}}}. {secrets} The verbs:\n'
        + "\n".join(verb.usage.replace("|--stdin", "") for verb in VERBS),
    )


_STEPS: Schema = {
    "type": "array",
    "minItems": 1,
    "items": {
        "type": "object",
        "properties": {
            "verb": {"type": "string", "enum": [verb.name for verb in VERBS]},
            "args": {"type": "array", "items": _WORD},
            "options": {
                "type": "object",
                "additionalProperties": {"type": "array", "items": _WORD},
            },
        },
        "required": ["verb"],
        "additionalProperties": False,
    },
}


def flag_of(option: click.Parameter) -> str:
    return next(flag for flag in option.opts if flag.startswith("--"))


def offered(offer: Offer, command: click.Command) -> dict[str, click.Parameter]:
    """By the names that the tool gives them: an option's is its flag's."""
    named = {
        flag_of(parameter)[2:].replace("-", "_")
        if isinstance(parameter, click.Option)
        else str(parameter.name): parameter
        for parameter in command.params
    }
    return {name: parameter for name, parameter in named.items() if name in offer.parameters}


def _property(parameter: click.Parameter, text: str | None) -> Schema:
    schema: Schema = {"type": "string"}
    if isinstance(parameter.type, click.types.BoolParamType):
        schema = {"type": "boolean"}
    elif isinstance(parameter.type, click.types.IntParamType | ElementNumber):
        schema = {"type": "integer"}
    elif isinstance(parameter.type, ElementTarget):
        schema = {"type": ["integer", "string"]}
    if parameter.nargs == -1:
        schema = {"type": "array", "items": schema}
    return schema | ({"description": text} if text else {})


def schema_of(offer: Offer, command: click.Command, **further: Schema) -> Schema:
    properties: dict[str, Schema] = {}
    required = [name for name, one in offered(offer, command).items() if one.required]
    if offer.name == "act":
        properties["steps"], required = _STEPS, ["steps"]
    parts = command.commands if isinstance(command, click.Group) else {}
    if parts:
        properties["what"], required = {"type": "string", "enum": list(parts)}, ["what"]
    for part in parts.values() or [command]:
        for name, parameter in offered(offer, part).items():
            text = offer.helps.get(name) or getattr(parameter, "help", None)
            owners = [one for one in parts if name in offered(offer, parts[one])]
            properties[name] = _property(
                parameter, f"{part.name}: {text}" if len(owners) == 1 else text
            )
    return object_of(properties | further, *required)


def object_of(properties: dict[str, Schema], *required: str) -> Schema:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": list(required)} if required else {})


def description_of(offer: Offer, command: click.Command) -> str:
    return offer.description or " ".join(inspect.cleandoc(command.help or "").split())
