"""Words the broker's failures for a person, who may know nothing of browserd and have no shell."""

from typing import Any

from ..transport.errors import BROKER_IS_AWAY, FLEET_IS_BUSY, Failure

Fields = dict[str, Any]

# A call that failed for one of these reasons did nothing, and may soon succeed.
_PASSING_REASONS = ("NO_BROKER", "BROKER_STOPPING", "TOO_MANY_CALLS", *FLEET_IS_BUSY)
_NOT_ALLOWED = "This session is not allowed to open that address."
_ENDED = "This session has ended."
_SENTENCES = {
    **dict.fromkeys(FLEET_IS_BUSY, "This session is out of reach for a moment."),
    **dict.fromkeys(BROKER_IS_AWAY, "The broker has stopped. This page goes on when it is back."),
    "NO_BROKER": "The broker has stopped, or has yet to start. This page goes on when it runs.",
    "ANSWER_TOO_LONG": "Your answer was not sent. Shorten it from {length} to {limit} characters.",
    "BAD_KEY": "That key cannot be sent to the page.",
    "BAD_TOKEN": "This view is no longer let in. Ask for a new link.",
    "BAD_URL": "That is not a web address.",
    "BROWSER_LOST": "The browser has stopped, so the page did not get that.",
    "HELD_BY_ANOTHER": "Another window has control, so the page did not get that.",
    "HOST_BLOCKED": _NOT_ALLOWED,
    "LAST_TAB": "The last tab cannot be closed.",
    "LAUNCH_FAILED": "The browser could not be started.",
    "LOCAL_FILE_NOT_ALLOWED": _NOT_ALLOWED,
    "NOT_AN_APPROVER": "This view is not allowed to approve or deny writes.",
    "NOT_IN_CONTROL": "The agent has control, so the page did not get that.",
    "NOT_WHILE_ATTACHED": "This browser is on another machine, and cannot be given a file.",
    "NO_DIALOG": "That question is no longer open.",
    "NO_HELD_WRITE": "That write is no longer waiting.",
    "NO_HISTORY": "There is no page to go {direction} to.",
    "NO_ROOM": "There is no room for another browser just now. Try again soon.",
    "NO_SUCH_SESSION": _ENDED,
    "NO_SUCH_TAB": "That tab has closed.",
    "OVER_DISK_QUOTA": "There is no room left for that file.",
    "PAGE_BUSY": "The page is not responding, and did not get that. Wait, or reload it.",
    "PROMPT_GONE": "That question is no longer open, so your answer was not sent.",
    "SCHEME_NOT_ALLOWED": "Addresses of that kind cannot be opened here.",
    "SCRIPTS_NOT_ALLOWED": _NOT_ALLOWED,
    "SESSION_DAMAGED": "This session is damaged, and cannot be shown.",
    "SESSION_ENDED": _ENDED,
    "TOO_MANY_CALLS": "The broker is busy. This page goes on in a moment.",
    "TOO_MANY_TABS": "This session may not open any more tabs.",
}
_OUTCOMES = {
    "done": "The hand-off is done. Thank you! You can close this page.",
    "abandoned": "The agent stopped waiting before Done was pressed. Ask for a new link.",
    "": "This hand-off is over. Ask for a new link if help is still needed.",
}


def describe(failure: Failure) -> Fields:
    """Returns a failure as the page takes it. Its `Problem` type explains the fields."""
    outcome = failure.facts.get("outcome", "")
    if failure.reason == "NO_SUCH_HANDOFF":
        return {"error": _OUTCOMES[outcome], "is_done": outcome == "done"}
    sentence = _SENTENCES.get(failure.reason, "That did not work. Please try again.")
    return {
        "error": sentence.format_map(failure.facts),
        "may_retry": failure.reason in _PASSING_REASONS,
        "is_passing": failure.reason in (*_PASSING_REASONS, *BROKER_IS_AWAY),
    }
