"""Describes a step of the trace in a sentence, for the person who watches the live view."""

from ...cdp.connection import Json
from .grammar import head, tidy

_MAX_NAME_BYTES = 80
# These are each verb's words for a step that succeeded, and for one that "could not" be done.
_WORDS = {
    "back": ("Went back", "go back"),
    "call": ("Used a tool of the page", "use a tool of the page"),
    "check": ("Ticked {element}", "tick {element}"),
    "click": ("Clicked {element}", "click {element}"),
    "collapse": ("Collapsed {element}", "collapse {element}"),
    "dblclick": ("Double-clicked {element}", "double-click {element}"),
    "dialog": ("Answered a dialog", "answer a dialog"),
    "drag": ("Dragged {element}", "drag {element}"),
    "eval": ("Ran a script", "finish a script"),
    "expand": ("Expanded {element}", "expand {element}"),
    "expect": ("Checked {element}", "confirm what it expected of {element}"),
    "fill": ("Filled in {element}", "fill in {element}"),
    "forward": ("Went forward", "go forward"),
    "goto": ("Opened {address}", "open {address}"),
    "highlight": ("Selected text in {element}", "select text in {element}"),
    "hover": ("Pointed at {element}", "point at {element}"),
    "login": ("Filled in a login", "log in"),
    "press": ("Pressed {key}", "press {key}"),
    "reload": ("Reloaded the page", "reload the page"),
    "run": ("Ran a script", "finish a script"),
    "scroll": ("Scrolled", "scroll"),
    "select": ("Made a choice in {element}", "make a choice in {element}"),
    "tab": ("Worked with the tabs", "change the tabs"),
    "type": ("Typed into {element}", "type into {element}"),
    "uncheck": ("Unticked {element}", "untick {element}"),
    "upload": ("Gave files to {element}", "give files to {element}"),
    "wait": ("Waited for the page", "wait any longer for the page"),
}
_OTHER_WORDS = "Used {element}", "use {element}"


def _name_of(step: Json) -> str:
    """Returns the quoted name of the step's first element, or else a phrase for it."""
    element: Json = next(iter(step["elements"]), {})
    if name := tidy(str(element.get("name") or element.get("label") or "")):
        return f"“{head(name, _MAX_NAME_BYTES)}”"
    return "a part of the page"


def describe_step(step: Json) -> str:
    """Returns a sentence with no element number, error code or typed text."""
    verb, args = step["verb"], step["args"]
    if verb not in _WORDS and not step["elements"]:
        # The broker has worded this step's outcome itself, as it does for a hand-off.
        return head(str(step["outcome"][:1].upper() + step["outcome"][1:]), 200)
    done, attempted = _WORDS.get(verb, _OTHER_WORDS)
    address = str(args.get("url", "")).partition("?")[0].partition("://")[2]
    return (done if step["ok"] else f"Could not {attempted}").format(
        element=_name_of(step),
        address=head(address, _MAX_NAME_BYTES) or "a page",
        key=args.get("key", "a key"),
    )
