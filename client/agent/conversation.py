"""The types for messages between the agent and a model, independent of any wire format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    # The tool's parameters, as the JSON Schema of an object.
    parameters: dict[str, Any]
    # The function behind a caller's own tool. It gets the arguments by name, and returns text, or
    # data for JSON.
    function: Callable[..., object] | None = None


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # The arguments in JSON, as the model wrote it, and so possibly malformed.
    arguments: str


# Of a message's `private` data, only what is under this key stays once the message is old.
LASTING = "lasting"


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    # The tool calls of an assistant's message.
    calls: tuple[ToolCall, ...] = ()
    # The `private` data of the Reply that this message came from, such as its reasoning.
    private: dict[str, Any] = field(default_factory=dict)
    # For a tool's result: the call that it answers, whether that failed, and a screenshot.
    call_id: str = ""
    failed: bool = False
    png: bytes = b""
    # The short text that replaces `text` once the message is old. If empty, `text` stays.
    brief: str = ""


@dataclass(frozen=True)
class Usage:
    # The input tokens that were neither read from a cache nor written to one.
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
    # Provider-specific JSON that is sent back with this message in later calls.
    private: dict[str, Any] = field(default_factory=dict)


# FEW_RETRIES is for a timeout or a failed connection. MANY_RETRIES is for a server that answers
# with a temporary error, such as 429 or 503.
FEW_RETRIES = 2
MANY_RETRIES = 10


class ModelError(Exception):
    """The model gave no reply. The text is shown, so it must hold no key."""


class ModelBusy(ModelError):
    """The model gave no reply, but a later try may succeed."""

    def __init__(self, problem: str, max_retries: int, retry_after: float | None = None) -> None:
        super().__init__(problem)
        self.max_retries = max_retries
        # The seconds to wait before the next try, if the server has said.
        self.retry_after = retry_after


class Model(Protocol):
    def complete(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Returns the model's next reply, which must call no tool if `tools` is empty.

        It runs in a thread, which is abandoned at the timeout.
        """
