"""A run of a command whose output is kept, and not written."""

from dataclasses import dataclass, field
from typing import Self

from ..errors import Usage
from ..invocation import Invocation

_NO_STREAM = -1


@dataclass
class Captured(Invocation):
    printed: list[str] = field(default_factory=list)
    warned: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, caller: Invocation, arguments: list[str]) -> Self:
        return cls(
            arguments,
            caller.folder,
            caller.environment,
            caller.umask,
            stdin=_NO_STREAM,
            stdout=_NO_STREAM,
            stderr=_NO_STREAM,
            chosen_session=caller.session,
            timeout_ms=caller.timeout_ms,
        )

    def print(self, text: str) -> None:
        self.printed.append(text)

    def warn(self, text: str) -> None:
        self.warned.append(text)

    def read_input(self, most_bytes: int) -> bytes:
        raise Usage("a tool has no standard input. Nothing was done. Use --env.")
