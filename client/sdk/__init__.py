"""The Python SDK. Its users get these names from `browserd` itself.

It may import `core` and what is under it, but not the other adapters.
"""

from ..core.public_errors import (
    AmbiguousElement,
    BrokerUnavailable,
    BrowserdError,
    DialogOpen,
    ElementNotFound,
    NoSuchSession,
    ScriptError,
    StaleElement,
    TimedOut,
    UsageError,
)
from ..core.verbs import Step, step
from .sessions import AsyncSession, Session, async_session, session

__all__ = [
    "AmbiguousElement",
    "AsyncSession",
    "BrokerUnavailable",
    "BrowserdError",
    "DialogOpen",
    "ElementNotFound",
    "NoSuchSession",
    "ScriptError",
    "Session",
    "StaleElement",
    "Step",
    "TimedOut",
    "UsageError",
    "async_session",
    "session",
    "step",
]
