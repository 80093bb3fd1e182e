"""Screenshots and PDFs."""

import asyncio
import base64
import contextlib

from browserd.v1 import event_pb2
from browserd.v1.files_pb2 import PrintPdfRequest, ScreenshotRequest

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...errors import BadRequest, ElementHidden, PageChanged
from ...errors.control import CaptureFailed
from ..reporting.grammar import inline
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.frame import Frame
from ..tabs.locate import FRAME_SECONDS, child_of
from ..tabs.tab import Tab
from ..values import Box, Mark
from . import elements

_SIDES = ("x", "y", "width", "height")
_MAX_SIDE_PIXELS = 30_000
_MAX_PIXELS = 100_000_000
_PAPER_INCHES = {"a4": (8.27, 11.69), "letter": (8.5, 11)}


async def screenshot(browser: Browser, request: ScreenshotRequest) -> bytes:
    """Returns a PNG of the viewport, the full page or one element."""
    if request.full_page and request.HasField("element"):
        raise BadRequest(problem="a screenshot shows the full page or one element, not both")
    await (await browser.current()).arrived()
    box = await _scroll_into_view(browser, request) if request.HasField("element") else None
    tab = await browser.current()
    metrics = await tab.send("Page.getLayoutMetrics")
    viewport, content = metrics["cssVisualViewport"], metrics["cssContentSize"]
    left, top = metrics["cssLayoutViewport"]["pageX"], metrics["cssLayoutViewport"]["pageY"]
    width, height = viewport["clientWidth"], viewport["clientHeight"]
    shown = {"x": viewport["offsetX"], "y": viewport["offsetY"], "width": width, "height": height}
    options: Json = {}
    if box or request.full_page:
        shown = _clamp_to_limits(browser, box or content | {"x": -left, "y": -top})
        across, down = shown["x"] + shown["width"], shown["y"] + shown["height"]
        options["captureBeyondViewport"] = (
            min(shown["x"], shown["y"], width - across, height - down) < 0
        )
        options["clip"] = shown | {"x": shown["x"] + left, "y": shown["y"] + top, "scale": 1}
    marks = (
        await _marks(tab, tab.main, bool(options.get("captureBeyondViewport")))
        if request.marks
        else []
    )
    try:
        png = (await tab.send("Page.captureScreenshot", format="png", **options))["data"]
    except CdpError as error:
        raise CaptureFailed(cause=inline(str(error))) from error
    if marks:
        png = await tab.main.page.draw_marks(png, Box(*(shown[side] for side in _SIDES)), marks)
    return base64.b64decode(png)


async def _scroll_into_view(browser: Browser, request: ScreenshotRequest) -> Json:
    """Scrolls the requested element into view, and returns its box in the tab."""
    deadline = Deadline.of(request.timeout_ms)
    place, found = await elements.take(browser, request.element, deadline, scoping=True)
    path = [(place.frame, found.element.number), *place.holders]
    for frame, number in reversed(path):
        await frame.page.reveal(number, "")
    for frame, _ in path:
        await frame.page.next_frame()
    box = await elements.box_in_tab(place, found.element.number)
    if min(box.width, box.height) < 1:
        raise ElementHidden(element=found.text)
    return {side: getattr(box, side) for side in _SIDES}


def _clamp_to_limits(browser: Browser, box: Json) -> Json:
    """Returns the box cut to the largest size of a picture, and reports it if it was cut."""
    scale = browser.overrides.emulation.scale or 1
    width = min(box["width"], _MAX_SIDE_PIXELS // scale)
    height = min(box["height"], _MAX_SIDE_PIXELS // scale, _MAX_PIXELS // (width * scale * scale))
    if (width, height) != (box["width"], box["height"]):
        whole = f"{box['width']:.0f}x{box['height']:.0f}"
        text = f"the picture shows only the first {width:.0f}x{height:.0f} of {whole}"
        browser.journal.add(event_pb2.EVENT_KIND_HINT, text)
    return box | {"width": width, "height": height}


async def _marks(tab: Tab, frame: Frame, beyond_viewport: bool) -> list[Mark]:
    """Returns the boxes of the numbered elements in a frame and in those within it.

    All are in this frame's coordinates. A box that lies outside its own frame is left out.
    """
    marks = await frame.page.marks(beyond_viewport)
    for holder in [mark.number for mark in marks if mark.is_frame]:
        with contextlib.suppress(PageChanged, TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):
                if (child := await child_of(tab, frame, holder)) and not child.failed:
                    inner = await frame.page.through_frame(holder, await _marks(tab, child, False))
                    marks += [mark for mark in inner if mark.inside]
    return marks


async def pdf(browser: Browser, request: PrintPdfRequest) -> bytes:
    """Returns the current page as a PDF, as it would print."""
    if not (paper := _PAPER_INCHES.get(request.paper.lower() or "a4")):
        raise BadRequest(problem=f"the paper must be {' or '.join(_PAPER_INCHES)}")
    tab = await browser.current()
    await tab.arrived()
    try:
        printed = await tab.send(
            "Page.printToPDF",
            paperWidth=paper[0],
            paperHeight=paper[1],
            landscape=request.landscape,
            printBackground=True,
            preferCSSPageSize=True,
        )
    except CdpError as error:
        raise CaptureFailed(cause=inline(str(error))) from error
    return base64.b64decode(printed["data"])
