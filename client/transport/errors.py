"""The client's exceptions and exit codes."""

import enum
from typing import TYPE_CHECKING

# These are imported only for types, so that a broker can be started before protobuf has loaded.
if TYPE_CHECKING:
    from browserd.v1.act_pb2 import ActResponse
    from browserd.v1.event_pb2 import Event

# The error reasons which mean that a fleet did nothing, and that a retry may soon succeed.
FLEET_IS_BUSY = ("ETCD_UNAVAILABLE", "OWNER_UNREACHABLE", "SESSION_MOVING", "NO_BROKER_OPEN")
# The error reasons which mean that the broker has stopped, or is about to.
BROKER_IS_AWAY = ("NO_BROKER", "BROKER_STOPPING", "BROKER_LOST")


class Exit(enum.IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3


class Failure(Exception):
    """A command's failure, which is printed as `error REASON: message`."""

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
    """A failure before anything was started. It keeps its cause and fix separate, for `doctor`."""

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
    """The command was cancelled, as when its caller has exited or been interrupted."""
