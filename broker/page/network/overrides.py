"""Puts a session's emulation and routes on each of its tabs, frames and workers."""

import asyncio
import base64
import re
from collections import deque

from browserd.v1.control_pb2 import Emulation, Mock, Route

from ...cdp.connection import Channel, Json
from .. import target_setup
from ..reporting.journal import Journal
from ..storage.web_storage import origin_of
from . import client_hints, globs, local_files, permissions
from .request_log import Network

# As Chrome's developer tools have them: milliseconds, and bytes a second down and up.
NETWORKS = {
    "slow-3g": (2000, 50_000, 50_000),
    "slow-4g": (562.5, 180_000, 84_375),
    "4g": (165, 1_012_500, 168_750),
}
_APPLY_SECONDS = 2
_Command = tuple[str, Json]


class Overrides:
    def __init__(
        self, viewport: tuple[int, int] | None, network: Network, journal: Journal
    ) -> None:
        self._viewport = viewport
        self._network = network
        # A browser with a window has the desktop's clipboard, and a person to answer its prompts.
        self.is_headless = True
        # Permissions hold for a whole browser, and so are not set in somebody else's.
        self.may_permit = True
        self.emulation = Emulation()
        self.routes: list[Route] = []
        self.local_files = local_files.LocalFiles(journal)
        # Every attached target, with whether it is a worker; and which of them are tabs.
        self._targets: dict[str, tuple[Channel, bool]] = {}
        self._tabs: set[str] = set()
        self._challenged: deque[str] = deque(maxlen=100)

    def adopt(self, channel: Channel, is_worker: bool = False) -> None:
        """Before the target runs, so that its first request and script are covered."""
        self._targets[channel.session_id] = channel, is_worker
        if self.routes or self.emulation.ListFields() or self.local_files.in_use:
            for method, params in self._commands(is_worker):
                channel.post(method, **params)

    def adopt_screen(self, channel: Channel) -> None:
        """Only once the renderer has answered: sent earlier, these can crash it as it navigates."""
        self._tabs.add(channel.session_id)
        for method, params in self._screen():
            channel.post(method, **params)

    def use_local_files(self) -> None:
        if not self.local_files.in_use:
            self.local_files.in_use = True
            self._intercept()

    def _intercept(self) -> None:
        method, params = self._interception()
        for channel, _ in self._targets.values():
            channel.post(method, **params)

    def before_opening(self, frame_id: str, url: str) -> None:
        """For a navigation that the broker makes, which alone may lead to a local page."""
        if local_files.site_of(url):
            self.use_local_files()
            self.local_files.note_frame(frame_id, url)

    def forget(self, session_id: str) -> None:
        self._targets.pop(session_id, None)
        self._tabs.discard(session_id)

    def forget_all(self) -> None:
        self._targets.clear()
        self._tabs.clear()

    def apply(self, root: Channel, afresh: bool = False) -> list[asyncio.Future[Json]]:
        """`afresh` is for after another client, since Chromium skips what it takes to be set."""
        calls = self.permit(root)
        for session_id, (channel, is_worker) in self._targets.items():
            if afresh:
                target_setup.record_network(channel)
            commands = self._commands(is_worker)
            if session_id in self._tabs:
                commands += [("Emulation.clearDeviceMetricsOverride", {})] * afresh + self._screen()
            calls += [channel.call(method, **params) for method, params in commands]
        return calls

    async def take_effect(self, root: Channel) -> bool:
        """False if some page is too busy to have taken them yet."""
        _, pending = await asyncio.wait(self.apply(root), timeout=_APPLY_SECONDS)
        return not pending

    def permit(self, root: Channel) -> list[asyncio.Future[Json]]:
        commands = permissions.commands(self.emulation, self.is_headless) if self.may_permit else []
        for site in self.local_files.sites:
            commands += permissions.for_local_page(local_files.origin_of_site(site))
        return [root.call(method, **params) for method, params in commands]

    def _screen(self) -> list[_Command]:
        wanted = self.emulation
        size = wanted.viewport.width, wanted.viewport.height
        metrics: _Command = "Emulation.clearDeviceMetricsOverride", {}
        if viewport := size if all(size) else self._viewport:
            width, height = viewport
            screen = {
                "width": width,
                "height": height,
                "screenWidth": width,
                "screenHeight": height,
            }
            kind = {"deviceScaleFactor": wanted.scale or 1, "mobile": wanted.mobile}
            metrics = "Emulation.setDeviceMetricsOverride", screen | kind
        touch = {"enabled": wanted.mobile, "maxTouchPoints": 5}
        return [
            ("Emulation.setFocusEmulationEnabled", {"enabled": True}),
            metrics,
            ("Emulation.setTouchEmulationEnabled", touch),
        ]

    def _commands(self, is_worker: bool) -> list[_Command]:
        wanted = self.emulation
        agent: Json = {"userAgent": wanted.user_agent, **client_hints.matching(wanted.user_agent)}
        agent |= {"acceptLanguage": wanted.locale} if wanted.locale else {}
        speeds = ("latency", "downloadThroughput", "uploadThroughput")
        throttling = dict(zip(speeds, NETWORKS.get(wanted.network, (0, -1, -1)), strict=True))
        commands: list[_Command] = [
            ("Network.setUserAgentOverride", agent),
            (
                "Network.setExtraHTTPHeaders",
                {"headers": {**wanted.headers, **wanted.secret_headers}},
            ),
            ("Network.emulateNetworkConditions", {"offline": wanted.offline, **throttling}),
            # What comes from the memory cache is never offered to a route.
            ("Network.setCacheDisabled", {"cacheDisabled": bool(self.routes)}),
            self._interception(),
        ]
        if is_worker:
            return commands
        place = wanted.place
        where = {"latitude": place.latitude, "longitude": place.longitude, "accuracy": 10}
        scheme = {"name": "prefers-color-scheme", "value": wanted.color_scheme}
        return [
            *commands,
            ("Emulation.setCPUThrottlingRate", {"rate": wanted.cpu_slowdown or 1}),
            ("Emulation.setLocaleOverride", {"locale": wanted.locale}),
            ("Emulation.setTimezoneOverride", {"timezoneId": wanted.timezone}),
            ("Emulation.setEmulatedMedia", {"features": [scheme]}),
            ("Emulation.setGeolocationOverride", where)
            if wanted.HasField("place")
            else ("Emulation.clearGeolocationOverride", {}),
        ]

    def _interception(self) -> _Command:
        origin = self.emulation.http_auth.origin
        wanted = [globs.whole(route.pattern) for route in self.routes] + [f"{origin}/*"] * bool(
            origin
        )
        for own in {header.origin for header in self.emulation.origin_headers}:
            # A URL may have a login before its host. A header with no origin yet awaits any page.
            wanted += [f"{own}/*", f"{own}/*".replace("://", "://*@")] if own else ["*"]
        wanted += [local_files.PATTERN] * self.local_files.in_use
        patterns = [{"urlPattern": re.sub(r"[?\\]", r"\\\g<0>", glob)} for glob in wanted]
        if not patterns:
            return "Fetch.disable", {}
        return "Fetch.enable", {"patterns": patterns, "handleAuthRequests": bool(origin)}

    def bind_headers(self, url: str) -> None:
        """Gives the headers that have no origin yet that of this page, which is being opened."""
        unbound = [one for one in self.emulation.origin_headers if not one.origin]
        if unbound and (origin := origin_of(url)):
            for header in unbound:
                header.origin = origin
            latest = {(one.origin, one.name.lower()): one for one in self.emulation.origin_headers}
            kept = Emulation(origin_headers=latest.values())
            self.emulation.ClearField("origin_headers")
            self.emulation.MergeFrom(kept)
            self._intercept()

    def answer(self, channel: Channel, paused: Json, is_main_frame: bool = False) -> None:
        request, ticket = paused["request"], {"requestId": paused["requestId"]}
        matching = (
            one for one in reversed(self.routes) if globs.matches_glob(one.pattern, request["url"])
        )
        if not (route := next(matching, None)) and local_files.site_of(request["url"]):
            self.local_files.ask(channel, paused, is_main_frame)
        elif not route:
            channel.post("Fetch.continueRequest", **ticket, **self._headers_for(request))
        elif not route.HasField("mock"):
            channel.post("Fetch.failRequest", errorReason="BlockedByClient", **ticket)
        else:
            if "networkId" in paused:
                self._network.chain(paused["networkId"]).mocked = True
            channel.post("Fetch.fulfillRequest", **ticket, **_mocked(route.mock, request))

    def _headers_for(self, request: Json) -> Json:
        """They hold for this hop alone, so a redirect does not take them to another origin."""
        origin = origin_of(request["url"])
        given = self.emulation.origin_headers if origin else ()
        own = {one.name: one.value for one in given if one.origin == origin}
        replaced = {name.lower() for name in own}
        kept = {k: v for k, v in request["headers"].items() if k.lower() not in replaced}
        headers = [{"name": name, "value": value} for name, value in (kept | own).items()]
        return {"headers": headers} if own else {}

    def authenticate(self, channel: Channel, asked: Json) -> None:
        """A second challenge means that the password is wrong."""
        login, challenge = self.emulation.http_auth, asked["authChallenge"]
        ours = challenge.get("source") != "Proxy" and origin_of(challenge["origin"]) == login.origin
        answer = {"response": "CancelAuth"}
        if ours and asked["requestId"] not in self._challenged:
            self._challenged.append(asked["requestId"])
            answer = {
                "response": "ProvideCredentials",
                "username": login.username,
                "password": login.password,
            }
        channel.post(
            "Fetch.continueWithAuth", requestId=asked["requestId"], authChallengeResponse=answer
        )


def _mocked(mock: Mock, request: Json) -> Json:
    sent = {name.lower(): value for name, value in request["headers"].items()}
    headers = {}
    if origin := sent.get("origin"):
        headers = {
            "access-control-allow-origin": origin,
            "access-control-allow-credentials": "true",
        }
    if method := sent.get("access-control-request-method"):
        mock = Mock(status=204)
        headers["access-control-allow-methods"] = method
        headers["access-control-allow-headers"] = sent.get("access-control-request-headers", "")
    headers |= {name.lower(): value for name, value in mock.headers.items()}
    return {
        "responseCode": mock.status or 200,
        # Chromium knows a phrase only for the usual statuses, and refuses the others without one.
        "responsePhrase": "Mocked",
        "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
        "body": base64.b64encode(mock.body).decode(),
    }
