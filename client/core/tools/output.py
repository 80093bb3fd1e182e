"""Runs an operation for a tool, and keeps what a command would have printed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from google.protobuf.message import Message

from browserd.v1.files_pb2 import ScreenshotResponse

from ...transport.errors import ClientFailed, Failure, Usage
from ...transport.invocation import Invocation
from ..rendering import asides_of, sys_lines, text_of

# It gives the broker's reply, or else the text to show.
Work = Callable[[Invocation], Message | str]

_NO_STREAM = -1


@dataclass
class Captured(Invocation):
    """An invocation with no streams."""

    warned: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, caller: Invocation) -> Self:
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
        self.warned.append(text)

    def read_input(self, most_bytes: int) -> bytes:
        raise Usage("a tool has no standard input. Nothing was done. Use --env.")


@dataclass(frozen=True)
class Output:
    """The text for a model, and the same as data."""

    out: str = ""
    err: str = ""
    replies: tuple[Message, ...] = ()
    failure: Failure | None = None

    @classmethod
    def of(cls, reply: Message) -> "Output":
        return cls(text_of(reply), "\n".join(asides_of(reply)), (reply,))

    @classmethod
    def of_failure(cls, failure: Failure) -> "Output":
        done = cls.of(failure.partial) if failure.partial else cls()
        return cls(
            done.out, "\n".join([*sys_lines(failure.events), failure.line]), done.replies, failure
        )

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.out, self.err])) or "(nothing)"

    @property
    def png(self) -> bytes:
        return b"".join(one.png for one in self.replies if isinstance(one, ScreenshotResponse))

    def after(self, *warnings: str) -> "Output":
        return Output(
            self.out, "\n".join(filter(None, [*warnings, self.err])), self.replies, self.failure
        )

    def require(self) -> "Output":
        if self.failure:
            raise self.failure
        return self


def perform(call: Captured, work: Work) -> Output:
    try:
        result = work(call)
        output = Output(result) if isinstance(result, str) else Output.of(result)
    except Failure as failure:
        output = Output.of_failure(failure)
    except Exception as error:  # noqa: BLE001 - a model gets an error line.
        output = Output.of_failure(ClientFailed(error))
    return output.after(*call.warned)
