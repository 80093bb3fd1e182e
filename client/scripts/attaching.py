"""Connects Playwright to a session's tab, without changing what the session emulates."""

import contextlib
import functools
from typing import Any

from playwright.sync_api import Error

from .awaiting import maybe_await, run_sync
from .link import Job

_target_ids: dict[object, str] = {}


async def attach(playwright: Any, job: Job, is_async: bool) -> Any:
    """Connects Playwright to the browser, and returns the job's page in `playwright`'s API."""
    # Playwright hears of downloads only if it connects with its defaults. Those also emulate media
    # features, which is undone below.
    browser = await maybe_await(
        playwright.chromium.connect_over_cdp(
            job.cdp_url,
            is_local=not job.is_remote,
            artifacts_dir=job.artifacts_folder,
        )
    )
    context = browser.contexts[0]
    undo = functools.partial(_undo_media_defaults, job.color_scheme)
    context.on("page", lambda page: undo(page) if is_async else run_sync(undo(page)))
    for page in context.pages:
        await undo(page)
    for page in context.pages:
        # Another tab may be closing.
        with contextlib.suppress(Error):
            if await target_id(page) == job.target_id:
                return page
    raise Error("the session's tab has closed")


async def _undo_media_defaults(color_scheme: str, page: Any) -> None:
    """Undoes Playwright's emulation of media features, keeping the session's colour scheme."""
    unset = dict.fromkeys(["reduced_motion", "forced_colors", "contrast"], "null")
    # A tab that was opened for a download closes at once.
    with contextlib.suppress(Error):
        await maybe_await(page.emulate_media(color_scheme=color_scheme or "null", **unset))


async def target_id(page: Any) -> str:
    """Returns the page's CDP target id, which is cached."""
    if page not in _target_ids:
        # The CDP session is never detached: that would clear the tab's emulation, whoever had set
        # it.
        session = await maybe_await(page.context.new_cdp_session(page))
        reply = await maybe_await(session.send("Target.getTargetInfo"))
        _target_ids[page] = reply["targetInfo"]["targetId"]
    return _target_ids[page]
