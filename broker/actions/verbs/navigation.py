"""Opens pages, and moves through a tab's history."""

from browserd.v1.act_pb2 import Goto, NoArguments

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...errors import BadRequest, BadUrl, NavigationFailed, NoHistory
from ...errors.policy import HostBlocked
from ...page.network.local_files import site_of
from ...page.network.request_log import CANCELLED, explain, failure_key
from ...page.reporting.grammar import inline, quoted
from ...page.tabs.address_reporter import ADDRESS
from ..handlers import handles
from ..step import Outcome, StepContext, best_effort
from ..urls import normalize

_ADVICE = "Check the address, and that its server is running."
_DOWNLOAD_SECONDS = 0.5
_PREPARE_SECONDS = 5


def _navigation_outcome(step: StepContext, did: str, attempt: str) -> Outcome:
    """Returns a navigation's outcome, which checks that the page loaded once it has settled.

    `attempt` names the navigation in case a beforeunload dialog holds it up.
    """
    tab = step.tab

    async def verify() -> None:
        dialog = step.browser.dialogs.first
        if dialog and dialog.type == "beforeunload":
            outcome.did = f"asked to {attempt}, which waits on a dialog"
        is_stopped = step.browser.writes.navigation_stopped_at >= step.began
        if is_stopped and tab.navigation.documents == step.document:
            outcome.did = f"asked to {attempt}, which the policy on writes has stopped"
        if not tab.main.failed or tab.navigation.documents == step.document:
            return
        request = step.network.latest(tab.main.loader_id)
        if request and request.status:
            return  # The server answered, with an error and no page of its own.
        if request:
            step.journal.withdraw(failure_key(request))
        step.journal.withdraw(ADDRESS)
        cause = request.failure if request else "it failed"
        if request and request.blocked:
            raise HostBlocked(url=inline(request.url), cause=cause)
        raise NavigationFailed(url=inline(tab.url), cause=cause, advice=_ADVICE)

    outcome = Outcome(did, verify=verify)
    return outcome


async def _navigate(
    step: StepContext, outcome: Outcome, to: str, method: str, **params: object
) -> Json:
    """Waits until the tab is set up, and sends the CDP command that takes it to `to`."""
    tab = step.tab
    await step.until(lambda: tab.prepared, _PREPARE_SECONDS)
    if tab.main.has_world and not tab.navigation.is_pending:
        await best_effort(step.arm())
    step.expect(outcome)
    tab.before_opening(to)
    return await step.input.navigate(method, **params)


async def open_url(step: StepContext, given: str, did: str, share_folder: bool = False) -> Outcome:
    """Navigates to a URL as it was typed. `did` is the outcome's text if a page comes.

    `share_folder` lets a local page's scripts read the files of its folder.
    """
    url, outcome = normalize(given), _navigation_outcome(step, did, "leave the page")
    step.browser.overrides.local_files.note_opening(url, share_folder)
    try:
        result = await _navigate(step, outcome, url, "Page.navigate", url=url)
    except CdpError as error:
        raise BadUrl(url=quoted(url, 100)) from error
    if explain(result.get("errorText", "")) != CANCELLED:
        return outcome
    # The browser cancels a navigation that turns out to be a download.
    if await step.until(lambda: step.downloads.begun > step.downloads_before, _DOWNLOAD_SECONDS):
        return Outcome("began a download")
    advice = "The tab shows the page that it did before."
    raise NavigationFailed(url=inline(url), cause="it gave no page to show", advice=advice)


def check_goto(asked: Goto) -> None:
    """Raises if the URL cannot be opened, or if --share-folder is given with no local file."""
    # `site_of` is empty for any URL other than a local file's.
    if asked.share_folder and not site_of(asked.url.strip()):
        raise BadRequest(problem="--share-folder goes with a local file, such as ./page.html")
    normalize(asked.url)


@handles("goto", validate=check_goto, needs_page=False)
async def goto(step: StepContext, asked: Goto) -> Outcome:
    return await open_url(step, asked.url, "opened the page", asked.share_folder)


@handles("reload", needs_page=False)
async def reload(step: StepContext, _: NoArguments) -> Outcome:
    """Reloads the page. The outcome says so if that sends a form again."""
    did = "reloaded, which sent the page's form again" if step.tab.navigation.posted else "reloaded"
    outcome = _navigation_outcome(step, did, "reload")
    await _navigate(step, outcome, step.tab.url, "Page.reload")
    return outcome


async def _go_through_history(step: StepContext, steps: int, direction: str) -> Outcome:
    """Moves `steps` entries through the tab's history, or raises NoHistory."""
    history = await step.tab.channel.call("Page.getNavigationHistory")
    entries, index = history["entries"], history["currentIndex"] + steps
    # The about:blank that a tab starts with does not count as history.
    first = int(entries[0]["url"] == "about:blank") if entries else 0
    if not first <= index < len(entries):
        raise NoHistory(direction=direction)
    outcome = _navigation_outcome(step, f"went {direction}", f"go {direction}")
    entry = entries[index]
    await _navigate(step, outcome, entry["url"], "Page.navigateToHistoryEntry", entryId=entry["id"])
    return outcome


@handles("back", needs_page=False)
async def back(step: StepContext, _: NoArguments) -> Outcome:
    return await _go_through_history(step, -1, "back")


@handles("forward", needs_page=False)
async def forward(step: StepContext, _: NoArguments) -> Outcome:
    return await _go_through_history(step, 1, "forward")
