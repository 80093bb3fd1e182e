"""Reads a Python script, and refuses whatever is not on the allow-list."""

import ast
import re
import sys
from collections.abc import Iterator

from . import allowed

_PRIVATE_DATA = re.compile(r"cookie|storage|indexeddb|\bcaches\b", re.IGNORECASE)
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
GOTO_RULE = "goto opens only http:// and https:// URLs"
_IMPORT_RULE = "the only imports allowed are `re` and Playwright's `expect`"
# These patterns only choose the wording of a refusal. What is allowed is decided by allowed.py
# alone.
_ATTRIBUTE_RULES = {
    "cookies, storage, requests and CDP are out of bounds": re.compile(
        r"cookie|storage|request|response|route|cdp|header|^context$|^browser$"
    ),
    "local files and the environment are out of bounds": re.compile(
        r"^(screenshot|pdf|path|save_as|set_input_files|set_files|environ|getenv)$"
    ),
    "only evaluate and evaluate_all may run script in the page": re.compile(
        r"^(eval|expose_|add_\w*script|set_content|wait_for_function)"
    ),
    "use an f-string": re.compile(r"^format"),
}
_SYNTAX_WORDS = {"ClassDef": "class", "Delete": "del", "YieldFrom": "yield", "TryStar": "except*"}


class Refusal(Exception):
    def __init__(self, line: int, rule: str) -> None:
        super().__init__(rule)
        self.line = line


def is_web_url(url: object) -> bool:
    return type(url) is str and bool(_WEB_URL.match(url))


def check(tree: ast.Module) -> None:
    """Raises the Refusal that comes first in the file."""
    nodes = list(ast.walk(tree))
    rules = _Rules(nodes)
    if broken := [(node, rule) for node in nodes for rule in rules.broken_by(node)]:
        node, rule = min(broken, key=lambda violation: _position(violation[0]))
        raise Refusal(_position(node)[0], rule)


def _position(node: ast.AST) -> tuple[int, int]:
    """Returns the line and column to report for a node.

    An attribute's node spans the whole chain of calls before it, so its end is reported, which is
    where its name is.
    """
    prefix = "end_" if isinstance(node, ast.Attribute) else ""
    # A node with no position, such as a `case`, sorts last. Its parent is refused too, and is the
    # one reported.
    return getattr(node, f"{prefix}lineno", sys.maxsize), getattr(node, f"{prefix}col_offset", 0)


def _names_bound(node: ast.AST) -> list[str]:
    """Returns the names that the node binds, as by an assignment, a parameter or an import."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return [name]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return [name]
        case ast.ExceptHandler(name=str(name)):
            return [name]
        case ast.alias():
            return [node.asname or node.name]
    return []


def _is_literal_index(index: ast.expr | None) -> bool:
    """Returns whether an index is a constant, a negated one, or a slice of those."""
    match index:
        case None | ast.Constant() | ast.UnaryOp(op=ast.USub(), operand=ast.Constant()):
            return True
        case ast.Slice():
            return all(map(_is_literal_index, (index.lower, index.upper, index.step)))
    return False


def _first_literal(call: ast.Call, keyword: str) -> str | None:
    """Returns the call's first argument, or this keyword's, if that is a literal string."""
    given = call.args or [argument.value for argument in call.keywords if argument.arg == keyword]
    match given:
        case [ast.Constant(value=str(text)), *_]:
            return text
    return None


class _Rules:
    def __init__(self, nodes: list[ast.AST]) -> None:
        self._known = allowed.BUILTINS | {name for node in nodes for name in _names_bound(node)}
        self._calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
        # Annotations are never evaluated, so they may name types, as in `list[Page]`.
        self._in_annotations = {
            part
            for node in nodes
            if (annotation := getattr(node, "annotation", None) or getattr(node, "returns", None))
            for part in ast.walk(annotation)
        }

    def broken_by(self, node: ast.AST) -> Iterator[str]:
        """Yields a message for each rule that the node breaks."""
        if not isinstance(node, allowed.SYNTAX):
            kind = type(node).__name__
            yield f"`{_SYNTAX_WORDS.get(kind, kind.lower())}` is not allowed"
        for name in _names_bound(node):
            yield from _underscore_violations(name)
        is_type = node in self._in_annotations
        match node:
            case ast.Import() if any(alias.name != "re" for alias in node.names):
                yield _IMPORT_RULE
            case ast.ImportFrom() if (
                node.level
                or node.module not in allowed.PLAYWRIGHT_MODULES
                or any(alias.name != "expect" for alias in node.names)
            ):
                yield _IMPORT_RULE
            case ast.FunctionDef() | ast.AsyncFunctionDef() if node.decorator_list:
                yield "decorators are not allowed"
            case ast.Subscript() if not (is_type or _is_literal_index(node.slice)):
                yield "an index must be a literal; use a loop, .get(key) or .nth(n)"
            case ast.keyword(arg=str(name)):
                yield from _underscore_violations(name)
            case ast.Name(id=name):
                yield from _underscore_violations(name)
                if name in allowed.REFUSED_NAMES or not (is_type or name in self._known):
                    yield f"`{name[:80]}` is not one of the built-ins that are allowed"
            case ast.Attribute():
                yield from self._attribute_violations(node)

    def _attribute_violations(self, node: ast.Attribute) -> Iterator[str]:
        """Yields a message for each rule that the use of this attribute breaks."""
        name, call = node.attr, self._calls.get(node)
        yield from _underscore_violations(name)
        if not isinstance(node.ctx, ast.Load):
            yield "attributes cannot be set"
        if name not in allowed.ATTRIBUTES:
            rules = (rule for rule, names in _ATTRIBUTE_RULES.items() if names.search(name))
            default_rule = "only the listed page, locator, text and list methods are"
            yield f"`.{name[:80]}` is not allowed: {next(rules, default_rule)}"
        elif name in allowed.EVALUATORS:
            if not call or (source := _first_literal(call, "expression")) is None:
                yield f"{name} must be called with a literal string; pass data as its argument"
            elif found := _PRIVATE_DATA.search(source):
                yield f"{name} may not name cookies or storage, and has `{found[0]}`"
        elif name in allowed.LISTENERS:
            if not call or _first_literal(call, "event") not in allowed.EVENTS:
                yield f"`.{name}` must be called with one of: {', '.join(sorted(allowed.EVENTS))}"
        elif name == "goto" and call:
            url = _first_literal(call, "url")
            if url is not None and not is_web_url(url):
                yield GOTO_RULE


def _underscore_violations(name: str) -> Iterator[str]:
    """Yields a refusal if the name starts with an underscore."""
    if name.startswith("_") and name != "_":
        yield f"`{name[:80]}` is not allowed: no name may start with an underscore"
