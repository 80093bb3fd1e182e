"""Finds a session's tab with Playwright, leaving what the session has set as it is."""

import contextlib
import functools
from typing import Any

from playwright.sync_api import Error

from .awaiting import at_once, settled
from .link import Job

_target_ids: dict[object, str] = {}


async def attach(playwright: Any, job: Job, is_async: bool) -> Any:
    """The job's page, in the API that `playwright` is of."""
    browser = await settled(
        playwright.chromium.connect_over_cdp(
            job.cdp_url,
            is_local=True,
            no_defaults=not job.uses_downloads,
            artifacts_dir=job.artifacts_folder,
        )
    )
    context = browser.contexts[0]
    if job.uses_downloads:
        undo = functools.partial(_undo_media_defaults, job.color_scheme)
        context.on("page", lambda page: undo(page) if is_async else at_once(undo(page)))
        for page in context.pages:
            await undo(page)
    for page in context.pages:
        # Another tab may be closing.
        with contextlib.suppress(Error):
            if await target_id(page) == job.target_id:
                return page
    raise Error("the session's tab has closed")


async def _undo_media_defaults(color_scheme: str, page: Any) -> None:
    unset = dict.fromkeys(["reduced_motion", "forced_colors", "contrast"], "null")
    # A tab that was opened for a download closes at once.
    with contextlib.suppress(Error):
        await settled(page.emulate_media(color_scheme=color_scheme or "null", **unset))


async def target_id(page: Any) -> str:
    if page not in _target_ids:
        # Never detached: that would clear the tab's emulation, whoever had set it.
        session = await settled(page.context.new_cdp_session(page))
        reply = await settled(session.send("Target.getTargetInfo"))
        _target_ids[page] = reply["targetInfo"]["targetId"]
    return _target_ids[page]
