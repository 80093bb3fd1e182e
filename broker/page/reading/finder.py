"""Finds the element that a target means, in whichever frame it is, and waits for a name.

payloads/matching has the rules by which a name matches within one document.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from browserd.v1.act_pb2 import Target

from ...errors import BadRequest, NotHere, PageChanged, StaleNumber, TabClosed
from ...errors.targets import AmbiguousTarget, NoSuchName
from .. import values
from ..reporting.grammar import inline
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import FRAME_SECONDS, Place, locate
from ..tabs.tab import Tab
from . import targets
from .child_frames import ChildFrames

_MAX_LISTED = 10
_MAX_NEAREST = 5
# Not all pending work can be detected. So the page must have been idle for this long before a match
# on only some of a text's words is accepted, and before the search gives up.
_IDLE_BEFORE_PARTIAL_MATCH_SECONDS = 0.2
_IDLE_BEFORE_GIVING_UP_SECONDS = 1
# A document that is still being parsed may be about to show a better match.
_PARSING_SECONDS = 3
# A row is given this long to show its controls after it has been hovered.
_HOVER_SECONDS = 0.3
# A script or a frame that has been loading for this long is taken to be stuck.
_LOADING_SECONDS = 10


@dataclass(frozen=True)
class Found:
    place: Place
    number: int
    # The text in the element that a name has matched, which is where a press should land.
    text: str = ""


Hover = Callable[[Found], Awaitable[None]]


@dataclass
class Look:
    """The result of one search of the page for a name, or for the link of a chain that failed."""

    name: str
    hits: list[tuple[Place, values.Hit]] = field(default_factory=list)
    count: int = 0
    # Whether a match has the name only as some of its words.
    is_partial: bool = False
    is_busy: bool = False
    has_modal: bool = False
    nearest: list[values.Near] = field(default_factory=list)

    @property
    def found(self) -> list[Found]:
        return [Found(place, hit.element.number, hit.shown) for place, hit in self.hits]

    def only(self) -> Found:
        """Returns the one match, or raises AmbiguousTarget."""
        if self.count == 1:
            return self.found[0]
        rows = [hit.text for _, hit in self.hits[:_MAX_LISTED]]
        if self.count > len(rows):
            rows.append(f"… and {self.count - len(rows)} more")
        raise AmbiguousTarget(name=self.name, count=self.count, rows="\n".join(rows))


def format_target(target: Target) -> str:
    """Returns the target as a caller would write it."""
    match target.WhichOneof("by"):
        case "name":
            last_link = f"{target.name.kind or 'text'}={target.name.text}"
        case "number":
            last_link = f"[{target.number}]"
        case "css":
            last_link = f"css={target.css}"
        case _:
            last_link = "the element"
    return (
        f"{format_target(target.anchor)} >> {last_link}" if target.HasField("anchor") else last_link
    )


def needs_search(target: Target) -> bool:
    """Returns whether the target is found by a search, and so is waited for."""
    return target.HasField("name") or target.HasField("anchor")


class Finder:
    """Finds the element of one target, for one call."""

    def __init__(
        self,
        browser: Browser,
        deadline: Deadline,
        scoping: bool = False,
        hover: Hover | None = None,
        max_hits: int = _MAX_LISTED,
    ) -> None:
        """`scoping` says that a container is wanted, and so beats a control of the same name.

        `hover` is called to hover the A of `A >> B`, in case that reveals B. `max_hits` limits how
        many matches each frame describes.
        """
        self._browser = browser
        self._deadline = deadline
        self._scoping = scoping
        self._hover = hover
        self._max_hits = max_hits
        self._began = self._busy_at = time.monotonic()
        self._hovered_at: dict[int, float] = {}

    async def find(self, target: Target) -> Found:
        """Returns the frame and number of the target's element, or raises.

        A name, a chain or a trace's recorded locator is waited for. Any other target is resolved
        once.
        """
        tab = await self._browser.current()
        match target.WhichOneof("by"):
            case _ if needs_search(target):
                return await self._wait_for(target)
            case "number":
                return Found(await locate(self._browser, tab, target.number), target.number)
            case "css":
                taken = await tab.main.page.take(values.Target(css=target.css))
                return Found(Place(tab.main), taken.element.number)
            case "recorded":
                return Found(
                    *await targets.recorded(self._browser, target.recorded, self._deadline)
                )
            case "focus":
                return Found(*await targets.focused(tab))
            case "at":
                return Found(*await targets.at(tab, target.at))
        raise BadRequest(problem="the request names no element")

    @property
    def seconds_at_rest(self) -> float:
        """How long it is since a search last found the page busy."""
        return time.monotonic() - self._busy_at

    def is_settled(self, look: Look, is_last: bool = False) -> bool:
        """Returns whether a search's matches can be used, since no better one is on its way."""
        if not look.is_partial:
            return True
        return not look.is_busy and (
            is_last or self.seconds_at_rest >= _IDLE_BEFORE_PARTIAL_MATCH_SECONDS
        )

    def has_given_up(self) -> bool:
        """Returns whether the caller set no timeout, and the page has been idle for too long."""
        return not self._deadline.patient and self.seconds_at_rest >= _IDLE_BEFORE_GIVING_UP_SECONDS

    async def _wait_for(self, target: Target) -> Found:
        """Searches until the target has one match, or raises NoSuchName or AmbiguousTarget."""

        async def attempt(is_last: bool) -> Found | None:
            is_final = is_last or self.has_given_up()
            look = await self.look(target, nearest=is_final)
            tab = await self._browser.current()
            is_early = (
                not tab.navigation.is_parsed and time.monotonic() - self._began < _PARSING_SECONDS
            )
            if look.count and self.is_settled(look, is_last) and (is_last or not is_early):
                return look.only()
            if is_last or (is_final and not look.is_busy):
                raise self.not_found(look)
            return None

        found = await self._deadline.poll(attempt)
        assert found, "the last attempt raises"
        return found

    def not_found(self, look: Look, advice: str = "") -> NoSuchName:
        """Returns the error for a search that failed, with advice and the nearest names."""
        nearest = [hit.text for _, hit in look.hits] or [near.text for near in look.nearest]
        if look.count:
            advice += "The page was still at work, so a part of a text was not taken for it. "
        elif look.has_modal:
            advice += "Only the open dialog was searched. "
        elif ">>" in look.name.rpartition("=")[2]:
            advice += "After >> comes a whole target, such as text=NAME. "
        # A score of 1 or more means that the element's name contains the one asked for.
        elif any(near.score >= 1 for near in look.nearest) and "*" not in look.name:
            advice += "A name must be whole, and * stands for any text. "
        return NoSuchName(
            name=look.name,
            ms=round((time.monotonic() - self._began) * 1000),
            advice=advice,
            nearest=" ".join(nearest[:_MAX_NEAREST]) or "none, since no control shows there",
        )

    async def look(
        self, target: Target, nearest: bool = False, inside: Found | None = None
    ) -> Look:
        """Searches the page once. With `inside`, only what that element holds can match.

        With `nearest`, the result also lists similar names, for an error message.
        """
        tab = await self._browser.current()
        await tab.arrived()
        try:
            look = await self._look(tab, target, nearest, inside, self._scoping)
        except (PageChanged, TabClosed, NotHere):
            look = Look(self._name_of(target), is_busy=True)
        navigation = tab.navigation
        is_leaving = navigation.is_pending or navigation.is_requested
        is_loading = bool(navigation.loads_since(time.monotonic() - _LOADING_SECONDS))
        look.is_busy |= is_leaving or is_loading or not navigation.is_parsed
        if look.is_busy:
            self._busy_at = time.monotonic()
        return look

    def _name_of(self, target: Target) -> str:
        return inline(self._browser.secrets.mask(format_target(target)), 160)

    async def _look(
        self, tab: Tab, target: Target, nearest: bool, inside: Found | None, scoping: bool
    ) -> Look:
        """Searches for a target, after first resolving its anchor: the A of `A >> B`."""
        name = target.name
        search = values.Search(name.text, name.kind, scoping, nearest, self._max_hits, target.css)
        if not target.HasField("anchor"):
            if inside:
                search = replace(search, anchor=inside.number, reach="inside")
            return await self._search(tab, target, inside.place if inside else None, search)
        if not needs_search(target.anchor):
            return await self._search_near_anchor(
                tab, target, await self.find(target.anchor), search
            )
        anchors = await self._look(tab, target.anchor, nearest, inside, scoping=True)
        if not anchors.count or anchors.count > _MAX_LISTED:
            return anchors
        try:
            looks = [
                await self._search_near_anchor(tab, target, anchor, search)
                for anchor in anchors.found
            ]
        except StaleNumber:
            raise PageChanged from None
        # Several anchors are not ambiguous if they all lead to one element, as a row's link and
        # checkbox do.
        if len(looks) > 1 and not all(
            look.found and look.found == looks[0].found for look in looks
        ):
            return anchors
        looks[0].is_partial |= anchors.is_partial
        looks[0].is_busy |= anchors.is_busy
        return looks[0]

    async def _search_near_anchor(
        self, tab: Tab, target: Target, anchor: Found, search: values.Search
    ) -> Look:
        """Looks in the anchor's own row, then hovers that, and only then looks beyond it."""
        hovered_at = self._hovered_at.get(anchor.number)
        has_had_time = hovered_at is not None and time.monotonic() - hovered_at > _HOVER_SECONDS
        reach: values.Reach = "section" if has_had_time or not self._hover else "row"
        search = replace(search, anchor=anchor.number, anchor_text=anchor.text, reach=reach)
        look = await self._search(tab, target, anchor.place, search)
        if self._hover and not look.count and hovered_at is None:
            await self._hover(anchor)
            self._hovered_at[anchor.number] = time.monotonic()
        return look

    async def _search(
        self, tab: Tab, target: Target, place: Place | None, search: values.Search
    ) -> Look:
        """Searches a frame and those within it, and keeps the matches of the best rank."""
        look = Look(self._name_of(target))
        place = place or Place(tab.main)
        await place.frame.discover()
        frames = await _in_frames(tab, place, search, look)
        ranks = [(result.rank, not result.is_usable) for _, result in frames if result.count]
        for where, matches in frames:
            if matches.count and (matches.rank, not matches.is_usable) == min(ranks):
                look.hits += [(where, hit) for hit in matches.hits]
                look.count += matches.count
                look.is_partial = matches.is_partial
            # `next_work` is the ms until the page's next scheduled work, or -1 if there is none.
            look.is_busy |= 0 <= matches.next_work <= self._deadline.remaining() * 1000
            look.has_modal |= matches.has_modal
            look.nearest += matches.nearest
        look.nearest = sorted(look.nearest, key=lambda near: -near.score)[:_MAX_NEAREST]
        return look


async def _in_frames(
    tab: Tab, place: Place, search: values.Search, look: Look, is_covered: bool = False
) -> list[tuple[Place, values.Matches]]:
    """Returns the matches in a frame and in each frame within it.

    The frame's `discover` must just have run. A frame that does not answer may still have the name,
    so `look` is then marked as busy.
    """
    matches = await place.frame.page_as_known.find_named(search)
    matches.is_usable &= not is_covered
    found = [(place, matches)]
    whole_frame = replace(search, anchor=0, anchor_text="")
    holders = {} if search.kind == "column" else dict(matches.frames)
    with ChildFrames(tab, place.frame, list(holders)) as children:
        for holder, is_behind in holders.items():
            try:
                async with asyncio.timeout(FRAME_SECONDS):
                    if (child := await children.discovered(holder)) and not child.failed:
                        inner = Place(child, ((place.frame, holder), *place.holders))
                        covered = is_covered or is_behind
                        found += await _in_frames(tab, inner, whole_frame, look, covered)
            except NotHere:
                continue
            except (PageChanged, TimeoutError):
                look.is_busy = True
    return found
