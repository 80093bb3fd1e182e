"""The Python SDK. Its users get these names from `browserd` itself."""

from .errors import (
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
from .sessions import AsyncSession, Session, async_session, session
from .verbs import Step, step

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
