"""Declares every call that the broker can make into a document. payloads/api.js implements them.

scripts/page_types.py turns these signatures into TypeScript, against which `tsc` checks that file.
A `number` parameter is an element's number, as a snapshot shows it.
"""

import functools
import re
from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, cast, get_type_hints

import msgspec

from . import values as v


class PageApi(Protocol):
    # These calls read the page by walking its DOM. Before those in `WALKS`, the broker asks the
    # debugger for what a script cannot see, such as event listeners.

    async def view(self, options: v.ViewOptions, /) -> v.PageView:
        """Returns the document's snapshot, within the budget of `options`."""

    async def changes(self, options: v.ChangeOptions, /) -> v.PageChanges | None:
        """Returns what has changed since the last reading, or None if a view would serve better."""

    async def shows(self, text: str, even_if_typed: bool, /) -> bool:
        """Returns whether the document shows the text.

        With `even_if_typed`, text that was typed into a field counts too.
        """

    async def marks(self, beyond_the_viewport: bool, /) -> list[v.Mark]:
        """Returns the boxes of the numbered elements, for a screenshot."""

    # Returns the likeliest login form, or sign-up form, and the numbers of the frames.
    async def find_login(self, sign_up: bool, /) -> v.Logins: ...

    async def find_named(self, search: v.Search, /) -> v.Matches:
        """Returns the elements that fit a name best."""

    async def mention_dropdown(self, chosen: str, /) -> v.Mention | None:
        """Describes the dropdown that was last listed, or the one that the page drew in its place.

        That one must show `chosen`.
        """

    async def listed(
        self, number: int, label: str, chosen: list[str], is_first: bool, /
    ) -> v.Listed:
        """Returns what a dropdown or a listbox has drawn.

        `label` is the option to look for, and `chosen` are those that should be selected.
        """

    async def plan_expansion(self, number: int, /) -> v.Expandable:
        """Returns the ways in which the element may be expanded or collapsed."""

    # Returns whether the element is expanded, or None if that cannot be told.
    async def is_expanded(self, number: int, /) -> bool | None: ...

    async def panes_to_search(self, number: int, /) -> list[int]:
        """Returns the panes that may hold what is not drawn yet.

        In the argument and the result, 0 is the page.
        """

    async def field_labelled_by(self, number: int, /) -> int:
        """Returns the number of the field whose label a plain text is drawn as, or 0."""

    async def fields_near(self, number: int, /) -> list[str]:
        """Returns the few fields that are in an element, or in its row or section."""

    # Returns a table's rows as text, taking at most `ms` to collect them.
    async def read_table(self, number: int, ms: float, /) -> v.TableData: ...

    async def find_recorded(self, calls: v.LocatorSteps, /) -> list[int]:
        """Returns the first few visible elements that a locator finds."""

    async def observe(self, number: int, texts: list[str], /) -> v.Observed:
        """Returns the element's present state, and which of the texts it contains."""

    async def audit_layout(self) -> list[v.Finding]:
        """Returns faults of layout, such as overflow, cut-off text and covered controls."""

    async def audit_accessibility(self) -> list[v.Finding] | None:
        """Returns axe-core's findings, or None if axe-core is not in this world yet."""

    async def timings(self) -> v.Timings:
        """Returns the page's web vitals and long tasks, with findings on them."""

    async def mention_handed(self) -> list[str]:
        """Returns a line for each element that a script has returned."""

    # These calls need no walk.

    async def survey(self) -> v.Survey:
        """Returns what the broker needs to know before it asks the debugger about the page."""

    async def page_facts(self, only_if_changed: bool, /) -> v.PageFacts | None:
        """Returns what the document shows, for the trace.

        With `only_if_changed`, it returns None if the DOM is as it was at the last call.
        """

    async def note_foreign_sheet(self, url: str, text: str, /) -> None:
        """Gives the page the text of a style sheet from another origin."""

    async def has(self, number: int, /) -> bool:
        """Returns whether the number belongs to this document."""

    async def frames(self) -> list[int]:
        """Returns the numbers of the elements that hold frames."""

    async def take(self, target: v.Target, /) -> v.Taken:
        """Resolves a number or a selector to the element that it means now."""

    async def mention(self, number: int, /) -> v.Mention:
        """Describes an element with its states, which the next changes then need not give."""

    # Returns whether the point is in the viewport, and the numbered element there, if any.
    async def spot_at(self, point: v.Point, /) -> v.Spot: ...

    # Returns the text of a field or an editor.
    async def content_of(self, number: int, /) -> v.Content: ...

    # Returns what is visible in the element, as simplified HTML.
    async def markup_of(self, number: int, /) -> v.Markup: ...

    async def fetch_document(self, max_bytes: int, /) -> str:
        """Returns the document's own file in base64, or "" if that fails or is too large."""

    async def last_seen(self, number: int, /) -> tuple[str, str]:
        """Returns the kind and the name that the element had when it was last seen."""

    async def slowest_tick(self) -> float:
        """Returns the delay, in ms, of the slowest repeating timer since the last call."""

    async def is_pdf(self) -> bool: ...

    # Returns the control at the point, or else whatever element is there.
    async def find_at(self, point: v.Point, /) -> v.Located | None: ...

    async def find_focus(self) -> v.Located | None:
        """Returns the element that has the focus, if any has."""

    async def pixel_scale(self) -> float:
        """Returns the number of a screenshot's pixels to a CSS pixel."""

    # Describes the focused element, if this document has the focus.
    async def mention_focus(self) -> v.Mention | None: ...

    async def focus_is_secret(self) -> bool:
        """Returns whether the focus is in a field for a password or another secret."""

    # Returns whether a field was edited, and its form not submitted or reset since.
    async def has_unsent_input(self) -> bool: ...

    async def objects_to_unloading(self) -> bool:
        """Runs the `beforeunload` listeners, and returns whether one asked to stay."""

    # Returns the element's tag, attributes and styles.
    async def details(self, number: int, /) -> v.Details: ...

    async def box(self, number: int, /) -> v.Mark:
        """Returns the element's box in this document's viewport."""

    async def through_frame(self, number: int, boxes: list[v.Mark], /) -> list[v.Mark]:
        """Converts boxes in the frame `number` to this document's coordinates."""

    # Returns the Playwright calls that would find the element.
    async def locator(self, number: int, /) -> v.LocatorCalls: ...

    # Returns whether a CSS transform changes the width of this frame element.
    async def is_transformed(self, number: int, /) -> bool: ...

    async def draw_marks(self, png: str, shown: v.Box, marks: list[v.Mark], /) -> str:
        """Returns the base64 screenshot with the marks drawn on it."""

    async def canonical(self, kind: Literal["locale", "timezone"], name: str, /) -> str:
        """Returns the browser's own spelling of a locale or a time zone."""

    # A step makes these calls before its input.

    async def prepare(self, target: v.Target, needs: v.Needs | None, /) -> v.Prepared:
        """Resolves a target, and returns all that a step needs to know before its input."""

    async def arm(self) -> list[str]:
        """Attributes what happens from now on to a new step, and returns any unreported toasts."""

    async def aim(self, number: int, needs: v.Needs, /) -> v.Aim:
        """Returns the point at which the pointer can reach the element."""

    async def aim_again(self, number: int, /) -> v.Aim | None:
        """Returns a new point if the element being pressed is no longer under the pointer."""

    async def aim_through(self, frame: int, point: v.Point, element: str, press: bool, /) -> v.Aim:
        """Converts a point in a child frame to a point at which to aim in this document."""

    async def hover_point(self, number: int, text: str, /) -> v.Hovered | None:
        """Returns a point on the element, or on the row that hides it until it is hovered."""

    async def handle_of(self, number: int, /) -> int:
        """Returns the number of the grip by which the element or its row is dragged, or 0."""

    # Records the selection and the DOM's version, for `drag_result` to compare with.
    async def begin_drag(self) -> None: ...

    async def hold_wanted(self) -> int:
        """Returns the ms until a timer that the press has set fires, or 0."""

    # Returns where on the element, or on `text` in it, to drop the element `source`.
    async def drop_point(
        self, number: int, text: str, source: int, offset: v.Point | None, scroll: bool, /
    ) -> v.Point | None: ...

    # Starts listening for a `drop` event, which `saw_drop` then reports.
    async def watch_drop(self) -> None: ...

    async def was_reading_stopped(self) -> bool:
        """Returns whether the debugger stopped the last call while that was reading the page."""

    async def are_observers_called(self) -> bool:
        """Returns False if a stopped script has left Chromium calling no mutation observer."""

    # Returns whether the page may yet change by itself, as while it loads or animates.
    async def is_busy(self) -> bool: ...

    async def is_behind_shown_modal(self, number: int, /) -> bool:
        """Returns whether the element is covered by a lasting modal that the caller has seen."""

    async def next_work(self) -> int:
        """Returns the ms until the page's next work, apart from repeating timers, or -1."""

    async def is_mac(self) -> bool:
        """Returns whether `navigator.platform` names a Mac, an iPhone or an iPad."""

    async def slider_state(self, number: int, wanted: str, /) -> v.SliderState:
        """Returns a slider's value, range and track, and whether it shows the text `wanted`."""

    async def is_behind_peer(self, number: int, /) -> bool:
        """Returns whether a slider's thumb lies under another thumb."""

    # Returns the star that has this score, and whether it is already chosen.
    async def rating_of(self, number: int, score: str, /) -> v.Rating: ...

    async def next_frame(self) -> None:
        """Waits for the next animation frame."""

    async def field_facts(self, number: int, /) -> v.FieldFacts:
        """Returns how the element takes a value, and its present state."""

    async def begin_entry(
        self, number: int, where: Literal["instead", "end", "caret"], secret: bool, text: str, /
    ) -> v.Entry:
        """Readies a field for text.

        `text` is what will be entered, or empty if that is a secret.
        """

    async def select_entered(self) -> bool:
        """Readies the field for a second try, and returns whether it holds anything."""

    # Chooses the pane to scroll towards `edge`, and where and how far to turn the wheel.
    async def plan_scroll(self, number: int, edge: v.Edge, pages: float, /) -> v.ScrollPlan: ...

    # Records the planned pane's position again, since aiming may have scrolled it.
    async def note_scroll_start(self) -> None: ...

    # Finds the text in the element, and returns how it can be selected.
    async def plan_highlight(self, number: int, text: str, /) -> v.HighlightPlan: ...

    # These calls make changes that no trusted event can. A step makes them through its `Input`.

    async def activate(self, number: int, /) -> str:
        """Uses a control as a screen reader would, and gives the key to press, if one will do."""

    async def paste(self, text: str, /) -> None:
        """Sends the focused editor a paste event with this text."""

    async def paste_formatted(self, html: str, text: str, /) -> None:
        """Pastes HTML. `text` is for an editor that takes no HTML."""

    async def is_on_blank_line(self) -> bool:
        """Returns whether the caret is in a block that holds nothing."""

    async def entered_markup(self) -> v.Markup:
        """Returns what the editor of the current entry holds."""

    async def prefill(self, text: str, /) -> bool:
        """Puts the text in the focused field if that is a textarea, and returns whether it was."""

    async def pick(self, number: int, text: str, /) -> str:
        """Sets a date, time or colour, and gives the value that it should then hold."""

    async def approach(self, number: int, text: str, /) -> v.SliderMove:
        """Brings a slider to one step from a value."""

    async def hold_slider(self, number: int, value: str, /) -> v.Point | None:
        """Sets a slider to the value if it has another, and returns the position of its thumb."""

    # Selects the options of a <select>, and returns the value that it should then hold.
    async def choose(self, number: int, labels: list[str], /) -> str: ...

    async def scroll_list(self, number: int, to_top: bool, /) -> bool:
        """Scrolls a list of options, and returns whether it moved."""

    async def step_pane(self, number: int, lengths: float, /) -> float:
        """Scrolls a pane, or the page for 0, and says by how many of its lengths it moved."""

    # Returns a count that grows whenever the DOM changes.
    async def dom_version(self) -> int: ...

    # Scrolls the element, or this text in it, into view.
    async def reveal(self, number: int, text: str, /) -> None: ...

    async def take_focus(self, number: int, /) -> bool:
        """Focuses the element, and returns whether it took the focus."""

    # Scrolls the pane that `plan_scroll` chose, by script.
    async def scroll_directly(self, pixels: int, /) -> None: ...

    async def clear_selection(self) -> None: ...

    async def select_planned(self) -> None:
        """Selects the text that `plan_highlight` found."""

    async def admit(self, number: int, origin: str, focus: bool, text: str, /) -> bool:
        """Returns whether input would go to this field of this origin.

        If so, it enters any `text`.
        """

    # A step makes these calls after its input.

    async def lift_guard(self) -> v.PressVerdict:
        """Stops guarding against a press that would miss, and returns what the press hit."""

    async def settle(self, ms: float, loading: bool, got_no_input: bool, /) -> v.Underway | None:
        """Waits up to `ms` for the step's work to end, and returns what is still under way.

        `got_no_input` is for a frame that got no input, and may not be drawn at all.
        """

    async def note_hover(self) -> None:
        """Passes an element's number to an identical one that the hover has put in its place."""

    # Returns whether a step has changed the page since it was last shown.
    async def has_reacted(self) -> bool: ...

    async def saw_drop(self) -> bool:
        """Returns whether a `drop` event has come since `watch_drop`."""

    async def drag_result(self) -> v.DragResult:
        """Returns whether the page has reacted, and text has been selected, since `begin_drag`."""

    async def read_back(self, text: str, replace: bool, /) -> v.ReadBack:
        """Returns what became of the text that was entered."""

    async def end_entry(self) -> int:
        """Ends an entry, and returns how many keys were held back as no field had the focus."""

    # Returns whether a select, a picker or a checkbox now has the wanted value.
    async def confirm_value(self, number: int, wanted: str | bool, /) -> v.KeptValue: ...

    # Waits for the pane to stop, and returns how far it moved and how much is left.
    async def finish_scroll(self) -> v.Scrolled: ...

    async def holds_planned(self, whole: bool, /) -> bool:
        """Returns whether the selection is the one that `plan_highlight` found."""


WALKS = frozenset(
    {
        "view",
        "changes",
        "shows",
        "marks",
        "findLogin",
        "findNamed",
        "readTable",
        "listed",
        "fieldsNear",
        "planExpansion",
        "panesToSearch",
        "findRecorded",
        "auditLayout",
        "auditAccessibility",
        "timings",
        "mentionHanded",
    }
)
Call = Callable[[str, tuple[object, ...]], Awaitable[object]]


def in_javascript(name: str) -> str:
    """Converts a name from snake case to camel case."""
    return re.sub(r"_(.)", lambda letter: letter[1].upper(), name)


@functools.cache
def _signature(name: str) -> tuple[str, Any]:
    """Returns a call's name in JavaScript, and the type of its result."""
    return in_javascript(name), get_type_hints(getattr(PageApi, name))["return"]


class _Calls:
    def __init__(self, call: Call) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Callable[..., Awaitable[object]]:
        function, result = _signature(name)

        async def call(*arguments: object) -> object:
            value = await self._call(function, arguments)
            return None if result is type(None) else msgspec.convert(value, result)

        return call


def typed(call: Call) -> PageApi:
    """Returns a `PageApi` whose methods go through `call`, and check their results' types.

    `call` takes a function's name in JavaScript and its arguments, and gives plain JSON.
    """
    return cast(PageApi, _Calls(call))
