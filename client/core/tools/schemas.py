"""JSON Schemas for the parameters of operations."""

from collections.abc import Iterable
from typing import Any

from ..parameters import Kind, Parameter
from ..steps import VERBS

Schema = dict[str, Any]

_TYPES = {
    Kind.SWITCH: "boolean",
    Kind.INTEGER: "integer",
    Kind.AMOUNT: "number",
    Kind.TARGET: ["integer", "string"],
}
_WORD: Schema = {"type": ["string", "number"]}
STEPS: Schema = {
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


def properties_of(parameters: Iterable[Parameter], prefix: str = "") -> dict[str, Schema]:
    """Returns each parameter's schema by its name in a tool.

    `prefix` goes before each description.
    """
    properties = {}
    for parameter in parameters:
        schema: Schema = {"type": _TYPES.get(parameter.kind, "string")}
        if parameter.repeats and not parameter.option:
            schema = {"type": "array", "items": schema}
        properties[parameter.tool_name] = schema | (
            {"description": prefix + parameter.flag.help} if parameter.flag.help else {}
        )
    return properties


def object_of(properties: dict[str, Schema], *required: str) -> Schema:
    """Returns the schema of an object that has only these properties."""
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": list(required)} if required else {})


def portable(schema: Schema) -> Schema:
    """Returns the schema in the subset that every MCP host takes, without its costly descriptions.

    Gemini refuses a union of types, and `additionalProperties`. Arguments are still checked against
    the whole schema, and so a number is taken where this says `string`.
    """
    kept: Schema = {key: schema[key] for key in ("type", "enum", "required") if key in schema}
    if isinstance(schema["type"], list):
        kept["type"] = "string"
    if "items" in schema:
        kept["items"] = portable(schema["items"])
    if "properties" in schema:
        kept["properties"] = {name: portable(inner) for name, inner in schema["properties"].items()}
    return kept
