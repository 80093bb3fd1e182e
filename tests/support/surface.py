"""Prints what the installed browserd offers, as a JSON list of facts. A release's must all last.

It runs under the interpreter of either version, so it finds things by what they are.
"""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import click

import browserd
import browserd.broker.errors as errors
import browserd.client
import browserd.client.agent as agent

BIN = Path(sys.executable).parent


def modules_of(package):
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not found.name.endswith(("__main__", ".child")):
            yield importlib.import_module(found.name)


def command_facts(command, path):
    yield f"command {path}"
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for at, one in enumerate(arguments):
        yield f"{path}: argument {at} takes {one.nargs}"
        yield from [f"{path}: argument {at} is optional"] * (not one.required)
    for one in command.params:
        names = [] if one in arguments else [*one.opts, *one.secondary_opts]
        for name in names:
            yield f"{path}: {name} takes {0 if one.is_flag else one.nargs}"
            yield from [f"{path}: {name} repeats"] * one.multiple
            yield from [f"{path}: {name} is optional"] * (not one.required)
        for choice in getattr(one.type, "choices", ()):
            yield f"{path}: {names[0] if names else 'an argument'} may be {choice}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_facts(inner, f"{path} {name}")


def verb_facts():
    text = subprocess.check_output([BIN / "session", "act", "--help"], text=True)
    verbs = text.partition("Verbs:\n")[2].partition("\n\n")[0]
    for verb, usage in re.findall(r"(?m)^  (\w+)((?: \S+)*)", verbs):
        yield f"verb {verb}"
        yield from (f"verb {verb}: {word}" for word in re.findall(r"-*\b[a-z]+\b", usage))


def error_facts(client_modules):
    list(modules_of(errors))
    for reason, error in errors.BrokerError.by_reason.items():
        yield f"reason {reason} is {error.category.name}"
    for module in client_modules:
        source = inspect.getsource(module) if Path(module.__file__).stat().st_size else ""
        for reason in re.findall(r'(?:Failure|NotStarted|__init__)\(\s*"([A-Z_]{4,})"', source):
            yield f"reason {reason} of the client"
        for code in getattr(module, "Exit", ()):
            yield f"exit {code.value} is {code.name}"


def signature_facts(function, path, is_method=False):
    yield f"function {path}"
    for at, one in enumerate([*inspect.signature(function).parameters.values()][is_method:]):
        if one.kind is one.VAR_KEYWORD:
            # **options: Unpack[SomeTypedDict]
            [options] = getattr(one.annotation, "__args__", [None])
            for name in getattr(options, "__annotations__", ()):
                yield from (f"{path}: keyword {name}", f"{path}: {name} is optional")
            continue
        if one.kind is not one.KEYWORD_ONLY:
            yield f"{path}: position {at} is {one.name}"
        if one.kind in (one.KEYWORD_ONLY, one.POSITIONAL_OR_KEYWORD):
            yield f"{path}: keyword {one.name}"
        yield from [f"{path}: {one.name} is optional"] * (one.default is not one.empty)


def python_facts(package):
    for name in package.__all__:
        value, path = getattr(package, name), f"{package.__name__}.{name}"
        yield f"name {path}"
        if inspect.isfunction(value):
            yield from signature_facts(value, path)
            continue
        kind = value if inspect.isclass(value) else type(value)
        yield from (
            f"{path} is a {base.__name__}" for base in kind.__mro__ if issubclass(base, Exception)
        )
        if dataclasses.is_dataclass(kind) and name != "Step":
            yield from signature_facts(kind, path)
        for member, method in inspect.getmembers(kind, inspect.isfunction):
            yield from [] if member[0] == "_" else signature_facts(method, f"{path}.{member}", True)


def schema_facts(schema, path):
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    # A schema says `string` for a union with numbers. test_mcp.py gives numbers to those.
    yield from (
        f"{path} takes {one}" for one in kinds + ["integer", "number"] * ("string" in kinds)
    )
    yield from (f"{path} may be {one}" for one in schema.get("enum", ()))
    for name, inner in schema.get("properties", {}).items():
        yield from [f"{path}.{name} is optional"] * (name not in schema.get("required", ()))
        yield from schema_facts(inner, f"{path}.{name}")
    yield from schema_facts(schema["items"], f"{path}[]") if "items" in schema else ()


def tool_facts():
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([BIN / "session", "mcp"], **pipes) as server:
        for message in [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ]:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            if "id" in message:
                reply = json.loads(server.stdout.readline())
    for tool in reply["result"]["tools"]:
        yield from schema_facts(tool["inputSchema"], f"tool {tool['name']}")


def main():
    modules = list(modules_of(browserd.client))
    values = [value for module in modules for value in vars(module).values()]
    programs = {one.name: one for one in values if isinstance(one, click.Group)}
    facts = [
        *command_facts(programs["session"], "session"),
        *command_facts(programs["browserd"], "browserd"),
        *verb_facts(),
        *error_facts(modules),
        *python_facts(browserd),
        *python_facts(agent),
        *tool_facts(),
    ]
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
