"""Writes Python from a trace's values, which enter it only as literals."""

import ast
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

from ..core.trace_format import as_file_url, bad_trace

MASK = "***"
ORIGIN = re.compile(r"https?://[^/?#]+")
_LOCATOR_METHODS = re.compile(r"get_by_[a-z_]+|locator|filter|content_frame")
# The first argument of these is no name.
_STRUCTURAL_METHODS = ("get_by_role", "locator")
# A value is found only as whole words, and a number only as a whole.
_WHOLE_WORDS = r"(?<![^\W_])(?<!\d[.,:](?=\d))(?:{})(?![^\W_])(?!(?<=\d)[.,:]\d)"


def literal(value: object) -> str:
    """Returns the Python source for a value."""
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def block(text: str) -> str:
    """Returns a literal that keeps its lines, if it can be written with no escape."""
    plain = text.replace("\n", "").isprintable() and '"""' not in text and text[-1:] not in '"\\'
    return f'r"""{text}"""' if "\n" in text and plain else literal(text)


def comment(text: str) -> str:
    """Returns the text as a Python comment of one line."""
    return "# " + "".join(c if c.isprintable() else " " for c in text)[:300].strip()


def in_any_case(value: str) -> str:
    return f"(?i:{re.escape(value)})"


def _in_a_url(value: str) -> str:
    return "|".join(map(re.escape, (value, quote(value), quote(value, ""), quote_plus(value))))


@dataclass
class Values:
    """The values that a script does not hold itself."""

    # The recorded text of each parameter, by name.
    params: dict[str, str]
    base_url: str = ""
    # These texts are typed as they are, even where they hold a parameter's value.
    typed: list[str] = field(default_factory=list)
    # These paths end in a parameter's value, but were open before that was entered. They are the
    # site's own, as `/admin` is for the user admin.
    fixed_paths: list[str] = field(default_factory=list)
    # The environment variables that the script reads, in the order of their first use.
    variables: dict[str, None] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    _masked_urls: int = 0

    def text(self, text: str) -> str:
        """Returns the code for a text: the parameter that has this value, or else a literal."""
        for name, value in self.params.items():
            if value == text:
                self.used.add(name)
                return f"params[{literal(name)}]"
        return literal(text)

    def is_short_number(self, code: str) -> bool:
        """Returns whether this code of a parameter stands for a number of under three digits."""
        return any(
            code == f"params[{literal(name)}]"
            for name, value in self.params.items()
            if re.fullmatch(r"\d\d?", value)
        )

    def split(self, text: str, spellings: Callable[[str], str]) -> list[tuple[str, bool]]:
        """Splits a text into literal parts and the code of parameters, which is marked True.

        `spellings` gives the regex for a value.
        """
        names = {value: name for name, value in reversed(self.params.items())}
        holders = [it for it in self.typed if any(v.lower() in it.lower() for v in names)]
        known = sorted({*names, *holders} if names else (), key=lambda it: (-len(it), it))
        pattern = _WHOLE_WORDS.format("|".join(f"({spellings(value)})" for value in known))
        parts, at = [], 0
        for found in re.finditer(pattern, text) if known else ():
            # Of two values that differ only in their spelling, the very one is taken.
            value = found[0] if found[0] in known else known[(found.lastindex or 1) - 1]
            is_fixed = text[: found.end()].rpartition(" ")[2] in self.fixed_paths
            if value in names and not is_fixed:
                self.used.add(names[value])
                parts += [(text[at : found.start()], False), (self.text(value), True)]
                at = found.end()
        return [part for part in [*parts, (text[at:], False)] if part[0]]

    def name(
        self, text: str, spellings: Callable[[str], str] = re.escape, wrapper: str = "{}"
    ) -> str:
        """Returns the code for a text, with each parameter, in `wrapper`, in place of its value."""
        parts = self.split(text, spellings)
        codes = [wrapper.format(part) if is_code else literal(part) for part, is_code in parts]
        return " + ".join(codes) or literal("")

    def secret(self, name: str) -> str:
        """Returns the code that reads this environment variable, and records its use."""
        self.variables[name] = None
        return f"os.environ[{literal(name)}]"

    def url(self, url: str) -> str:
        """Returns the code for a URL, relative to `base_url` if possible.

        A masked URL is a secret.
        """
        if MASK in url:
            self._masked_urls += 1
            return self.secret(f"URL_{self._masked_urls}")
        url = as_file_url(url)
        origin = found[0] if (found := ORIGIN.match(url)) else ""
        if not origin:
            return literal(url)
        start = 'params["base_url"]' if origin == self.base_url else literal(origin)
        if not (rest := url.removeprefix(origin)):
            return start
        return f"{start} + {self.name(rest, _in_a_url, 'quote({})')}"

    def locator(self, recorded: str, page: str, whole_names: bool = True) -> str:
        """Returns a locator's code, rebuilt from its syntax tree so a trace cannot carry code."""

        def arguments_of(method: str, args: list[ast.expr], keywords: list[ast.keyword]) -> str:
            is_exact = any(keyword.arg == "exact" for keyword in keywords)
            is_loose = not is_exact and method != "get_by_test_id"

            def argument(name: str | None, node: ast.expr) -> str:
                prefix = f"{name}=" if name else ""
                if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
                    return prefix + source_of(node)
                if not name and method in _STRUCTURAL_METHODS:
                    return literal(node.value)
                code = self.name(node.value, in_any_case if is_loose else re.escape)
                if name == "has_text":
                    return f"has=whole_text({page}, {code})"
                return prefix + (f"whole({code})" if is_loose and whole_names else code)

            named = [argument(keyword.arg, keyword.value) for keyword in keywords]
            return ", ".join([argument(None, node) for node in args] + named)

        def source_of(node: ast.expr) -> str:
            match node:
                case ast.Name(id="page"):
                    return page
                case ast.Constant(value=True):
                    return "True"
                case ast.Attribute(value=inner, attr=name) if _LOCATOR_METHODS.fullmatch(name):
                    return f"{source_of(inner)}.{name}"
                case ast.Call(func=ast.Attribute() as method, args=args, keywords=keywords):
                    if all(keyword.arg for keyword in keywords):
                        return f"{source_of(method)}({arguments_of(method.attr, args, keywords)})"
            raise SyntaxError

        try:
            return source_of(ast.parse(recorded, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise bad_trace("the trace has a locator that is not one") from None
