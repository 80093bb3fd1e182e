"""Who the running call is from. The interceptor says so before any service sees it."""

from contextvars import ContextVar
from dataclasses import dataclass

from ..sessions.registry import Registry


@dataclass
class Caller:
    registry: Registry
    # Whether it may decide on held downloads.
    approver: bool
    # The reason of the error that the call ended with.
    failure: str = ""
    # Whether another broker has the call, and keeps the record of it.
    forwarded: bool = False


CALLER: ContextVar[Caller] = ContextVar("caller")


def registry() -> Registry:
    return CALLER.get().registry
