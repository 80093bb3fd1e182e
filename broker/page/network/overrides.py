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

# These are the presets of Chrome's developer tools: the latency in ms, and bytes a second down and
# up.
NETWORKS = {
    "slow-3g": (2000, 50_000, 50_000),
    "slow-4g": (562.5, 180_000, 84_375),
    "4g": (165, 1_012_500, 168_750),
}
_NO_URL = "none:"
_APPLY_SECONDS = 2
_Command = tuple[str, Json]


class Overrides:
    """A session's emulation and routes, and the targets that they have been put on.

    A route is a rule that blocks or mocks the requests whose URLs match its pattern.
    """

    def __init__(
        self, viewport: tuple[int, int] | None, network: Network, journal: Journal
    ) -> None:
        self._viewport = viewport
        self._network = network
        # A browser with a window has the desktop's clipboard, and a person to answer its prompts.
        self.is_headless = True
        # Permissions apply to a whole browser, so this is False for an attached one.
        self.may_permit = True
        self.emulation = Emulation()
        self.routes: list[Route] = []
        self._has_intercepted = False
        self.local_files = local_files.LocalFiles(journal)
        # These are the attached targets, each with whether it is a worker, and those that are tabs.
        self._targets: dict[str, tuple[Channel, bool]] = {}
        self._tabs: set[str] = set()
        # These are the ids of the requests for which the HTTP login has already been tried.
        self._challenged: deque[str] = deque(maxlen=100)

    def adopt(self, channel: Channel, is_worker: bool = False) -> None:
        """Applies the overrides to a new target.

        Call it before the target runs, so that its first request and script are covered.
        """
        self._targets[channel.session_id] = channel, is_worker
        if self.routes or self.emulation.ListFields() or self.local_files.in_use:
            for method, params in self._commands(is_worker):
                channel.post(method, **params)

    def adopt_screen(self, channel: Channel) -> None:
        """Applies the screen's emulation to a new tab.

        Call it only once the renderer has answered: sent earlier, these commands can crash it as it
        navigates.
        """
        self._tabs.add(channel.session_id)
        for method, params in self._screen_commands():
            channel.post(method, **params)

    def use_local_files(self) -> None:
        """Starts to intercept the requests for local files, unless that is already so."""
        if not self.local_files.in_use:
            self.local_files.in_use = True
            self._update_interception()

    def _update_interception(self) -> None:
        method, params = self._interception_command()
        for channel, _ in self._targets.values():
            channel.post(method, **params)

    def before_opening(self, frame_id: str, url: str) -> None:
        """Prepares for a navigation by the broker, which alone may lead to a local page."""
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
        """Sends the overrides to every target, and returns the future replies.

        Use `afresh` after another CDP client has disconnected. That undoes settings which Chromium
        still believes are in force, so it would ignore a plain repeat of them.
        """
        calls = self.permit(root)
        for session_id, (channel, is_worker) in self._targets.items():
            if afresh:
                target_setup.record_network(channel)
            commands = self._commands(is_worker)
            if session_id in self._tabs:
                if afresh:
                    commands.append(("Emulation.clearDeviceMetricsOverride", {}))
                commands += self._screen_commands()
            calls += [channel.call(method, **params) for method, params in commands]
        return calls

    async def take_effect(self, root: Channel) -> bool:
        """Applies the overrides, and returns False if a page is too busy to have taken them yet."""
        _, pending = await asyncio.wait(self.apply(root), timeout=_APPLY_SECONDS)
        return not pending

    def permit(self, root: Channel) -> list[asyncio.Future[Json]]:
        """Sends the session's permissions to the browser, and returns the future replies."""
        commands = permissions.commands(self.emulation, self.is_headless) if self.may_permit else []
        for site in self.local_files.sites:
            commands += permissions.for_local_page(local_files.origin_of_site(site))
        return [root.call(method, **params) for method, params in commands]

    def _screen_commands(self) -> list[_Command]:
        """Returns the commands that emulate a tab's focus, viewport and touch."""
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
        """Returns the commands for a target's network and emulation, apart from its screen."""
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
            self._interception_command(),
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

    def _interception_command(self) -> _Command:
        """Returns the command that pauses requests for routes, logins, headers and local files."""
        origin = self.emulation.http_auth.origin
        wanted = [globs.whole(route.pattern) for route in self.routes]
        if origin:
            wanted.append(f"{origin}/*")
        for own in {header.origin for header in self.emulation.origin_headers}:
            # A URL may have a login before its host. A header with no origin yet awaits any page.
            wanted += [f"{own}/*", f"{own}/*".replace("://", "://*@")] if own else ["*"]
        if self.local_files.in_use:
            wanted.append(local_files.PATTERN)
        patterns = [{"urlPattern": re.sub(r"[?\\]", r"\\\g<0>", glob)} for glob in wanted]
        self._has_intercepted |= bool(patterns)
        if not self._has_intercepted:
            return "Fetch.disable", {}
        # Chromium answers Fetch.disable before the page has stopped using the interceptor, and a
        # request that is made in between fails. So interception stays on, and matches nothing.
        patterns = patterns or [{"urlPattern": _NO_URL}]
        return "Fetch.enable", {"patterns": patterns, "handleAuthRequests": bool(origin)}

    def bind_headers(self, url: str) -> None:
        """Restricts the extra headers that have no origin yet to the origin of `url`."""
        unbound = [header for header in self.emulation.origin_headers if not header.origin]
        if unbound and (origin := origin_of(url)):
            for header in unbound:
                header.origin = origin
            latest = {
                (header.origin, header.name.lower()): header
                for header in self.emulation.origin_headers
            }
            kept = Emulation(origin_headers=latest.values())
            self.emulation.ClearField("origin_headers")
            self.emulation.MergeFrom(kept)
            self._update_interception()

    def answer(self, channel: Channel, paused: Json, is_main_frame: bool = False) -> None:
        """Continues, blocks or mocks a paused request, or passes it on to the local files."""
        request, request_id = paused["request"], {"requestId": paused["requestId"]}
        matching = (
            route
            for route in reversed(self.routes)
            if globs.matches_glob(route.pattern, request["url"])
        )
        if not (route := next(matching, None)) and local_files.site_of(request["url"]):
            self.local_files.ask(channel, paused, is_main_frame)
        elif not route:
            channel.post("Fetch.continueRequest", **request_id, **self._headers_for(request))
        elif not route.HasField("mock"):
            channel.post("Fetch.failRequest", errorReason="BlockedByClient", **request_id)
        else:
            if "networkId" in paused:
                self._network.chain(paused["networkId"]).mocked = True
            channel.post(
                "Fetch.fulfillRequest", **request_id, **_mock_response(route.mock, request)
            )

    def _headers_for(self, request: Json) -> Json:
        """Returns the parameter that adds the headers which are set for the request's origin.

        They hold for this hop alone, so a redirect does not take them to another origin.
        """
        origin = origin_of(request["url"])
        given = self.emulation.origin_headers if origin else ()
        own = {header.name: header.value for header in given if header.origin == origin}
        replaced = {name.lower() for name in own}
        kept = {k: v for k, v in request["headers"].items() if k.lower() not in replaced}
        headers = [{"name": name, "value": value} for name, value in (kept | own).items()]
        return {"headers": headers} if own else {}

    def authenticate(self, channel: Channel, event: Json) -> None:
        """Answers an HTTP login challenge from the login's own origin, and cancels any other.

        A second challenge means that the password is wrong.
        """
        login, challenge = self.emulation.http_auth, event["authChallenge"]
        ours = challenge.get("source") != "Proxy" and origin_of(challenge["origin"]) == login.origin
        answer = {"response": "CancelAuth"}
        if ours and event["requestId"] not in self._challenged:
            self._challenged.append(event["requestId"])
            answer = {
                "response": "ProvideCredentials",
                "username": login.username,
                "password": login.password,
            }
        channel.post(
            "Fetch.continueWithAuth", requestId=event["requestId"], authChallengeResponse=answer
        )


def _mock_response(mock: Mock, request: Json) -> Json:
    """Returns the parameters that fulfil a request with a mock, and let it pass CORS."""
    sent = {name.lower(): value for name, value in request["headers"].items()}
    headers = {}
    if origin := sent.get("origin"):
        headers = {
            "access-control-allow-origin": origin,
            "access-control-allow-credentials": "true",
        }
    # A CORS preflight is approved, and the mock is kept for the real request.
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
