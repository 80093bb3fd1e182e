"""Measures the ink of each text: the pixels that change when that text alone is taken away.

Texts that lie apart are taken away together, so a scroll position needs only a few screenshots.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

from PIL import ImageChops

MAX_FAINT_CONTRAST = 10
_WORLD = "oracle ink"
_SCRIPT = Path(__file__).with_suffix(".js").read_text()


@dataclass(frozen=True, order=True)
class Ink:
    # The greatest change in any channel of any pixel, out of 255.
    contrast: int = 0
    # The shorter side of the box around the changed pixels.
    extent: float = 0


class Text(SimpleNamespace):
    """A text node, with the facts that `describe` in ink.js gives and those measured here."""

    ink = Ink()
    # The ink that it leaves once whatever lies over it has been taken away.
    uncovered_ink = Ink()
    is_under_backdrop = False
    is_over_canvas = False
    has_changed = False


def overlap(first, second, margin=0):
    """Whether two boxes, each given as left, top, right and bottom, are closer than the margin."""
    return all(
        first[axis] < second[axis + 2] + margin and second[axis] < first[axis + 2] + margin
        for axis in (0, 1)
    )


def difference(first, second):
    """A grey picture of the greatest change in any channel."""
    return reduce(ImageChops.lighter, ImageChops.difference(first, second).split())


def _groups_apart(views):
    """Sorts texts into groups in which none can leave ink in another's rectangles."""

    def touch(first, second):
        margin = max(first["reach"], second["reach"])
        return any(
            overlap(one, other, margin) for one in first["rects"] for other in second["rects"]
        )

    groups = []
    for view in views:
        free = next((one for one in groups if not any(touch(view, other) for other in one)), None)
        if free:
            free.append(view)
        else:
            groups.append([view])
    return groups


def _ink_within(changes, rects, scale):
    inks = [Ink()]
    for left, top, right, bottom in rects:
        start = (math.floor(max(edge, 0) * scale) for edge in (left, top))
        end = map(min, (math.ceil(edge * scale) for edge in (right, bottom)), changes.size)
        area = changes.crop((*start, *end))
        if box := area.getbbox():
            inks.append(Ink(area.getextrema()[1], min(box[2] - box[0], box[3] - box[1]) / scale))
    return Ink(max(one.contrast for one in inks), max(one.extent for one in inks))


class _Page:
    def __init__(self, devtools):
        self._tab = devtools
        context = devtools(
            "Page.createIsolatedWorld", frameId=devtools.frames()[0], worldName=_WORLD
        )
        devtools("Runtime.evaluate", expression=_SCRIPT, contextId=context["executionContextId"])
        roots = [
            {
                "objectId": devtools("DOM.resolveNode", backendNodeId=root, **context)["object"][
                    "objectId"
                ]
            }
            for root in devtools.closed_shadow_roots()
        ]
        self._handle = devtools(
            "Runtime.callFunctionOn",
            functionDeclaration="(...roots) => ink(roots)",
            arguments=roots,
            **context,
        )["result"]["objectId"]

    def call(self, method, *arguments):
        return self._tab(
            "Runtime.callFunctionOn",
            objectId=self._handle,
            functionDeclaration="function (method, ...rest) { return this[method](...rest) }",
            arguments=[{"value": one} for one in (method, *arguments)],
            awaitPromise=True,
            returnByValue=True,
        )["result"].get("value")

    def inks(self, views, scale):
        """The ink of each of these texts, by its index."""
        groups = _groups_apart(view for view in views if view["rects"])
        whole = groups and self._tab.screenshot()
        found = {}
        for group in groups:
            self.call("remove", [view["index"] for view in group])
            changes = difference(whole, self._tab.screenshot())
            found |= {view["index"]: _ink_within(changes, view["rects"], scale) for view in group}
        self.call("remove", [])
        return found


def _measure_view(page, views, texts, scale):
    for index, ink in page.inks(views, scale).items():
        texts[index].ink = max(texts[index].ink, ink)
    unseen = [view for view in views if texts[view["index"]].ink.contrast <= MAX_FAINT_CONTRAST]
    page.call("retryAtLastLine", [view["index"] for view in unseen if view["has_more"]])
    for view in views:
        texts[view["index"]].is_under_backdrop |= view["is_under_backdrop"]
        texts[view["index"]].is_over_canvas |= view["is_over_canvas"]
    by_covers = defaultdict(list)
    for view in unseen:
        if view["covers"]:
            by_covers[tuple(map(tuple, view["covers"]))].append(view)
    for covers, covered in by_covers.items():
        page.call("lift", covers)
        for index, ink in page.inks(covered, scale).items():
            texts[index].uncovered_ink = max(texts[index].uncovered_ink, ink)
    page.call("lift", [])


def measure(devtools):
    """The texts of the top document and its shadow roots, in the order of the flat tree."""
    page = _Page(devtools)
    try:
        found = page.call("start")
        texts = [Text(**facts) for facts in found["texts"]]
        while views := page.call("nextView"):
            _measure_view(page, views, texts, found["scale"])
    finally:
        changed = page.call("finish")
    for index in changed:
        texts[index].has_changed = True
    return texts
