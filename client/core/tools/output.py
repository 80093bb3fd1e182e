"""Runs an operation for a tool, and keeps what a command would have printed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from google.protobuf.message import Message

from browserd.v1.files_pb2 import ScreenshotResponse

from ...transport.errors import ClientFailed, Failure, Usage
from ...transport.invocation import Invocation
from ..rendering import stderr_lines_of, sys_lines, text_of

# An operation to run, which returns the broker's reply, or else the text to show.
Work = Callable[[Invocation], Message | str]

_NO_STREAM = -1


@dataclass
class Captured(Invocation):
    """An invocation with no standard streams, which collects its warnings in a list."""

    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, caller: Invocation) -> Self:
        """Returns a new invocation with the caller's folder, variables, session and timeout."""
        return cls(
            [],
            caller.folder,
            caller.environment,
            caller.umask,
            stdin=_NO_STREAM,
            stdout=_NO_STREAM,
            stderr=_NO_STREAM,
            chosen_session=caller.chosen_session,
            timeout_ms=caller.timeout_ms,
            secret_variables=caller.secret_variables,
        )

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def read_input(self, max_bytes: int) -> bytes:
        raise Usage("a tool has no standard input. Nothing was done. Use --env.")


@dataclass(frozen=True)
class Output:
    """An operation's result: what a command would print on stdout and stderr, and the replies."""

    out: str = ""
    err: str = ""
    replies: tuple[Message, ...] = ()
    failure: Failure | None = None

    @classmethod
    def of(cls, reply: Message) -> "Output":
        """Returns what a command would print for this reply."""
        return cls(text_of(reply), "\n".join(stderr_lines_of(reply)), (reply,))

    @classmethod
    def of_failure(cls, failure: Failure) -> "Output":
        """Returns what a command would print for a failure, with whatever was done before it."""
        done = cls.of(failure.partial) if failure.partial else cls()
        return cls(
            done.out, "\n".join([*sys_lines(failure.events), failure.line]), done.replies, failure
        )

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.out, self.err])) or "(nothing)"

    @property
    def png(self) -> bytes:
        return b"".join(
            reply.png for reply in self.replies if isinstance(reply, ScreenshotResponse)
        )

    def after(self, *warnings: str) -> "Output":
        """Returns a copy with these warnings put before its `err`."""
        return Output(
            self.out, "\n".join(filter(None, [*warnings, self.err])), self.replies, self.failure
        )

    def require(self) -> "Output":
        """Returns this output, or raises its failure."""
        if self.failure:
            raise self.failure
        return self


def perform(call: Captured, work: Work) -> Output:
    """Runs the operation, and returns its output, which holds any failure or warning."""
    try:
        result = work(call)
        output = Output(result) if isinstance(result, str) else Output.of(result)
    except Failure as failure:
        output = Output.of_failure(failure)
    except Exception as error:  # noqa: BLE001 - a model gets an error line.
        output = Output.of_failure(ClientFailed(error))
    return output.after(*call.warnings)
