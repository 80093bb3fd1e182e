"""The failure of a start that would take another project's session."""

from . import BrokerError


class OtherProject(BrokerError):
    template = (
        "the session default was started from another project. Nothing was done. Give a name."
    )
