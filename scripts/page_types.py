"""Prints payloads/calls.d.ts: the calls of broker/page/api.py and their values, in TypeScript."""

import inspect
import json
import types
import typing

import msgspec

from browserd.broker.page import api, values

_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null"}


def typescript_type(kind: typing.Any) -> str:
    """Returns the TypeScript for a Python type."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return " | ".join(map(json.dumps, parts))
    if origin in (typing.Union, types.UnionType):
        return " | ".join(dict.fromkeys(map(typescript_type, parts)))
    if origin is list:
        return f"Array<{typescript_type(parts[0])}>"
    if origin is tuple:
        return f"[{', '.join(map(typescript_type, parts))}]"
    if origin is dict:
        return f"Record<string, {typescript_type(parts[1])}>"
    return _PLAIN.get(kind) or kind.__name__


def declaration(struct: type[msgspec.Struct]) -> str:
    """Returns the TypeScript interface, or tuple type, for a struct."""
    fields = msgspec.structs.fields(struct)
    if struct.__struct_config__.array_like:
        parts = ", ".join(f"{field.encode_name}: {typescript_type(field.type)}" for field in fields)
        return f"  type {struct.__name__} = [{parts}];"
    lines = [
        # What has a default is left out when it holds that, and so is never null.
        f"    {field.encode_name}: {typescript_type(field.type)};"
        if field.required
        else f"    {field.encode_name}?: {typescript_type(field.type).removesuffix(' | null')};"
        for field in fields
    ]
    return "\n".join([f"  interface {struct.__name__} {{", *lines, "  }"])


def signature(name: str) -> str:
    """Returns the TypeScript member for a method of PageApi."""
    hints = typing.get_type_hints(getattr(api.PageApi, name))
    result = hints.pop("return")
    given = ", ".join(
        f"{api.in_javascript(parameter)}: {typescript_type(kind)}"
        for parameter, kind in hints.items()
    )
    returned = "unknown" if result is type(None) else f"Answer<{typescript_type(result)}>"
    return f"    {api.in_javascript(name)}: ({given}) => {returned};"


def main() -> None:
    structs = [
        value
        for value in vars(values).values()
        if inspect.isclass(value) and issubclass(value, values.Value) and value is not values.Value
    ]
    print("// Written by scripts/generate from broker/page/api.py and values.py. Do not edit.")
    print("declare namespace Api {\n  type Answer<T> = T | Promise<T>;")
    print("\n".join(map(declaration, structs)))
    print("  interface Calls {")
    print("\n".join(signature(name) for name in vars(api.PageApi) if not name.startswith("_")))
    print("  }\n}")


if __name__ == "__main__":
    main()
