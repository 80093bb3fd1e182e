"""Runs a script that has passed the --verify check, and enforces the rules that need run time.

`goto` may open only http(s) URLs, and `evaluate` is sent to the broker to be run read-only.
"""

import __future__

import ast
import builtins
import functools
from collections.abc import Callable
from typing import Any

from . import allowed
from .check import GOTO_RULE, is_web_url
from .link import Link
from .read_only import evaluate

# A script cannot use or replace this name, since the check refuses names that start with `_`.
_GUARD = "_guarded"


def execute(tree: ast.Module, file_name: str, namespace: dict[str, Any], link: Link) -> None:
    """Executes a checked script with only the allowed built-ins, and guarded methods."""

    def guarded(owner: Any, method: str) -> Callable[..., Any]:
        if method == "goto":
            return functools.partial(_goto, owner)
        return functools.partial(evaluate, link, owner, method)

    given = {name: getattr(builtins, name) for name in allowed.BUILTINS}
    namespace["__builtins__"] = given | {"__import__": _import, _GUARD: guarded}
    tree = ast.fix_missing_locations(_GuardInserter().visit(tree))
    exec(compile(tree, file_name, "exec", __future__.annotations.compiler_flag), namespace)


class _GuardInserter(ast.NodeTransformer):
    """Wraps every `goto` and `evaluate` in a guard, by name, so that no object is missed."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr != "goto" and node.attr not in allowed.EVALUATORS:
            return node
        call = ast.Call(ast.Name(_GUARD, ast.Load()), [node.value, ast.Constant(node.attr)], [])
        return ast.copy_location(call, node)


def _goto(page: Any, /, url: object, **options: object) -> Any:
    """Calls `page.goto`, if the URL is http or https."""
    if not is_web_url(url):
        raise PermissionError(f"in a checked script, {GOTO_RULE}")
    return page.goto(url, **options)


def _import(name: str, *rest: Any) -> object:
    """Stands in for `__import__`, and allows only `re` and Playwright."""
    if name != "re" and name not in allowed.PLAYWRIGHT_MODULES:
        raise ImportError(f"a checked script cannot import {name}")
    return builtins.__import__(name, *rest)
