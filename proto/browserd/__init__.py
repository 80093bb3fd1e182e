"""browserd: named Chromium sessions, driven one command at a time.

Every `session` command imports this module, so it imports nothing until a name of the SDK is used.
"""

__version__ = "0.3.0"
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

TYPE_CHECKING = False
if TYPE_CHECKING:
    # In a checkout, mypy sees client/ under its own name, not the one that it is installed by.
    from browserd.client.sdk import (  # type: ignore[import-not-found,unused-ignore]
        AmbiguousElement,
        AsyncSession,
        BrokerUnavailable,
        BrowserdError,
        DialogOpen,
        ElementNotFound,
        NoSuchSession,
        ScriptError,
        Session,
        StaleElement,
        Step,
        TimedOut,
        UsageError,
        async_session,
        session,
        step,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'browserd' has no attribute {name!r}")
        from browserd.client import sdk

        return getattr(sdk, name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
