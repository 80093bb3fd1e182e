"""The results of a turn and of a run, and helpers that make text safe to print."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .conversation import Message, ToolCall, Usage

Reason = Literal[
    "done",
    "answered",
    "stopped",
    "interrupted",
    "timeout",
    "context_limit",
    "no_progress",
    "max_tokens",
    "refusal",
    "model_error",
]
_MILLION = 1_000_000


class Ended(Exception):
    """The run is over. With no `answer`, the last that the model gave is used."""

    def __init__(self, reason: Reason, detail: str = "", answer: str = "") -> None:
        super().__init__(detail)
        self.reason: Reason = reason
        self.detail = detail
        self.answer = answer


@dataclass(frozen=True)
class Turn:
    """One reply of the model, with the result of each of its calls."""

    number: int
    text: str
    calls: tuple[ToolCall, ...]
    results: tuple[Message, ...]
    plan: str


@dataclass(frozen=True)
class Result:
    reason: Reason
    answer: str
    # The explanation of a result that is not `ok`.
    detail: str
    steps: int
    tool_calls: int
    usage: Usage
    # The tokens of the last call's whole prompt.
    context: int
    duration_ms: int
    # The saved files: a screenshot of the final page, the session's trace, and the conversation.
    proof: Path | None
    trace: Path | None
    transcript: Path | None

    @property
    def ok(self) -> bool:
        return self.reason in ("done", "answered")

    def as_json(self) -> dict[str, Any]:
        paths = {name: getattr(self, name) for name in ("proof", "trace", "transcript")}
        return {
            "ok": self.ok,
            "answer": self.answer,
            "steps": self.steps,
            "reason": self.reason,
            "detail": self.detail,
            "toolCalls": self.tool_calls,
            "usage": {
                "inputTokens": self.usage.input_tokens,
                "outputTokens": self.usage.output_tokens,
                "cacheReadTokens": self.usage.cache_read_tokens,
                "cacheWriteTokens": self.usage.cache_write_tokens,
                "context": self.context,
            },
            "durationMs": self.duration_ms,
            **{name: path and str(path) for name, path in paths.items()},
        }

    def cost_line(self, prices: tuple[float, ...] = ()) -> str:
        """Returns a line with the run's steps, time and tokens, and its cost if prices are given.

        `prices` are for a million tokens, in the order of Usage's fields.
        """
        usage = self.usage
        line = (
            f"{self.reason}: {self.steps} steps, {self.tool_calls} tool calls, "
            f"{self.duration_ms / 1000:.1f} s; tokens: {usage.input_tokens} in, "
            f"{usage.output_tokens} out, {usage.cache_read_tokens} read from cache, "
            f"{usage.cache_write_tokens} written to it"
        )
        if not prices:
            return line
        cost = sum(count * price for count, price in zip(vars(usage).values(), prices, strict=True))
        return f"{line}; cost ${cost / _MILLION:.4f}"


def printable(text: str) -> str:
    """Removes control characters, so that a page's text cannot drive the terminal."""
    return "".join(
        char
        for char in text
        if char in "\n\t" or unicodedata.category(char)[:2] not in ("Cc", "Cs")
    )


def one_line(text: str, max_characters: int = 200) -> str:
    """Returns the text as one printable line, cut to `max_characters` characters."""
    line = printable(" ".join(text[: 4 * max_characters].split()))
    return line if len(line) <= max_characters else f"{line[: max_characters - 1]}…"
