"""The layout, the accessibility and the speed of the current page."""

import asyncio
import contextlib
import itertools
from collections import Counter
from typing import Literal

from browserd.payloads import bundle
from browserd.v1 import event_pb2
from browserd.v1.inspect_pb2 import InspectResponse, PageFinding

from ..errors import PageChanged
from ..page.network.request_log import brief_url
from ..page.reading.snapshot import element_of
from ..page.reporting.grammar import count, inline, size_of
from ..page.tabs.browser import Browser
from ..page.tabs.frame import Frame
from ..page.values import Finding
from . import requests
from .listing import Asking, size_text

_FRAME_SECONDS = 5
_MOST_FRAMES = 10
_HEAVIEST = 5
_CUT_BYTES = 200


async def _accessibility(frame: Frame) -> list[Finding]:
    if (found := await frame.page.audit_accessibility()) is None:
        async with frame.world() as world:
            await world.send(
                "Runtime.evaluate", expression=f"{bundle('axe')}\n;0", contextId=world.context_id
            )
        found = await frame.page.audit_accessibility()
    return found or []


async def inspect(
    browser: Browser, subject: Literal["layout", "a11y"], asking: Asking
) -> InspectResponse:
    tab = await browser.current()
    await tab.arrived()

    async def audit(frame: Frame) -> list[Finding]:
        return await (frame.page.audit_layout() if subject == "layout" else _accessibility(frame))

    findings = await audit(tab.main)
    # One that no snapshot has read is not showing.
    frames = [one for one in tab.frames.values() if one is not tab.main and one.was_viewed]
    unchecked = len(frames)
    for frame in frames[:_MOST_FRAMES]:
        with contextlib.suppress(PageChanged, TimeoutError):
            findings += await asyncio.wait_for(audit(frame), _FRAME_SECONDS)
            unchecked -= 1
    if unchecked:
        text = f"{count(unchecked, 'frame')} could not be checked"
        browser.shared.journal.add(event_pb2.EVENT_KIND_INCOMPLETE, text)
    return _listed(findings, asking, [])


def _listed(findings: list[Finding], asking: Asking, before: list[str]) -> InspectResponse:
    """Every kind gets its first findings in before any gets its later ones."""
    reply, tally = InspectResponse(), Counter[str]()
    ranked = []
    for at, one in enumerate(findings):
        tally[one.kind] += 1
        ranked.append((tally[one.kind], at, one))
    room, shown = asking.budget - size_of(before) - _CUT_BYTES, {}
    for _, at, one in sorted(ranked, key=lambda item: item[:2]):
        parts = f"{one.kind}:", one.mention.text if one.mention else "", one.text
        line = asking.secrets.mask(" ".join(filter(None, parts)))
        if (room := room - size_of([line])) < 0:
            break
        element = element_of(one.mention.element) if one.mention else None
        shown[at] = PageFinding(kind=one.kind, text=line, element=element)
        tally[one.kind] -= 1
    reply.findings.extend(shown[at] for at in sorted(shown))
    lines = [one.text for one in reply.findings]
    if omitted := tally.total():
        kinds = inline(", ".join(f"{n} {kind}" for kind, n in tally.most_common() if n), 120)
        lines.append(f"… {count(omitted, 'more finding')} ({kinds}): raise --max-bytes")
    reply.omitted, reply.text = omitted, "\n".join([*before, *(lines or ["(no findings)"])])
    return reply


async def performance(browser: Browser, asking: Asking) -> InspectResponse:
    tab, network = await browser.current(), browser.shared.network
    await tab.arrived()
    timings = await tab.main.page.timings()
    metrics = timings.metrics
    facts = [
        f"LCP {metrics['lcp_ms']:.0f} ms" if "lcp_ms" in metrics else "no LCP",
        f"CLS {metrics['cls']:.3f}",
        f"INP {metrics['inp_ms']:.0f} ms"
        if "inp_ms" in metrics
        else "no INP before a click or a key",
        f"{count(int(metrics['long_tasks']), 'long task')} ({metrics['long_tasks_ms']:.0f} ms)",
    ]
    page, channels = (
        network.latest(tab.main.loader_id),
        {one.channel for one in tab.frames.values()},
    )
    since = itertools.dropwhile(lambda one: page and one.id < page.id, network.all())
    own = sorted((one for one in since if one.channel in channels), key=lambda one: -one.size)
    heaviest = [
        requests.summary(one, asking) for one in own[: min(_HEAVIEST, asking.budget // 800)]
    ]
    lines = [
        ", ".join(facts),
        f"{count(len(own), 'request')}, {size_text(sum(one.size for one in own))}",
    ]
    lines += [
        f"  {one.id} {inline(brief_url(one.url, tab.url), 100)}: "
        f"{size_text(one.size)}, {one.duration_ms:.0f} ms"
        for one in heaviest
    ]
    reply = _listed(timings.findings, asking, lines)
    reply.metrics.update(metrics)
    reply.network.extend(heaviest)
    return reply
