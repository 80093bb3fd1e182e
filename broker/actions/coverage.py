"""For `--why`: which of the page's own functions a call ran, and which requests it made."""

import asyncio
import bisect
import contextlib
import re
from collections import defaultdict

from browserd.v1 import event_pb2

from ..cdp.connection import CdpError, Channel, Json
from ..errors import BrokerError
from ..page.network.request_log import brief_url, failure_key
from ..page.reporting.grammar import count, inline
from ..page.sources.places import Place, Position
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline

_LONGEST_TICK_SECONDS = 3
# For a ticker's callback, and the request that it may make, to run in.
_AFTER_A_TICK_SECONDS = 0.2
_READING_SECONDS = 8
_MOST_FUNCTIONS = 3000
_MOST_FILES = 8
_MOST_REQUESTS = 6
_NAME_DISTANCE = 40

# Its session, its script, where it begins, and its name.
_Function = tuple[str, str, int, str]


class Coverage:
    def __init__(self, browser: Browser, deadline: Deadline) -> None:
        self._shared = browser.shared
        self._deadline = deadline
        self._tab = browser.tabs[self._shared.current_tab]
        self._documents = self._tab.documents
        self._channels = {one.channel.session_id: one.channel for one in self._tab.frames.values()}
        self._last_request = self._newest_request()

    def _newest_request(self) -> int:
        return max((one.id for one in self._shared.network.all()), default=0)

    async def begin(self) -> None:
        self._tab.scripts = {}
        for channel in self._channels.values():
            channel.post("Debugger.enable")
            channel.post("Debugger.setSkipAllPauses", skip=True)
            channel.post("Profiler.enable")
            channel.post("Profiler.startPreciseCoverage", callCount=True, detailed=False)
        with contextlib.suppress(BrokerError):
            await self._tab.main.page.slowest_tick()
            await self._ran()

    def end(self) -> None:
        self._tab.scripts = None
        for channel in self._channels.values():
            channel.post("Profiler.stopPreciseCoverage")
            channel.post("Profiler.disable")
            channel.post("Debugger.disable")

    async def _ran(self) -> set[_Function]:
        """Since this was last asked. Scripts with no URL are ours, or were made by `eval`."""
        found = set()
        for key, channel in self._channels.items():
            with contextlib.suppress(CdpError):
                taken = await self._tab.calls.send(channel, "Profiler.takePreciseCoverage")
                found |= {
                    (key, script["scriptId"], one["ranges"][0]["startOffset"], one["functionName"])
                    for script in taken["result"]
                    for one in script["functions"]
                    if script["url"] and one["ranges"][0]["count"]
                }
        return found

    def _say(self, text: str, **facts: object) -> None:
        self._shared.journal.add(event_pb2.EVENT_KIND_CODE_RAN, text, **facts)

    async def report(self) -> None:
        last = self._newest_request()
        try:
            async with asyncio.timeout(
                self._deadline.spare(_READING_SECONDS + _LONGEST_TICK_SECONDS)
            ):
                self._tell_of(await self._places(await self._without_tickers(await self._ran())))
        except (BrokerError, CdpError, TimeoutError):
            self._say(
                "what ran could not be read: the page is busy, has a dialog open, or has gone"
            )
        self._tell_of_requests(last)

    async def _without_tickers(self, ran: set[_Function]) -> set[_Function]:
        """Whatever runs again while nothing is done would have run anyway."""
        seconds = await self._tab.main.page.slowest_tick() / 1000
        if seconds > _LONGEST_TICK_SECONDS:
            self._say(f"a timer of {seconds:g} s fired meanwhile, and what it ran is included")
            seconds = 0
        await asyncio.sleep(seconds + _AFTER_A_TICK_SECONDS)
        return ran - await self._ran()

    async def _places(self, ran: set[_Function]) -> list[Place]:
        by_script = defaultdict(list)
        for session, script_id, offset, name in sorted(ran):
            by_script[session, script_id].append((offset, name))
        places: list[Place] = []
        for key, functions in by_script.items():
            script = (self._tab.scripts or {}).get(key)
            if script and "node_modules/" not in script["url"]:
                channel = self._channels[key[0]]
                places += await self._in_script(channel, script, functions[:_MOST_FUNCTIONS])
        return [place for place in places if not place.is_library]

    async def _in_script(
        self, channel: Channel, script: Json, functions: list[tuple[int, str]]
    ) -> list[Place]:
        held = await channel.call("Debugger.getScriptSource", scriptId=script["scriptId"])
        # Offsets count UTF-16 units.
        source = re.sub("[\U00010000-\U0010ffff]", "__", held["scriptSource"])
        starts = [0, *(found.end() for found in re.finditer("\n", source))]
        context, link = self._tab.context_of(channel), script.get("sourceMapURL", "")

        async def place_at(offset: int, name: str) -> Place:
            line = bisect.bisect_right(starts, offset) - 1
            column = offset - starts[line]
            if not script.get("hasSourceURL"):
                line, column = (
                    line + script["startLine"],
                    column + script["startColumn"] * (not line),
                )
            return await self._shared.sources.place_of(
                context, Position(name, script["url"], line, column), link
            )

        places = []
        for offset, name in functions:
            place, own_name = await place_at(offset, name), name
            # A minified name is mapped where it is written, beside the function's start.
            written = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
            near = written.finditer(
                source, max(0, offset - len(name) - 12), offset + _NAME_DISTANCE
            )
            if name and place.is_mapped and (found := next(near, None)):
                own_name = (await place_at(found.start(), name)).function
            own_name = own_name or ("(anonymous)" if offset else "(top level)")
            places.append(Place(own_name, place.file, place.line, place.is_library))
        return places

    def _tell_of(self, places: list[Place]) -> None:
        by_file: dict[str, list[Place]] = defaultdict(list)
        for place in sorted(set(places), key=lambda one: (one.file, one.line, one.function)):
            by_file[place.file].append(place)
        is_same_page = (
            self._tab.documents == self._documents and self._shared.current_tab == self._tab.number
        )
        if not is_same_page:
            self._say("the tab came to another page, so some of what ran may be missing")
        elif not places:
            self._say("no handler ran: none of the page's own functions did")
        for file, own in [*by_file.items()][:_MOST_FILES]:
            listed = ", ".join(f"{one.function} {one}" for one in own[:6])
            more = f", and {len(own) - 6} more" * (len(own) > 6)
            lines = " ".join(str(one.line) for one in own)
            self._say(
                f"ran: {inline(self._shared.secrets.mask(listed), 400)}{more}",
                file=file,
                lines=lines,
            )
        if rest := [*by_file][_MOST_FILES:]:
            self._say(f"ran in {count(len(rest), 'more file')}: {inline(', '.join(rest), 300)}")

    def _tell_of_requests(self, last: int) -> None:
        """One that came again while nothing was done is a poll."""
        since = [one for one in self._shared.network.all() if one.id > self._last_request]
        polls = {failure_key(one) for one in since if one.id > last}
        made = [
            one
            for one in since
            if failure_key(one) not in polls and not one.url.startswith("data:")
        ]
        made.sort(key=lambda one: one.type not in ("document", "fetch", "xhr", "websocket"))
        journal, kind = self._shared.journal, event_pb2.EVENT_KIND_REQUESTED
        for one in made[:_MOST_REQUESTS]:
            url = self._shared.secrets.mask_traffic(one.url)[:2000]
            what = f"{inline(one.method, 20)} {inline(brief_url(url, self._tab.url), 120)}"
            text = f"request {one.id}: {what}, {one.status or one.failure or 'pending'}"
            journal.add(kind, text, id=one.id, method=one.method, url=url)
        if rest := made[_MOST_REQUESTS:]:
            journal.add(kind, f"{count(len(rest), 'more request')}: session inspect network")
