"""Wraps a caller's JavaScript so that it can be called, and maps errors back to its own lines."""

import re
from dataclasses import dataclass

from ...cdp.connection import Json
from ...decoding import decode
from ..reporting.grammar import inline
from ..reporting.remote_objects import thrown

_URL = "browserd-script"


def named(code: str) -> str:
    """Adds a source URL to the code, so that its frames can be recognised in a stack."""
    return f"{code}\n//# sourceURL={_URL}\n"


@dataclass(frozen=True)
class Source:
    text: str
    file_name: str

    def as_body(self) -> str:
        """Returns a function body that returns the source's value, with the source on line one.

        The source goes between `if` and `else`, where JavaScript allows exactly one statement. So
        several statements are a syntax error, while a final semicolon or comment is accepted. The
        `0,` makes `{a: 1}` and `function () {}` parse as expressions.
        """
        return f"if (1) return 0, {self.text}\nelse;"

    def is_past_end(self, details: Json) -> bool:
        """Returns whether an error is in the wrapper after the source, as for an unclosed brace."""
        return int(details["lineNumber"]) > self.text.count("\n")

    def where(self, line: int) -> str:
        """Returns the suffix that gives an error's line, or "" for an inline script of one line."""
        if self.file_name:
            return f" ({inline(self.file_name)}, line {line})"
        return f" (line {line})" if "\n" in self.text.strip() else ""

    def syntax_error(self, details: Json) -> tuple[str, str]:
        """Returns a syntax error's message and location."""
        if self.is_past_end(details):
            return "SyntaxError: Unexpected end of input", self.where(
                self.text.rstrip().count("\n") + 1
            )
        return thrown(details), self.where(details["lineNumber"] + 1)

    def failure(self, details: Json, lines_before: int) -> tuple[str, str]:
        """Returns an exception's message and location.

        `details` is CDP's ExceptionDetails. `lines_before` is how many lines of our wrapper came
        before the caller's source. Only an Error has a stack, so other thrown values get no
        location.
        """
        stack = details.get("exception", {}).get("description", "")
        lines = [int(line) - lines_before for line in re.findall(rf"{_URL}:(\d+):\d+", stack)]
        own = [line for line in lines if 0 < line <= self.text.count("\n") + 1]
        # A SyntaxError with no frame in the source, which CDP labels just "Uncaught", means that
        # the source did not compile. CDP then gives its line in `details`.
        if not own and stack.startswith("SyntaxError") and details.get("text") == "Uncaught":
            return self.syntax_error(details)
        return thrown(details), self.where(own[0]) if own else ""


def source_of(text: str, file_name: str) -> Source:
    """Returns the source without a byte order mark, CRs or an active `#!` line."""
    tidy = re.sub(r"\r\n?", "\n", decode(text.encode()))
    return Source(re.sub(r"\A#!", "//", tidy), file_name)
