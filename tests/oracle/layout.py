"""What is drawn, by Chromium's own layout tree. The product judges by style; this, by geometry."""

import re
from dataclasses import dataclass

_STYLES = ["visibility", "opacity", "overflow-x", "overflow-y", "position", "clip", "clip-path"]
_STYLES += ["display", "transform", "stroke", "direction"]
_NOTHING_LEFT = re.compile(r"rect\((\d)px, \1px, \1px, \1px|inset\((50|100)%")


@dataclass
class Box:
    node: int
    x: float
    y: float
    width: float
    height: float
    style: dict
    text: str


class Layout:
    """The top document's. Nodes are indexes into its flat tree."""

    def __init__(self, devtools):
        captured = devtools("DOMSnapshot.captureSnapshot", computedStyles=_STYLES)
        strings, document = captured["strings"], captured["documents"][0]
        nodes, layout = document["nodes"], document["layout"]
        self._parents = nodes["parentIndex"]
        self._tags = [strings[name].lower() for name in nodes["nodeName"]]
        self._attributes = [
            {
                strings[name]: strings[value] if value >= 0 else ""
                for name, value in zip(flat[::2], flat[1::2], strict=True)
            }
            for flat in nodes["attributes"]
        ]
        self._nodes = {backend: node for node, backend in enumerate(nodes["backendNodeId"])}
        self._own = {}
        self._within = {}
        self.boxes = []
        columns = (layout[name] for name in ("nodeIndex", "bounds", "styles", "text"))
        for node, bounds, styles, text in zip(*columns, strict=True):
            style = dict(zip(_STYLES, (strings[value] for value in styles), strict=False))
            box = Box(node, *bounds, style, strings[text] if text >= 0 else "")
            self.boxes.append(box)
            if self._tags[node] != "#text":
                self._own.setdefault(node, box)
            for outer in self.path(node):
                self._within.setdefault(outer, []).append(box)

    def node(self, backend_id):
        """None for the parts that the browser adds to a field or a player."""
        return self._nodes.get(backend_id)

    def path(self, node):
        while node >= 0:
            yield node
            node = self._parents[node]

    def tag(self, node):
        return self._tags[node]

    def attribute(self, node, name):
        return self._attributes[node].get(name)

    def has_backdrop(self):
        """Whether something fixed, with nothing in it, fills the viewport."""
        viewport = self.boxes[0]
        return any(
            box.style.get("position") == "fixed"
            and box.width >= viewport.width - 20
            and box.height >= viewport.height - 20
            and len(self._within[box.node]) == 1
            and self.shows(box)
            for box in self.boxes
        )

    def is_drawn(self, node):
        """Whether a person could see any of it, if they scrolled."""
        return any(map(self.shows, self._within.get(node, [])))

    def shows(self, box):
        stroked = box.style.get("stroke", "none") != "none"
        sized = (max if stroked else min)(box.width, box.height) > 1
        on_page = box.y + box.height > 0 and (
            box.x + box.width > 0 or box.style.get("direction") == "rtl"
        )
        if not (sized and box.style.get("visibility") == "visible"):
            return False
        # A positioned box is not clipped by what lies between it and its containing block.
        escaping, is_scrolled = "", False
        for node in self.path(box.node):
            if self.attribute(node, "inert") is not None:
                return False
            if not (outer := self._own.get(node)) or not outer.style:
                continue
            style = outer.style
            placed = style["position"] in ("absolute", "fixed")
            if style["opacity"] == "0" or _NOTHING_LEFT.match(style["clip-path"]):
                return False
            if placed and _NOTHING_LEFT.match(style["clip"]):
                return False
            positioned = escaping == "absolute" and style["position"] != "static"
            if positioned or style["transform"] != "none":
                escaping = ""
            if not escaping and self.tag(node) not in ("html", "body"):
                if _clips_all(outer) or (not is_scrolled and _lies_outside(box, outer)):
                    return False
                is_scrolled |= bool({style["overflow-x"], style["overflow-y"]} & {"auto", "scroll"})
                on_page |= style["overflow-y"] in ("auto", "scroll") and outer.y >= 0 <= outer.x
            if placed and not escaping:
                escaping = style["position"]
        return on_page


def _clips_all(box):
    flat = box.height <= 1 and box.style["overflow-y"] != "visible"
    thin = box.width <= 1 and box.style["overflow-x"] != "visible"
    return box.style["display"] != "inline" and (flat or thin)


def _lies_outside(box, outer):
    """Whether a box that hides its overflow, and cannot be scrolled, has none of it in view."""
    style = outer.style
    beside = box.x >= outer.x + outer.width or box.x + box.width <= outer.x
    beyond = box.y >= outer.y + outer.height or box.y + box.height <= outer.y
    hides_x, hides_y = (style[f"overflow-{axis}"] in ("hidden", "clip") for axis in "xy")
    return style["display"] != "inline" and ((beside and hides_x) or (beyond and hides_y))
