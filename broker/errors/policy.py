"""The refusals of a session's or a tenant's policy."""

from . import BrokerError, Category, DialogOpen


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
        "this token cannot decide on downloads, or approve writes. Nothing was done. "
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


class BadPolicy(BrokerError):
    category = Category.INVALID
    template = "{problem}. Nothing was done, and nothing was started. Correct that file."


class BypassesWriteGate(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "{what} is refused under the policy `--writes {writes}`, which it could get round. "
        "Nothing was done. Use `session snapshot`, `session act` and `session eval`."
    )


class LoginsNotExportable(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "{what} is refused, since the owner's policy limits writes, and another program could "
        "write with these logins. Nothing was done. `--from-profile` copies logins to a session."
    )


class WriteHeld(DialogOpen):
    """A tab's navigation is held for approval, which blocks its page just as a dialog does."""

    template = (
        "the tab cannot be used while write {id} is held. {effect} Wait for a person to decide, "
        "as with `session act wait --text TEXT`, or withdraw it with `session writes deny {id}`."
    )


class NoHeldWrite(BrokerError):
    category = Category.MISSING
    template = (
        "write {id} is not held: it was decided, it expired, or its page has gone. "
        "Nothing was sent. See `session writes list`."
    )
