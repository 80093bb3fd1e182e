"""How a command fails."""

import enum
from typing import TYPE_CHECKING

# A broker is started before protobuf is imported.
if TYPE_CHECKING:
    from browserd.v1.act_pb2 import ActResponse
    from browserd.v1.event_pb2 import Event

# The reasons with which a fleet says that it did nothing, and may soon be able to.
FLEET_IS_BUSY = ("ETCD_UNAVAILABLE", "OWNER_UNREACHABLE", "SESSION_MOVING", "NO_BROKER_OPEN")


class Exit(enum.IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3


class Failure(Exception):
    """Printed as `error REASON: message`."""

    def __init__(
        self, reason: str, message: str, code: Exit, facts: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.code = code
        self.facts = facts or {}
        # What an Act had done before it failed.
        self.partial: ActResponse | None = None
        # What a script had caused before it failed.
        self.events: list[Event] = []

    @property
    def line(self) -> str:
        return f"error {self.reason}: {self.message}"


class Usage(Failure):
    def __init__(self, message: str) -> None:
        super().__init__("USAGE", message, Exit.USAGE)


class NotStarted(Failure):
    """`doctor` gives its cause and its fix apart."""

    def __init__(self, reason: str, cause: str, fix: str, code: Exit) -> None:
        message = f"{cause}. Nothing was started. {fix}".strip()
        super().__init__(reason, message, code, {"cause": cause, "fix": fix})


class NoBroker(Failure):
    def __init__(self) -> None:
        message = "no broker is running. `session start` launches one."
        super().__init__("NO_BROKER", message, Exit.UNAVAILABLE)


class FileFailed(Failure):
    def __init__(self, doing: str, path: object, error: OSError, outcome: str) -> None:
        super().__init__(
            "FILE_FAILED", f"cannot {doing} {path}: {error.strerror}. {outcome}", Exit.USAGE
        )


class ClientFailed(Failure):
    """Stands for an exception that nothing expected, so that a caller gets no traceback."""

    def __init__(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) else repr(error)
        super().__init__(
            "CLIENT_FAILED", f"{cause}. The command may have taken effect.", Exit.FAILED
        )


class Abandoned(Exception):
    """Whoever ran the command has gone."""
