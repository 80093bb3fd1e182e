"""Checks that a control's line changes if a click changes how the control is drawn for good."""

import math
import re
import time

from .devtools import DevToolsError
from .ink import MAX_FAINT_CONTRAST, difference
from .pixels import Findings

MEASURE = "redrawn controls whose line changed"
_CLICKED = {
    "button",
    "checkbox",
    "radio",
    "switch",
    "tab",
    "option",
    "treeitem",
    "clickable",
    "icon",
}
_INTERRUPTIONS = {"EVENT_KIND_DIALOG", "EVENT_KIND_NAVIGATED", "EVENT_KIND_TAB_OPENED"}
# A ripple or a flash has this long to fade before it counts as lasting.
_MAX_FADE_SECONDS = 1.2
# This gives the box of the control and its labels at rest, or null if something else covers it.
_REST = """async function () {
  document.activeElement?.blur();
  this.getRootNode().activeElement?.blur();
  getSelection().removeAllRanges();
  const parts = [this, ...(this.labels ?? [])].filter((one) => Math.min(one.getBoundingClientRect().width, one.getBoundingClientRect().height) > 1);
  parts[0]?.scrollIntoView({block: "center", behavior: "instant"});
  for (let frames = 0; frames < 2; frames++) await new Promise(requestAnimationFrame);
  for (const animation of [document, this.getRootNode()].flatMap((root) => root.getAnimations())) {
    if (animation.effect.getComputedTiming().endTime < Infinity) animation.finish();
  }
  const boxes = parts.map((one) => one.getBoundingClientRect());
  const hits = boxes.map((box) => this.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
  if (!hits.some((hit) => parts.some((one) => one.contains(hit)))) return null;
  const edge = (pick, side) => pick(...boxes.map((box) => box[side])) * devicePixelRatio;
  return [edge(Math.min, "left"), edge(Math.min, "top"), edge(Math.max, "right"), edge(Math.max, "bottom")];
}"""


def _picture_at_rest(devtools, node):
    """The control with the pointer and the focus elsewhere, or None if it is gone or covered."""
    devtools("Input.dispatchMouseEvent", type="mouseMoved", x=-1, y=-1)
    try:
        box = devtools.call_on(node, _REST)
    except DevToolsError:
        return None
    return box and devtools.screenshot().crop([math.floor(edge + 0.5) for edge in box])


def _differ(first, second):
    return (
        first.size != second.size or difference(first, second).getextrema()[1] > MAX_FAINT_CONTRAST
    )


def _stays_redrawn(devtools, node, before):
    deadline = time.monotonic() + _MAX_FADE_SECONDS
    while (now := _picture_at_rest(devtools, node)) and _differ(before, now):
        if time.monotonic() > deadline:
            return True
    return False


def _line(reply, number):
    """The control's line, less the focus and the marks and numbers of new elements."""
    line = re.search(
        rf"(?m)^.*(?<!\\)\[{number}\]<.*", reply["text"].partition("[Start of page]")[2]
    )
    return line and re.sub(r"\*?\[\d+\](?=<)| focused(?=[ >])", "", line[0])


def compare(devtools, run, max_controls=None):
    """Clicks the page's controls in turn, until one opens a tab or a browser dialog or navigates.

    `run` takes the words of a `session` command, and gives its JSON reply even if it fails.
    """
    findings = Findings()
    page = run("snapshot", "--all")
    nodes = devtools.numbered_nodes()
    controls = [
        one["number"]
        for one in page["snapshot"].get("elements", [])
        if one["kind"] in _CLICKED
        and one["number"] in nodes
        and "disabled" not in one.get("states", {})
    ]
    for number in controls[:max_controls]:
        if not (before := _picture_at_rest(devtools, nodes[number])):
            continue
        if not (line := _line(run("snapshot", "--all"), number)):
            continue
        reply = run("act", "click", str(number), "--quiet")
        kinds = {event["kind"] for event in reply.get("events", [])}
        if "EVENT_KIND_DIALOG" in kinds:
            run("act", "dialog", "dismiss")
        if "EVENT_KIND_TAB_OPENED" in kinds:
            run("act", "tab", "close")
        if kinds & _INTERRUPTIONS:
            break
        after = _picture_at_rest(devtools, nodes[number])
        if not after:
            # The click may have opened a menu or a modal, which would hide the other controls.
            run("act", "press", "Escape", "--quiet")
        elif _differ(before, after):
            if _line(run("snapshot", "--all"), number) != line:
                findings.check(MEASURE, "")
                continue
            # A button that is lit only while its menu is open has not changed for good.
            run("act", "press", "Escape", "--quiet")
            if _stays_redrawn(devtools, nodes[number], before):
                markup = devtools.call_on(nodes[number], "function () { return this.outerHTML }")
                findings.check(MEASURE, f"still {line[:200]!r} after a click on {markup[:200]}")
    return findings
