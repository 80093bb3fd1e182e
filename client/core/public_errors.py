"""What the SDK and `run_task` raise. Inside the client, a failure is a `Failure`."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from browserd.v1.act_pb2 import ActResponse
from browserd.v1.snapshot_pb2 import Element

from ..transport.errors import FLEET_IS_BUSY, Exit, Failure


class BrowserdError(Exception):
    """`reason` is stable, and `message` is for people. `partial` is what an act had done."""

    def __init__(
        self,
        reason: str,
        message: str,
        metadata: Mapping[str, str] | None = None,
        partial: ActResponse | None = None,
    ) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.metadata = dict(metadata or {})
        self.partial = partial

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


class UsageError(BrowserdError):
    """An argument is wrong."""


class NoSuchSession(BrowserdError):
    """The session was never started, or has ended."""


class BrokerUnavailable(BrowserdError):
    """The broker could not be reached, or went away."""


class TimedOut(BrowserdError):
    """A call or a wait ran out of time."""


class DialogOpen(BrowserdError):
    """A dialog must be answered first."""


class StaleElement(BrowserdError):
    """The element is gone, or is no longer what it was. Find it again."""


class ScriptError(BrowserdError):
    """A script threw, was interrupted or was refused."""


class ElementNotFound(BrowserdError):
    """`find` matched nothing. `candidates` are the elements with the nearest names."""

    candidates: Sequence[Element] = ()


class AmbiguousElement(BrowserdError):
    """`find` matched several elements, which are the `candidates`."""

    candidates: Sequence[Element] = ()


_REASONS: dict[type[BrowserdError], tuple[str, ...]] = {
    NoSuchSession: ("NO_SUCH_SESSION", "SESSION_ENDED"),
    BrokerUnavailable: ("NO_BROKER", "BROKER_LOST", "BROKER_STOPPING", *FLEET_IS_BUSY),
    TimedOut: ("TIMEOUT", "WAIT_TIMEOUT"),
    DialogOpen: ("DIALOG_OPEN",),
    StaleElement: ("STALE_NUMBER", "ELEMENT_CHANGED"),
    ScriptError: ("SCRIPT_FAILED", "SCRIPT_INTERRUPTED", "SCRIPT_REFUSED", "NOT_READ_ONLY"),
}


def error_of(failure: Failure) -> BrowserdError:
    """Returns the public exception for a failure, whose class follows from the reason."""
    general = UsageError if failure.code == Exit.USAGE else BrowserdError
    kind = next(
        (error_class for error_class, reasons in _REASONS.items() if failure.reason in reasons),
        general,
    )
    return kind(failure.reason, failure.message, failure.facts, failure.partial)


@contextlib.contextmanager
def raising_public_errors() -> Iterator[None]:
    """Turns a Failure in the block into the matching BrowserdError."""
    try:
        yield
    except Failure as failure:
        raise error_of(failure) from None


def misuse(problem: str) -> UsageError:
    return UsageError("USAGE", f"{problem}. Nothing was done.")
