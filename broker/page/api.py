"""Every call that the broker can make into a document. payloads/api.js answers them.

scripts/page_types.py writes these signatures as the type that `tsc` holds that file to.
"""

import functools
import re
from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, cast, get_type_hints

import msgspec

from . import values as v


class PageApi(Protocol):
    # Reading. These walk the page, so the debugger is first asked what only it can see.

    async def view(self, options: v.ViewOptions, /) -> v.PageView: ...

    async def changes(self, options: v.ChangeOptions, /) -> v.PageChanges | None:
        """None if a view would serve better."""

    async def shows(self, text: str, even_if_typed: bool, /) -> bool: ...

    async def marks(self, beyond_the_viewport: bool, /) -> list[v.Mark]: ...

    async def find_login(self, sign_up: bool, /) -> v.Logins: ...

    async def find_named(self, search: v.Search, /) -> v.Matches: ...

    async def listed(
        self, number: int, label: str, chosen: list[str], is_first: bool, /
    ) -> v.Listed:
        """`label` is the option to look for, and `chosen` are those that should be selected."""

    async def plan_expansion(self, number: int, /) -> v.Expandable: ...

    async def is_expanded(self, number: int, /) -> bool | None: ...

    async def panes_to_search(self, number: int, /) -> list[int]:
        """The panes that may hold what is not drawn yet. In both places, 0 is the page."""

    async def fields_near(self, number: int, /) -> list[str]:
        """The few fields that are in an element, or in its row or section."""

    async def read_table(self, number: int, ms: float, /) -> v.TableData: ...

    async def find_recorded(self, calls: v.LocatorSteps, /) -> list[int]:
        """The first few elements that show, of those that a locator finds."""

    async def observe(self, number: int, texts: list[str], /) -> v.Observed: ...

    async def audit_layout(self) -> list[v.Finding]: ...

    async def audit_accessibility(self) -> list[v.Finding] | None:
        """None if axe-core is not in this world yet."""

    async def timings(self) -> v.Timings: ...

    async def mention_handed(self) -> list[str]:
        """The elements that a script has returned."""

    # What the page knows without a walk.

    async def survey(self) -> v.Survey: ...

    async def note_foreign_sheet(self, url: str, text: str, /) -> None: ...

    async def has(self, number: int, /) -> bool: ...

    async def frames(self) -> list[int]: ...

    async def take(self, target: v.Target, /) -> v.Taken: ...

    async def mention(self, number: int, /) -> v.Mention:
        """With its states, which the next changes then need not give."""

    async def spot_at(self, point: v.Point, /) -> v.Spot: ...

    async def content_of(self, number: int, /) -> v.Content: ...

    async def fetch_document(self, most_bytes: int, /) -> str:
        """Its own file, in base64. Empty if that fails, or is too large."""

    async def last_seen(self, number: int, /) -> tuple[str, str]:
        """Its kind and its name."""

    async def slowest_tick(self) -> float:
        """The delay, in ms, of the slowest ticker that has run since this was last asked."""

    async def is_pdf(self) -> bool: ...

    async def find_at(self, point: v.Point, /) -> v.Located | None: ...

    async def find_focus(self) -> v.Located | None: ...

    async def pixel_scale(self) -> float:
        """A screenshot's pixels to a CSS pixel."""

    async def mention_focus(self) -> v.Mention | None: ...

    async def focus_is_secret(self) -> bool: ...

    async def has_unsent_input(self) -> bool: ...

    async def objects_to_unloading(self) -> bool:
        """Runs its `beforeunload` listeners, and says whether one asked to stay."""

    async def details(self, number: int, /) -> v.Details: ...

    async def box(self, number: int, /) -> v.Mark: ...

    async def through_frame(self, number: int, boxes: list[v.Mark], /) -> list[v.Mark]: ...

    async def locator(self, number: int, /) -> v.LocatorCalls: ...

    async def is_transformed(self, number: int, /) -> bool: ...

    async def draw_marks(self, png: str, shown: v.Box, marks: list[v.Mark], /) -> str: ...

    async def canonical(self, kind: Literal["locale", "timezone"], name: str, /) -> str: ...

    # Before a step's input.

    async def prepare(self, target: v.Target, needs: v.Needs | None, /) -> v.Prepared: ...

    async def arm(self) -> list[str]:
        """Puts what happens from now on down to a new step, and gives the missed messages."""

    async def aim(self, number: int, needs: v.Needs, /) -> v.Aim: ...

    async def aim_again(self, number: int, /) -> v.Aim | None:
        """If the element that is being pressed is no longer under the pointer."""

    async def aim_through(
        self, frame: int, point: v.Point, element: str, press: bool, /
    ) -> v.Aim: ...

    async def hover_point(self, number: int, text: str, /) -> v.Hovered | None:
        """A point on the element, or else on the row that hides it until it is hovered."""

    async def handle_of(self, number: int, /) -> int:
        """The number of the grip by which it or its row is dragged, or 0."""

    async def begin_drag(self) -> None: ...

    async def hold_wanted(self) -> int:
        """In how many ms a timer fires that the press has set, or 0."""

    async def drop_point(
        self, number: int, text: str, source: int, offset: v.Point | None, scroll: bool, /
    ) -> v.Point | None: ...

    async def watch_drop(self) -> None: ...

    async def is_busy(self) -> bool: ...

    async def is_behind_shown_modal(self, number: int, /) -> bool:
        """Whether a modal that the caller has been shown covers the element, and is staying."""

    async def next_work(self) -> int:
        """In how many ms the page will do something that is no ticker's, or -1."""

    async def is_mac(self) -> bool:
        """Whether the page takes itself to be on an Apple system."""

    async def slider_state(self, number: int, wanted: str, /) -> v.SliderState: ...

    async def is_behind_peer(self, number: int, /) -> bool:
        """Whether a slider's thumb lies under another thumb."""

    async def rating_of(self, number: int, score: str, /) -> v.Rating: ...

    async def next_frame(self) -> None: ...

    async def field_facts(self, number: int, /) -> v.FieldFacts: ...

    async def begin_entry(
        self, number: int, where: Literal["instead", "end", "caret"], secret: bool, text: str, /
    ) -> v.Entry:
        """`text` is what will be entered, or empty if that is a secret."""

    async def select_entered(self) -> bool:
        """Readies the field for a second try, and says whether it holds anything."""

    async def plan_scroll(self, number: int, edge: v.Edge, pages: float, /) -> v.ScrollPlan: ...

    async def note_scroll_start(self) -> None: ...

    async def plan_highlight(self, number: int, text: str, /) -> v.HighlightPlan: ...

    # Changes that no trusted event can make. A step makes them through its `Input`.

    async def activate(self, number: int, /) -> str:
        """Uses a control as a screen reader would, and gives the key to press, if one will do."""

    async def paste(self, text: str, /) -> None: ...

    async def prefill(self, text: str, /) -> bool:
        """Says whether the field in focus was a textarea, and so has taken the text."""

    async def pick(self, number: int, text: str, /) -> str:
        """Sets a date, time or colour, and gives the value that it should then hold."""

    async def approach(self, number: int, text: str, /) -> v.SliderMove:
        """Brings a slider to one step from a value."""

    async def hold_slider(self, number: int, value: str, /) -> v.Point | None:
        """Sets it if it is anywhere else, and gives the place of its thumb."""

    async def choose(self, number: int, labels: list[str], /) -> str: ...

    async def scroll_list(self, number: int, to_top: bool, /) -> bool:
        """Says whether it moved."""

    async def step_pane(self, number: int, lengths: float, /) -> float:
        """Scrolls a pane, or the page for 0, and says by how many of its lengths it moved."""

    async def reveal(self, number: int, text: str, /) -> None: ...

    async def take_focus(self, number: int, /) -> bool:
        """Says whether it took it."""

    async def scroll_directly(self, pixels: int, /) -> None: ...

    async def clear_selection(self) -> None: ...

    async def select_planned(self) -> None: ...

    async def admit(self, number: int, origin: str, focus: bool, text: str, /) -> bool:
        """Whether input would go to this field of this origin. If so, any `text` is entered."""

    # After a step's input.

    async def lift_guard(self) -> v.PressVerdict: ...

    async def settle(self, ms: float, loading: bool, bystander: bool, /) -> v.Underway | None:
        """`bystander` is for a frame that got no input, and may not be drawn at all."""

    async def note_hover(self) -> None:
        """A twin that the hover has put in its element's very place takes over the number."""

    async def has_reacted(self) -> bool: ...

    async def saw_drop(self) -> bool: ...

    async def drag_result(self) -> v.DragResult: ...

    async def read_back(self, text: str, replace: bool, /) -> v.ReadBack: ...

    async def end_entry(self) -> int:
        """How many keys were kept from the page, since the focus was no longer in a field."""

    async def confirm_value(self, number: int, wanted: str | bool, /) -> v.ReadBack: ...

    async def finish_scroll(self) -> v.Scrolled: ...

    async def holds_planned(self, whole: bool, /) -> bool:
        """Whether the selection is the one that `plan_highlight` found."""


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
    return re.sub(r"_(.)", lambda letter: letter[1].upper(), name)


@functools.cache
def _signature(name: str) -> tuple[str, Any]:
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
    """`call` takes a function's name in JavaScript and its arguments, and gives plain JSON."""
    return cast(PageApi, _Calls(call))
