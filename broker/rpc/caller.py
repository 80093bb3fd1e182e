"""Holds who the running call is from. The interceptor sets this before any service runs."""

from contextvars import ContextVar
from dataclasses import dataclass

from ..sessions.registry import Registry


@dataclass
class Caller:
    registry: Registry
    # Whether the caller may decide on held downloads, and approve held writes.
    approver: bool
    # The reason of the error that the call ended with.
    failure: str = ""
    # Whether the call was forwarded to another broker, which then writes its audit entry.
    forwarded: bool = False


CALLER: ContextVar[Caller] = ContextVar("caller")


def registry() -> Registry:
    """Returns the registry of the calling tenant's sessions."""
    return CALLER.get().registry
