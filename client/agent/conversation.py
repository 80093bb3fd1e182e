"""What the agent and a model say to each other, whatever the wire format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    # A JSON Schema of an object.
    parameters: dict[str, Any]
    # For a tool of the caller's: gets the arguments by name. It returns text, or data for JSON.
    function: Callable[..., object] | None = None


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # JSON, as the model wrote it, and so possibly malformed.
    arguments: str


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    # An assistant's.
    calls: tuple[ToolCall, ...] = ()
    # The Reply's own, such as its reasoning.
    private: dict[str, Any] = field(default_factory=dict)
    # A tool's: which call it answers, whether that failed, and a screenshot.
    call_id: str = ""
    failed: bool = False
    png: bytes = b""
    # What stands for its text once it is old, if not the text itself.
    brief: str = ""


@dataclass(frozen=True)
class Usage:
    # Only those that were neither read from a cache nor written to one.
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + getattr(other, name) for name, mine in vars(self).items()))


Stop = Literal["end", "max_tokens", "refusal", "context_limit"]


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    stop: Stop = "end"
    usage: Usage = Usage()
    # JSON that comes back with this message in later calls.
    private: dict[str, Any] = field(default_factory=dict)


# After a slow answer or none, and after an answer that the server is busy.
FEW_RETRIES = 2
MANY_RETRIES = 10


class ModelError(Exception):
    """The model gave no reply. The text is shown, so it must hold no key."""


class ModelBusy(ModelError):
    """A later try may succeed."""

    def __init__(self, problem: str, most_retries: int, retry_after: float | None = None) -> None:
        super().__init__(problem)
        self.most_retries = most_retries
        # In seconds, if the server has said.
        self.retry_after = retry_after


class Model(Protocol):
    def complete(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Runs in a thread, which is abandoned at the timeout. With no tools, it must call none."""
