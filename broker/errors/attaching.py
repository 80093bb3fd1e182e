"""Failures of a session that drives a browser which is not its own."""

from . import BrokerError, Category


class AttachFailed(BrokerError):
    category = Category.UNAVAILABLE
    template = "cannot attach to the browser at {address}: {cause}. Nothing was started. {fix}"


class AttachedBrowserGone(BrokerError):
    category = Category.UNAVAILABLE
    template = (
        "the browser at {address}, which this session was attached to, cannot be reached: {cause}. "
        "Nothing was done. Try again if it is still running; or `session end`, and attach anew."
    )


class NotWhileAttached(BrokerError):
    category = Category.INVALID
    template = "{what} does not go with --attach, since {reason}. {effect}"
