"""The errors of CDP calls. Most share one code, so this file classifies them by their message."""


class CdpError(Exception):
    """The browser refused a call."""


class TargetGone(CdpError):
    """The tab, frame or worker has closed, or has left the document that the call was for."""


class ContextGone(CdpError):
    """The call found its JavaScript context or object gone, and so it never ran."""


class AlreadyOver(CdpError):
    """The request, pause or recording that the call would have ended is not under way."""


_MESSAGE_PREFIXES: dict[type[CdpError], tuple[str, ...]] = {
    TargetGone: (
        "Target closed",
        "Target crashed",
        "Session with given id not found",
        "No session with given id",
        "No target with given id",
        "Inspected target navigated or closed",
        "Not attached to an active page",
    ),
    ContextGone: ("Cannot find context", "Could not find object", "uniqueContextId not found"),
    AlreadyOver: (
        "Invalid InterceptionId",
        "Can only perform operation while paused",
        "Debugger agent is not enabled",
    ),
}


def classify(message: str) -> CdpError:
    """Returns the error of the class that fits the browser's message."""
    kinds = (kind for kind, prefixes in _MESSAGE_PREFIXES.items() if message.startswith(prefixes))
    return next(kinds, CdpError)(message)
