"""Prints payloads/calls.d.ts: the calls of broker/page/api.py and their values, in TypeScript."""

import inspect
import json
import types
import typing

import msgspec

from browserd.broker.page import api, values

_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null"}


def spelled(kind: typing.Any) -> str:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return " | ".join(map(json.dumps, parts))
    if origin in (typing.Union, types.UnionType):
        return " | ".join(dict.fromkeys(map(spelled, parts)))
    if origin is list:
        return f"Array<{spelled(parts[0])}>"
    if origin is tuple:
        return f"[{', '.join(map(spelled, parts))}]"
    if origin is dict:
        return f"Record<string, {spelled(parts[1])}>"
    return _PLAIN.get(kind) or kind.__name__


def declaration(struct: type[msgspec.Struct]) -> str:
    fields = msgspec.structs.fields(struct)
    if struct.__struct_config__.array_like:
        parts = ", ".join(f"{one.encode_name}: {spelled(one.type)}" for one in fields)
        return f"  type {struct.__name__} = [{parts}];"
    lines = [
        # What has a default is left out when it holds that, and so is never null.
        f"    {one.encode_name}: {spelled(one.type)};"
        if one.required
        else f"    {one.encode_name}?: {spelled(one.type).removesuffix(' | null')};"
        for one in fields
    ]
    return "\n".join([f"  interface {struct.__name__} {{", *lines, "  }"])


def signature(name: str) -> str:
    hints = typing.get_type_hints(getattr(api.PageApi, name))
    result = hints.pop("return")
    given = ", ".join(f"{api.in_javascript(one)}: {spelled(kind)}" for one, kind in hints.items())
    returned = "unknown" if result is type(None) else f"Answer<{spelled(result)}>"
    return f"    {api.in_javascript(name)}: ({given}) => {returned};"


def main() -> None:
    structs = [
        one
        for one in vars(values).values()
        if inspect.isclass(one) and issubclass(one, values.Value) and one is not values.Value
    ]
    print("// Written by scripts/generate from broker/page/api.py and values.py. Do not edit.")
    print("declare namespace Api {\n  type Answer<T> = T | Promise<T>;")
    print("\n".join(map(declaration, structs)))
    print("  interface Calls {")
    print("\n".join(signature(name) for name in vars(api.PageApi) if not name.startswith("_")))
    print("  }\n}")


if __name__ == "__main__":
    main()
