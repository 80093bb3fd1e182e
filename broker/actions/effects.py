"""Works out a step's effects for the trace: how the page changed, and which writes were sent."""

import asyncio
import contextlib
import math
from collections.abc import Callable
from urllib.parse import urlsplit

from ..cdp.connection import Json
from ..cdp.errors import CdpError
from ..errors import BrokerError
from ..page.network.request_log import CANCELLED, Request
from ..page.tabs.frame import Frame
from ..page.tabs.tab import Tab
from ..page.tabs.traced_page import TracedPage
from ..page.values import PageFacts

_MAX_CHANGES = 100
_MAX_PATH_CHARACTERS = 300


async def read_page(
    tab: Tab, seconds: float, is_private: bool, only_if_changed: bool
) -> TracedPage | None:
    """Returns what the tab shows, or None if it does not answer in time.

    A child frame is included once a snapshot or a step has looked into it.
    """

    async def facts_of(frame: Frame) -> PageFacts | None:
        known = tab.traced.frames.get(frame.id)
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            async with asyncio.timeout(seconds if frame is tab.main else seconds / 4):
                return await frame.page.page_facts(only_if_changed and bool(known)) or known
        return None if frame is tab.main else known

    children = [frame for frame in tab.frames.values() if frame.has_world and frame is not tab.main]
    frames, document = [tab.main, *children], tab.navigation.documents
    found = await asyncio.gather(*map(facts_of, frames))
    if not found[0]:
        return None
    by_frame = {frame.id: facts for frame, facts in zip(frames, found, strict=True) if facts}
    return TracedPage(by_frame, document, is_private)


def page_changes(
    before: TracedPage,
    after: TracedPage,
    mask: Callable[[str], str],
    with_values: bool,
    follows_input: bool = False,
) -> Json:
    """Returns the trace's account of how a page has changed, with its messages first.

    A value that has gone is never listed, since it may be a part of a secret or a person's text.
    With `follows_input`, the new facts that did not come of that input are marked.
    """
    if (
        before.frames == after.frames
        and before.document == after.document
        and not before.is_private
    ):
        return {}
    old, new, messages = before.counts(), after.counts(), after.messages()
    added = [fact for fact in new - old if with_values or fact[0] != "value"]
    added.sort(key=lambda fact: fact[1] not in messages)
    removed = [fact for fact in old - new if fact[0] != "value"]
    is_replaced = (
        before.document != after.document or before.is_private or len(removed) > _MAX_CHANGES
    )
    changes, unprompted = [], after.unprompted() if follows_input else set()
    for kind, text in added[:_MAX_CHANGES] + ([] if is_replaced else removed):
        change = {
            "kind": kind,
            "text": mask(text),
            "before": old[kind, text],
            "after": new[kind, text],
            "message": kind == "text" and text in messages,
            "unprompted": kind != "value" and text in unprompted,
        }
        changes.append(without_empty(change))
    cut = len(added) > _MAX_CHANGES
    return without_empty({"changes": changes, "replaced": is_replaced, "cut": cut})


def describe_write(
    write: Request, page_url: str, mask: Callable[[str], str], since: float, follows_input: bool
) -> Json:
    """Returns the trace's account of a write, which leaves out its query and its body.

    Its `ms` count from `since`. With `follows_input`, it is marked if no input caused it.
    """
    url = urlsplit(write.url)
    return without_empty(
        {
            "id": write.id,
            "method": write.method[:20],
            "path": mask(url.path)[:_MAX_PATH_CHARACTERS],
            "status": write.status,
            "failed": not write.status and write.failure not in ("", CANCELLED),
            "foreign": url.hostname != urlsplit(page_url).hostname,
            "ms": max(0, math.ceil((write.seen_at - since) * 1000)),
            "unprompted": follows_input and write.is_unprompted,
        }
    )


def without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}
