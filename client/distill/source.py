"""Writes Python from a trace's values, which enter it only as literals."""

import ast
import json
import re
from dataclasses import dataclass, field

from ..core.trace_format import as_file_url, bad_trace

MASK = "***"
_LOCATING = re.compile(r"get_by_[a-z_]+|locator|filter|content_frame")


def literal(value: object) -> str:
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def block(text: str) -> str:
    """A literal that keeps its lines, if it can be written with no escape."""
    plain = text.replace("\n", "").isprintable() and '"""' not in text and text[-1:] not in '"\\'
    return f'r"""{text}"""' if "\n" in text and plain else literal(text)


def comment(text: str) -> str:
    return "# " + "".join(c if c.isprintable() else " " for c in text)[:300].strip()


@dataclass
class Values:
    """The values that a script does not hold itself."""

    # The recorded text of each parameter, by name.
    params: dict[str, str]
    base_url: str = ""
    # In the order of their first use.
    variables: dict[str, None] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    _masked_urls: int = 0

    def text(self, text: str) -> str:
        for name, value in self.params.items():
            if value == text:
                self.used.add(name)
                return f"params[{literal(name)}]"
        return literal(text)

    def secret(self, name: str) -> str:
        self.variables[name] = None
        return f"os.environ[{literal(name)}]"

    def url(self, url: str) -> str:
        if MASK in url:
            self._masked_urls += 1
            return self.secret(f"URL_{self._masked_urls}")
        url = as_file_url(url)
        if self.base_url and url.startswith(f"{self.base_url}/"):
            return f'params["base_url"] + {literal(url.removeprefix(self.base_url))}'
        return literal(url)

    def locator(self, recorded: str, page: str) -> str:
        """Written anew from its syntax tree, so that a trace cannot carry code."""

        def written(node: ast.expr) -> str:
            match node:
                case ast.Name(id="page"):
                    return page
                case ast.Constant(value=str() as text):
                    return self.text(text)
                case ast.Constant(value=True):
                    return "True"
                case ast.Attribute(value=inner, attr=name) if _LOCATING.fullmatch(name):
                    return f"{written(inner)}.{name}"
                case ast.Call(func=ast.Attribute() as method, args=args, keywords=keywords):
                    if all(one.arg for one in keywords):
                        named = (f"{one.arg}={written(one.value)}" for one in keywords)
                        return f"{written(method)}({', '.join([*map(written, args), *named])})"
            raise SyntaxError

        try:
            return written(ast.parse(recorded, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise bad_trace("the trace has a locator that is not one") from None
