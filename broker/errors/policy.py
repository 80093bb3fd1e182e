"""The refusals of a session's or a tenant's policy."""

from . import BrokerError, Category


class HostBlocked(BrokerError):
    category = Category.FORBIDDEN
    template = "{url} did not load: {cause}. Its server was sent nothing. Use an allowed host."


class ScriptsNotAllowed(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "{what} is refused under the policy `--scripts {scripts}`. Nothing was done. "
        "Use `session snapshot` and `session act`."
    )


class CdpNotAllowed(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "this tenant has no right to raw CDP, which `cdp-url` and `run FILE.py` need. "
        "Nothing was done. The broker's operator grants it with `cdp = true`."
    )


class OtherPolicy(BrokerError):
    template = (
        "the session {session} is already there, and not with that {flag}. "
        "Nothing was done. End it, or use another name."
    )


class NotAnApprover(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "this token cannot decide on downloads. Nothing was done. "
        "Ask someone who has one from `browserd token create --approver`."
    )


class DownloadHeld(BrokerError):
    category = Category.FORBIDDEN
    template = "{name} is held until an approver runs `session downloads approve` on it."


class NoHeldDownload(BrokerError):
    category = Category.MISSING
    template = (
        "no held download is named {name}. Nothing was done. See `session inspect downloads`."
    )


class LocalFileNotAllowed(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "a session with --allow-host opens no local file. Nothing was done. "
        "Use a session without it."
    )


class OptionNotAllowed(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "this tenant may not use {option}. Nothing was started. "
        "The broker's operator allows it with `{setting}`."
    )
