"""The failures when a tenant or the host has reached a limit."""

from . import BrokerError, Category


class NoRoom(BrokerError):
    category = Category.EXHAUSTED
    template = "{problem}. No browser was started. Retry in {retry_ms} ms, or end a session."


class TooManySessions(BrokerError):
    category = Category.EXHAUSTED
    template = "the tenant has its limit of {limit} sessions. Nothing was started. End one first."


class TooManyTabs(BrokerError):
    category = Category.EXHAUSTED
    template = "the session has its limit of {limit} tabs. Nothing was done. Close one first."


class OverDiskQuota(BrokerError):
    category = Category.EXHAUSTED
    template = (
        "the tenant's {megabytes} MB of disk at this broker are used up. Nothing was kept. "
        "End a session, or delete a profile."
    )
