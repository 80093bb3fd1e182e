"""The failures of traces and hand-offs."""

from . import BrokerError, Category


class NoSuchTrace(BrokerError):
    category = Category.MISSING
    template = "no {thing} of a session named {name} is held. See `session list`."


class PersonInControl(BrokerError):
    template = (
        "a person has control of the session, in the live view. Nothing was done. "
        "Wait for them with `session handoff REASON`; snapshots still work."
    )


class NotInControl(BrokerError):
    template = "nobody has taken control of the session, so the input was not sent."


class HandoffWaiting(BrokerError):
    template = "another hand-off is waiting on this session. Nothing was done. Let that one end."


class NobodyCame(BrokerError):
    category = Category.TIMEOUT
    template = (
        "nobody pressed Done in {ms} ms, and control is yours again. A person may have begun: "
        "see `session snapshot`. Allow longer with --timeout MS."
    )


class HeldByAnother(BrokerError):
    template = "another window has control of the session, so the input was not sent."


class NoSuchHandoff(BrokerError):
    category = Category.MISSING
    # It also has the fact `outcome`, which is `done` or `abandoned` if the hand-off is known.
    template = "this link's hand-off is not waiting. {how}"


class PromptGone(BrokerError):
    template = "what this answers has ended since it was shown, so the answer was not sent."


class AnswerTooLong(BrokerError):
    category = Category.INVALID
    template = "the answer has {length} characters, of {limit} at most. It was not sent."


class PageBusy(BrokerError):
    template = "the page has yet to take much earlier input, so this was not sent. Reload it."
