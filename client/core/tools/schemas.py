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
    """`prefix` goes before each description."""
    properties = {}
    for one in parameters:
        schema: Schema = {"type": _TYPES.get(one.kind, "string")}
        if one.repeats and not one.option:
            schema = {"type": "array", "items": schema}
        properties[one.tool_name] = schema | (
            {"description": prefix + one.flag.help} if one.flag.help else {}
        )
    return properties


def object_of(properties: dict[str, Schema], *required: str) -> Schema:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": list(required)} if required else {})


def portable(schema: Schema) -> Schema:
    """In the subset that every MCP host takes, and without descriptions, which cost context.

    Gemini refuses a union of types, and `additionalProperties`. Arguments are still checked against
    the whole schema, and so a number is taken where this says `string`.
    """
    kept: Schema = {key: schema[key] for key in ("type", "enum", "required") if key in schema}
    if isinstance(schema["type"], list):
        kept["type"] = "string"
    if "items" in schema:
        kept["items"] = portable(schema["items"])
    if "properties" in schema:
        kept["properties"] = {name: portable(one) for name, one in schema["properties"].items()}
    return kept
