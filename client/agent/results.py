"""How a turn and a run come out."""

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
    # Why it is not `ok`.
    detail: str
    steps: int
    tool_calls: int
    usage: Usage
    # The tokens of the last call's whole prompt.
    context: int
    duration_ms: int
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
        """`prices` are for a million tokens, in the order of Usage's fields."""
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
    """A model repeats what pages say, and must not drive the terminal with it."""
    return "".join(
        one for one in text if one in "\n\t" or unicodedata.category(one)[:2] not in ("Cc", "Cs")
    )


def one_line(text: str, longest: int = 200) -> str:
    line = printable(" ".join(text[: 4 * longest].split()))
    return line if len(line) <= longest else f"{line[: longest - 1]}…"
