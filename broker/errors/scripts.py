"""The failures of a caller's script."""

from . import BrokerError


class ScriptFailed(BrokerError):
    template = "Script execution failed: {message}"


class ScriptInterrupted(BrokerError):
    template = "the page was replaced while the script ran, so its value is lost."


class ResultTooLarge(BrokerError):
    template = "the script ran, but its result is over {megabytes} MB. Return less."


class NotReadOnly(BrokerError):
    template = (
        "the script might change something, so the engine stopped it. Nothing was changed. It also "
        "refuses await and some harmless calls: use querySelector for getElementById, and "
        "localStorage.KEY for getItem. {advice}"
    )

    def __init__(self, advice: str = "Or leave out --read-only.", **facts: object) -> None:
        super().__init__(advice=advice, **facts)
