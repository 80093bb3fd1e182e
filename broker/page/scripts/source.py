"""Makes a caller's source into something to call, and reads its errors back in its own lines."""

import re
from dataclasses import dataclass

from ...cdp.connection import Json
from ..reporting.grammar import inline
from ..reporting.remote_objects import thrown

_URL = "browserd-script"


def named(code: str) -> str:
    """So that its frames can be told in a stack."""
    return f"{code}\n//# sourceURL={_URL}\n"


@dataclass(frozen=True)
class Source:
    text: str
    file_name: str

    def as_body(self) -> str:
        """A function body that returns the source's value, with the source on its first line.

        Between `if` and `else` there is room for one statement, with or without its semicolon
        and with any comments. After the comma, `{a: 1}` and `function () {}` are values.
        """
        return f"if (1) return 0, {self.text}\nelse;"

    def is_past_end(self, details: Json) -> bool:
        return int(details["lineNumber"]) > self.text.count("\n")

    def where(self, line: int) -> str:
        if self.file_name:
            return f" ({inline(self.file_name)}, line {line})"
        return f" (line {line})" if "\n" in self.text.strip() else ""

    def syntax_error(self, details: Json) -> tuple[str, str]:
        if self.is_past_end(details):
            return "SyntaxError: Unexpected end of input", self.where(
                self.text.rstrip().count("\n") + 1
            )
        return thrown(details), self.where(details["lineNumber"] + 1)

    def failure(self, details: Json, lines_before: int) -> tuple[str, str]:
        """The message, and where. Only an Error has a stack to tell that from."""
        stack = details.get("exception", {}).get("description", "")
        lines = [int(line) - lines_before for line in re.findall(rf"{_URL}:(\d+):\d+", stack)]
        own = [line for line in lines if 0 < line <= self.text.count("\n") + 1]
        if not own and stack.startswith("SyntaxError") and details.get("text") == "Uncaught":
            return self.syntax_error(details)
        return thrown(details), self.where(own[0]) if own else ""


def source_of(text: str, file_name: str) -> Source:
    tidy = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    return Source(re.sub(r"\A#!", "//", tidy), file_name)
