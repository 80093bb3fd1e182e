"""Words what a session's picture cannot say, for a person who knows nothing of browserd."""

from ...page.network.request_log import Request
from ..lifetime.browser_process import BrowserProcess

HANDOFF_OUTCOMES = {
    "done": "The hand-off is done. Thank you! The agent has control again.",
    "abandoned": "The agent stopped waiting before Done was pressed, and has control again.",
}
# The first of these that the browser's name for a failure begins with explains it.
_LOAD_FAILURES = {
    "net::ERR_NAME_NOT_RESOLVED": "no site has that address",
    "net::ERR_CERT_": "the site's certificate is not trusted",
    "net::ERR_INTERNET_DISCONNECTED": "the browser is offline",
    "net::ERR_CONNECTION_": "the site could not be reached",
    "net::ERR_EMPTY_RESPONSE": "the site gave no answer",
    "net::ERR_INVALID_AUTH_CREDENTIALS": "the site wants a login",
}


def _load_failure(request: Request) -> str:
    if request.blocked:
        return "The page did not load: this session may not open that site."
    if request.is_withheld:
        return "The page did not load: this session may not send that form."
    causes = (why for name, why in _LOAD_FAILURES.items() if request.error_text.startswith(name))
    return (
        f"The page did not load: {why}." if (why := next(causes, "")) else "The page did not load."
    )


def handoff_outcome(process: BrowserProcess) -> str:
    """Returns how the last hand-off ended, or "" if a person has had control since."""
    control = process.screen.control
    return control.last_handoff.outcome if control.last_handoff and not control.taken_since else ""


def notice(process: BrowserProcess) -> str:
    """Returns what is wrong with the browser or the page, or else how the last hand-off ended."""
    if not (running := process.running):
        is_asleep = process.record.hibernated
        return "This session is asleep." if is_asleep else "This session's browser has stopped."
    tab = running.browser.tabs.get(process.current_tab)
    if tab and tab.crashed:
        return "The tab has crashed. Reload it to go on."
    request = tab and tab.main.failed and process.network.latest(tab.main.loader_id)
    if request and request.failure:
        return _load_failure(request)
    return HANDOFF_OUTCOMES.get(handoff_outcome(process), "")
