"""Audits the layout, the accessibility and the speed of the current page, for `inspect`."""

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
from .listing import InspectOptions, format_size

_FRAME_SECONDS = 5
_MAX_FRAMES = 10
_MAX_HEAVIEST_REQUESTS = 5
_OMISSION_NOTE_BYTES = 200


async def _audit_accessibility(frame: Frame) -> list[Finding]:
    """Returns axe's findings for a frame, first loading axe there if need be."""
    # The page answers None while axe-core is not loaded in it.
    if (found := await frame.page.audit_accessibility()) is None:
        async with frame.world() as world:
            await world.send(
                "Runtime.evaluate", expression=f"{bundle('axe')}\n;0", contextId=world.context_id
            )
        found = await frame.page.audit_accessibility()
    return found or []


async def inspect(
    browser: Browser, subject: Literal["layout", "a11y"], options: InspectOptions
) -> InspectResponse:
    """Audits the layout or accessibility of the current page and its visible frames."""
    tab = await browser.current()
    await tab.arrived()

    async def audit(frame: Frame) -> list[Finding]:
        return await (
            frame.page.audit_layout() if subject == "layout" else _audit_accessibility(frame)
        )

    findings = await audit(tab.main)
    # A frame that no snapshot has read is not showing.
    frames = [frame for frame in tab.frames.values() if frame is not tab.main and frame.was_viewed]
    unchecked = len(frames)
    for frame in frames[:_MAX_FRAMES]:
        with contextlib.suppress(PageChanged, TimeoutError):
            findings += await asyncio.wait_for(audit(frame), _FRAME_SECONDS)
            unchecked -= 1
    if unchecked:
        text = f"{count(unchecked, 'frame')} could not be checked"
        browser.journal.add(event_pb2.EVENT_KIND_INCOMPLETE, text)
    return _findings_reply(findings, options, [])


def _findings_reply(
    findings: list[Finding], options: InspectOptions, before: list[str]
) -> InspectResponse:
    """Returns a reply of the lines `before`, and then the findings that fit the budget.

    Findings are chosen from each kind in turn, so that one kind cannot fill the budget.
    """
    reply, tally = InspectResponse(), Counter[str]()
    ranked = []
    for index, finding in enumerate(findings):
        tally[finding.kind] += 1
        ranked.append((tally[finding.kind], index, finding))
    bytes_left, shown = options.budget - size_of(before) - _OMISSION_NOTE_BYTES, {}
    for _, index, finding in sorted(ranked, key=lambda item: item[:2]):
        parts = f"{finding.kind}:", finding.mention.text if finding.mention else "", finding.text
        line = options.secrets.mask(" ".join(filter(None, parts)))
        if (bytes_left := bytes_left - size_of([line])) < 0:
            break
        element = element_of(finding.mention.element) if finding.mention else None
        shown[index] = PageFinding(kind=finding.kind, text=line, element=element)
        tally[finding.kind] -= 1
    reply.findings.extend(shown[index] for index in sorted(shown))
    lines = [finding.text for finding in reply.findings]
    if omitted := tally.total():
        kinds = inline(", ".join(f"{n} {kind}" for kind, n in tally.most_common() if n), 120)
        lines.append(f"… {count(omitted, 'more finding')} ({kinds}): raise --max-bytes")
    reply.omitted, reply.text = omitted, "\n".join([*before, *(lines or ["(no findings)"])])
    return reply


async def performance(browser: Browser, options: InspectOptions) -> InspectResponse:
    """Returns the page's web vitals, its heaviest requests and its performance findings."""
    tab, network = await browser.current(), browser.network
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
    # The page's requests are those of this tab, from the request for its document onwards.
    page = network.latest(tab.main.loader_id)
    channels = {frame.channel for frame in tab.frames.values()}
    since = itertools.dropwhile(lambda request: page and request.id < page.id, network.all())
    page_requests = sorted(
        (request for request in since if request.channel in channels),
        key=lambda request: -request.size,
    )
    heaviest = [
        requests.summary(request, options)
        for request in page_requests[: min(_MAX_HEAVIEST_REQUESTS, options.budget // 800)]
    ]
    total_size = sum(request.size for request in page_requests)
    lines = [
        ", ".join(facts),
        f"{count(len(page_requests), 'request')}, {format_size(total_size)}",
    ]
    lines += [
        f"  {request.id} {inline(brief_url(request.url, tab.url), 100)}: "
        f"{format_size(request.size)}, {request.duration_ms:.0f} ms"
        for request in heaviest
    ]
    reply = _findings_reply(timings.findings, options, lines)
    reply.metrics.update(metrics)
    reply.network.extend(heaviest)
    return reply
