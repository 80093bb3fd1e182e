"""Compares `snapshot --all --json` with Chromium's accessibility tree and layout.

Each deliberate difference is one function here, and one row in docs/snapshots.md.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .layout import Layout

MEASURES = ("controls", "names", "states", "words")
CONTROL_ROLES = frozenset(
    [
        "button",
        "link",
        "checkbox",
        "radio",
        "switch",
        "tab",
        "menuitem",
        "menuitemcheckbox",
        "menuitemradio",
        "option",
        "treeitem",
        "textbox",
        "searchbox",
        "combobox",
        "listbox",
        "slider",
        "spinbutton",
        "DisclosureTriangle",
        "ColorWell",
        "Date",
        "DateTime",
        "InputTime",
    ]
)
_FLAGS = ("checked", "pressed", "selected", "expanded", "disabled", "required", "readonly")
_VALUED_ROLES = ("textbox", "searchbox")


@dataclass
class Difference:
    measure: str
    detail: str
    # The name of the rule that says it is deliberate, if one does.
    rule: str = ""


@dataclass
class Agreement:
    checked: Counter = field(default_factory=Counter)
    differences: list[Difference] = field(default_factory=list)

    @property
    def faults(self):
        return [one for one in self.differences if not one.rule]


@dataclass
class Control:
    """A node of the accessibility tree, and the element that browserd numbered for it."""

    role: str
    name: str
    value: str
    properties: dict
    node: int
    layout: Layout
    ours: dict | None
    # The kinds that browserd gave to the links inside it.
    inner_links: set

    def __str__(self):
        return f"<{self.layout.tag(self.node)}> {self.role} {self.name[:200]!r}"

    def states(self):
        flags = {name for name in _FLAGS if self.properties.get(name) in (True, "true")}
        if "mixed" in (self.properties.get("checked"), self.properties.get("pressed")):
            flags.add("mixed")
        if self.properties.get("invalid", "false") != "false":
            flags.add("invalid")
        return flags

    def our_states(self):
        # The protocol leaves these two out for most roles, even where the tree has them.
        untold = {"required", "readonly"} - self.properties.keys()
        return self.ours.get("states", {}).keys() & {*_FLAGS, "mixed", "invalid"} - untold


def untouched_required_field(control, measure):
    """An empty required field is not called invalid until a submit has been tried."""
    required = measure == "states" and "required" in control.ours.get("states", {})
    return required and control.states() ^ control.our_states() == {"invalid"}


def declared_state(control, measure):
    """An ARIA state is shown as the page declares it, even on a role that does not take it."""
    if measure != "states" or control.states() - control.our_states():
        return False
    extra = control.our_states() - control.states()
    declared = (control.layout.attribute(control.node, f"aria-{name}") for name in extra)
    return bool(extra) and all(value == "true" for value in declared)


def drawn_state(control, measure):
    """A control that is drawn as a toggle that is on is `checked`, unless it declares its state."""
    is_silent = control.layout.attribute(control.node, "aria-checked") is None
    if measure != "states" or not is_silent or control.layout.tag(control.node) == "input":
        return False
    return (
        control.our_states() - control.states()
        == control.our_states() ^ control.states()
        == {"checked"}
    )


def unlabelled_file_input(control, measure):
    """It takes the text beside it as a guess, rather than the browser's own `Choose File`."""
    is_file = control.layout.attribute(control.node, "type") == "file"
    return measure == "names" and is_file and control.name.startswith("Choose File")


def drawn_placeholder(control, measure):
    """A placeholder that an editor draws inside itself is not its value."""
    shown = measure == "states" and control.ours.get("states", {}).get("placeholder")
    return shown == control.value and control.states() == control.our_states()


def spacing(control, measure):
    """A name has spaces where they are drawn: beside a hidden part, and not at a <wbr>."""
    ours = measure == "names" and _plain(control.ours.get("name", "")).replace(" ", "")
    return ours == control.name.replace(" ", "")


def item_that_is_a_link(control, measure):
    """A tab, menu item, tree item or option that holds nothing but a link has one number for both."""
    is_item = control.role in ("tab", "menuitem", "treeitem", "option")
    return measure == "controls" and is_item and control.role in control.inner_links


def expander_arrow(control, measure):
    """A control that is `expanded` or `collapsed` is not named by the arrow that shows that."""
    if measure != "names" or "expanded" not in control.properties:
        return False
    rest = control.name.replace(_plain(control.ours.get("name", "")), "", 1).strip()
    return bool(re.fullmatch(r"(\w+[- ])?(up|down|left|right)|expanded|collapsed", rest))


RULES = [
    expander_arrow,
    item_that_is_a_link,
    untouched_required_field,
    declared_state,
    drawn_state,
    unlabelled_file_input,
    drawn_placeholder,
    spacing,
]


def _plain(text):
    """Without what no terminal can show: icon fonts' private glyphs, and format characters."""
    kept = (
        one for one in text if one.isspace() or unicodedata.category(one) not in ("Co", "Cf", "Cc")
    )
    return " ".join("".join(kept).split())


def _controls(tree, layout, ours):
    inner_links = defaultdict(set)
    for backend_id, element in ours.items():
        if (link := layout.node(backend_id)) and layout.tag(link) == "a":
            for outer in layout.path(link):
                inner_links[outer].add(element["kind"])
    for one in tree:
        node = layout.node(one.get("backendDOMNodeId"))
        if one["ignored"] or node is None or one["role"]["value"] not in CONTROL_ROLES:
            continue
        # The options of a native select are a state of that select.
        if layout.tag(node) == "option":
            continue
        yield Control(
            one["role"]["value"],
            _plain(one.get("name", {}).get("value", "")),
            _plain(str(one.get("value", {}).get("value", ""))),
            {each["name"]: each["value"].get("value") for each in one.get("properties", [])},
            node,
            layout,
            ours.get(one["backendDOMNodeId"]),
            inner_links[node],
        )


def _is_rendered(control):
    """A box that is styled away is rendered by way of its label."""
    labels = control.properties.get("labels", [])
    return any(map(control.layout.is_drawn, [control.node, *labels]))


def _modal(tree, layout):
    """While a modal is open, it is the snapshot. So is a dialog over a backdrop."""
    modals = [
        layout.node(one["backendDOMNodeId"])
        for one in tree
        if one.get("role", {}).get("value") in ("dialog", "alertdialog")
        for each in one.get("properties", [])
        if each["name"] == "modal" and (each["value"]["value"] or layout.has_backdrop())
    ]
    return next(filter(layout.is_drawn, reversed(modals)), 0)


def _is_line_number(box, layout):
    """The numbers in an editor's gutter are left out."""
    classes = (layout.attribute(node, "class") or "" for node in layout.path(box.node))
    return box.text.strip().isdigit() and any("gutter" in names for names in classes)


def _add_labels(tree, layout):
    for one in tree:
        sources = one.get("name", {}).get("sources", [])
        labels = [
            layout.node(related["backendDOMNodeId"])
            for source in sources
            for related in source.get("nativeSourceValue", {}).get("relatedNodes", [])
        ]
        if one.get("role", {}).get("value") in ("checkbox", "radio", "switch"):
            one.setdefault("properties", []).append({"name": "labels", "value": {"value": labels}})


def _words(text):
    return re.findall(r"[^\W_]+", _plain(text).casefold())


def compare(devtools, reply):
    """`reply` is that of `snapshot --all --json`, for the page that is in the tab."""
    nodes = devtools.numbered_nodes()
    ours = {nodes.get(one["number"]): one for one in reply["snapshot"].get("elements", [])}
    tree = devtools("Accessibility.getFullAXTree")["nodes"]
    layout = Layout(devtools)
    _add_labels(tree, layout)
    modal = _modal(tree, layout)
    result = Agreement()

    def check(measure, control, agrees, ours):
        result.checked[measure] += 1
        if not agrees:
            rule = next((rule.__name__ for rule in RULES if rule(control, measure)), "")
            result.differences.append(Difference(measure, f"{control}: {ours}", rule))

    for control in _controls(tree, layout, ours):
        if not (control.ours or (_is_rendered(control) and modal in layout.path(control.node))):
            continue
        check("controls", control, control.ours, "not numbered")
        if not control.ours:
            continue
        name, states = _plain(control.ours.get("name", "")), control.ours.get("states", {})
        guess = not control.name and "guessed" in states
        check("names", control, guess or name == control.name, f"named {name[:200]!r}")
        valued = control.role in _VALUED_ROLES and "filled" not in states
        same_value = not valued or _plain(states.get("value", "")) == control.value
        agrees = same_value and control.states() == control.our_states()
        check("states", control, agrees, f"{states}, not {control.states()} {control.value!r}")

    drawn = [
        box
        for box in layout.boxes
        if box.text.strip() and layout.shows(box) and modal in layout.path(box.node)
    ]
    shown = _plain(
        re.sub(r"(?<!\\)\[\d+\]<[\w-]+", " ", reply["text"].partition("\n")[2])
    ).casefold()
    for word, times in Counter(word for box in drawn for word in _words(box.text)).items():
        result.checked["words"] += times
        lacking = times - shown.count(word)
        if lacking > 0:
            runs = [box.text.strip()[:60] for box in drawn if word in _words(box.text)]
            gutter = sum(box.text == word and _is_line_number(box, layout) for box in drawn)
            rule = "line_number" if gutter >= lacking else ""
            detail = f"{word!r}, as in {runs[:3]}"
            result.differences += [Difference("words", detail, rule)] * lacking
    return result
