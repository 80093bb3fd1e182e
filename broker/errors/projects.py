"""The failure when the session `default` belongs to a project other than the caller's."""

from . import BrokerError


class OtherProject(BrokerError):
    template = (
        "the session default was started from another project. Nothing was done. Give a name."
    )
