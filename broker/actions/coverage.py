"""Implements `--why`: reports which of the page's functions a call ran, and its requests."""

import asyncio
import bisect
import contextlib
import re
from collections import defaultdict

from browserd.v1 import event_pb2

from ..cdp.connection import Channel, Json
from ..cdp.errors import CdpError
from ..errors import BrokerError
from ..page.network.request_log import brief_url, failure_key
from ..page.reporting.grammar import count, inline
from ..page.sources.places import Place, Position
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline

_MAX_TICK_SECONDS = 3
# This is the time allowed for a periodic timer's callback, and for any request that it makes.
_AFTER_A_TICK_SECONDS = 0.2
_READING_SECONDS = 8
_MAX_FUNCTIONS = 3000
_MAX_FILES = 8
_MAX_REQUESTS = 6
_NAME_SEARCH_CHARACTERS = 40

# A function is identified by its CDP session, its script's id, its offset and its name.
_Function = tuple[str, str, int, str]


class Coverage:
    """Records the JavaScript that runs in the current tab, with V8's precise coverage."""

    def __init__(self, browser: Browser, deadline: Deadline) -> None:
        self._browser = browser
        self._deadline = deadline
        self._tab = browser.tabs[self._browser.current_tab]
        self._documents = self._tab.navigation.documents
        self._channels = {
            frame.channel.session_id: frame.channel for frame in self._tab.frames.values()
        }
        self._last_request = self._newest_request_id()

    def _newest_request_id(self) -> int:
        return max((request.id for request in self._browser.network.all()), default=0)

    async def begin(self) -> None:
        """Starts recording, and discards whatever has run so far."""
        self._tab.scripts = {}
        for channel in self._channels.values():
            channel.post("Debugger.enable")
            channel.post("Debugger.setSkipAllPauses", skip=True)
            channel.post("Profiler.enable")
            channel.post("Profiler.startPreciseCoverage", callCount=True, detailed=False)
        with contextlib.suppress(BrokerError):
            await self._tab.main.page.slowest_tick()
            await self._take_executed_functions()

    def end(self) -> None:
        """Stops recording, and turns the profiler and the debugger off."""
        self._tab.scripts = None
        for channel in self._channels.values():
            channel.post("Profiler.stopPreciseCoverage")
            channel.post("Profiler.disable")
            channel.post("Debugger.disable")

    async def _take_executed_functions(self) -> set[_Function]:
        """Returns the functions that have run since the last call.

        Scripts with no URL are left out, since they are ours, or were made by `eval`.
        """
        found = set()
        for key, channel in self._channels.items():
            with contextlib.suppress(CdpError):
                taken = await self._tab.calls.send(channel, "Profiler.takePreciseCoverage")
                found |= {
                    (
                        key,
                        script["scriptId"],
                        function["ranges"][0]["startOffset"],
                        function["functionName"],
                    )
                    for script in taken["result"]
                    for function in script["functions"]
                    if script["url"] and function["ranges"][0]["count"]
                }
        return found

    def _add_event(self, text: str, **facts: object) -> None:
        self._browser.journal.add(event_pb2.EVENT_KIND_CODE_RAN, text, **facts)

    async def report(self, has_seen_no_change: bool) -> None:
        """Adds events to the journal for the functions that ran and the requests that were made."""
        last = self._newest_request_id()
        try:
            async with asyncio.timeout(
                self._deadline.remaining(_READING_SECONDS + _MAX_TICK_SECONDS)
            ):
                ran = await self._without_periodic_functions(await self._take_executed_functions())
                places = await self._source_places(ran)
                # A framework's listeners run for every event, so they count only with a change.
                self._report_functions(places, bool(ran) and not has_seen_no_change)
        except (BrokerError, CdpError, TimeoutError):
            self._add_event(
                "what ran could not be read: the page is busy, has a dialog open, or has gone"
            )
        self._report_requests(last)

    async def _without_periodic_functions(self, ran: set[_Function]) -> set[_Function]:
        """Waits for one timer period, and drops the functions that run again meanwhile.

        Those would have run without the step.
        """
        seconds = await self._tab.main.page.slowest_tick() / 1000
        if seconds > _MAX_TICK_SECONDS:
            self._add_event(
                f"a timer of {seconds:g} s fired meanwhile, and what it ran is included"
            )
            seconds = 0
        await asyncio.sleep(seconds + _AFTER_A_TICK_SECONDS)
        return ran - await self._take_executed_functions()

    async def _source_places(self, ran: set[_Function]) -> list[Place]:
        """Returns where the functions are in the page's own source, leaving out libraries."""
        by_script = defaultdict(list)
        for session, script_id, offset, name in sorted(ran):
            by_script[session, script_id].append((offset, name))
        places: list[Place] = []
        for key, functions in by_script.items():
            script = (self._tab.scripts or {}).get(key)
            if script and "node_modules/" not in script["url"]:
                channel = self._channels[key[0]]
                places += await self._places_in_script(channel, script, functions[:_MAX_FUNCTIONS])
        return [place for place in places if not place.is_library]

    async def _places_in_script(
        self, channel: Channel, script: Json, functions: list[tuple[int, str]]
    ) -> list[Place]:
        """Returns the original name, file and line of each (offset, name) in one script."""
        reply = await channel.call("Debugger.getScriptSource", scriptId=script["scriptId"])
        # Offsets count UTF-16 units.
        source = re.sub("[\U00010000-\U0010ffff]", "__", reply["scriptSource"])
        starts = [0, *(found.end() for found in re.finditer("\n", source))]
        context, source_map_url = self._tab.context_of(channel), script.get("sourceMapURL", "")

        async def place_at(offset: int, name: str) -> Place:
            line = bisect.bisect_right(starts, offset) - 1
            column = offset - starts[line]
            if not script.get("hasSourceURL"):
                line, column = (
                    line + script["startLine"],
                    column if line else column + script["startColumn"],
                )
            return await self._browser.console.sources.place_of(
                context, Position(name, script["url"], line, column), source_map_url
            )

        places = []
        for offset, name in functions:
            place, own_name = await place_at(offset, name), name
            # A minified name is mapped where it is written, beside the function's start.
            written = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
            near = written.finditer(
                source, max(0, offset - len(name) - 12), offset + _NAME_SEARCH_CHARACTERS
            )
            if name and place.is_mapped and (found := next(near, None)):
                own_name = (await place_at(found.start(), name)).function
            own_name = own_name or ("(anonymous)" if offset else "(top level)")
            places.append(Place(own_name, place.file, place.line, place.is_library))
        return places

    def _report_functions(self, places: list[Place], has_code_acted: bool) -> None:
        """Adds an event for each file in which functions ran, or one that says that none did."""
        by_file: dict[str, list[Place]] = defaultdict(list)
        for place in sorted(
            set(places), key=lambda entry: (entry.file, entry.line, entry.function)
        ):
            by_file[place.file].append(place)
        is_same_page = (
            self._tab.navigation.documents == self._documents
            and self._browser.current_tab == self._tab.number
        )
        if not is_same_page:
            self._add_event("the tab came to another page, so some of what ran may be missing")
        elif not places and has_code_acted:
            self._add_event("only library code ran: none of the page's own functions did")
        elif not places:
            self._add_event("no handler ran: none of the page's own functions did")
        for file, file_places in [*by_file.items()][:_MAX_FILES]:
            listed = ", ".join(f"{entry.function} {entry}" for entry in file_places[:6])
            more = f", and {len(file_places) - 6} more" if len(file_places) > 6 else ""
            lines = " ".join(str(entry.line) for entry in file_places)
            self._add_event(
                f"ran: {inline(self._browser.secrets.mask(listed), 400)}{more}",
                file=file,
                lines=lines,
            )
        if rest := [*by_file][_MAX_FILES:]:
            self._add_event(
                f"ran in {count(len(rest), 'more file')}: {inline(', '.join(rest), 300)}"
            )

    def _report_requests(self, last: int) -> None:
        """Reports the requests made since `begin`, apart from polls.

        A request counts as a poll if it came again after request `last`, while nothing was being
        done.
        """
        since = [
            request for request in self._browser.network.all() if request.id > self._last_request
        ]
        polls = {failure_key(request) for request in since if request.id > last}
        made = [
            request
            for request in since
            if not (
                request.is_periodic
                or failure_key(request) in polls
                or request.url.startswith("data:")
            )
        ]
        made.sort(key=lambda request: request.type not in ("document", "fetch", "xhr", "websocket"))
        journal, kind = self._browser.journal, event_pb2.EVENT_KIND_REQUESTED
        for request in made[:_MAX_REQUESTS]:
            url = self._browser.secrets.mask_traffic(request.url)[:2000]
            what = f"{inline(request.method, 20)} {inline(brief_url(url, self._tab.url), 120)}"
            text = f"request {request.id}: {what}, {request.status or request.failure or 'pending'}"
            journal.add(kind, text, id=request.id, method=request.method, url=url)
        if rest := made[_MAX_REQUESTS:]:
            journal.add(kind, f"{count(len(rest), 'more request')}: session inspect network")
