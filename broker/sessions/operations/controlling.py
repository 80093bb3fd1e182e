"""The calls that change what pages are given: emulation, routes, cookies and the like.

`browser_call` waits for the session's turn and wakes its browser. Its last two arguments word the
error for a timeout. `require_agent` raises while a person has control in the live view.
"""

import time
from urllib.parse import urlsplit

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

from browserd.v1 import control_pb2 as api
from browserd.v1 import event_pb2
from browserd.v1.files_pb2 import SupplyFilesRequest, SupplyFilesResponse

from ...actions.recording import masked_arguments
from ...cdp.connection import Json
from ...errors import BadRequest
from ...errors.attaching import NotWhileAttached
from ...errors.control import CookieRefused, NoSuchRoute
from ...inspection.listing import format_size
from ...inspection.site_data import cookie_line, cookie_of
from ...page.reporting.grammar import count, inline, quoted
from ...page.reporting.spellings import MASK
from ...page.tabs import clipboard, seeding
from ..call_queue.call_scope import browser_call, take_events
from ..call_queue.session import Session
from ..lifetime.browser_process import Running
from ..settings import emulating, policies
from . import tracing

_MAX_ROUTES = 100
_MAX_ROUTE_BYTES = 4 << 20
_SUPPLY_SECONDS = 40
_MAY_HAVE_CHANGED = "It may have been changed."


def _trace_args(session: Session, settings: Message) -> Json:
    """Returns the settings as the arguments of a step in the trace, without secrets."""
    return masked_arguments({"json": MessageToJson(settings, indent=None)}, session.process.secrets)


async def _apply_overrides(
    session: Session, running: Running, emulation: api.Emulation, routes: list[api.Route]
) -> None:
    """Saves, traces and puts into effect the emulation and the routes, if they have changed."""
    overrides = session.process.overrides
    if (emulation, routes) == (overrides.emulation, overrides.routes):
        return
    session.process.screen.require_agent()
    verb = "route" if emulation == overrides.emulation else "emulate"
    await session.process.override(emulation, routes)
    if verb == "route":
        tracing.note(
            session,
            verb,
            "changed the routes",
            _trace_args(session, api.UpdateRoutesResponse(routes=routes)),
        )
    else:
        tracing.note(
            session,
            verb,
            "changed the emulation",
            _trace_args(session, emulating.without_secrets(emulation)),
        )
    if not await overrides.take_effect(running.browser.connection.root):
        text = "a page is busy, and will take the change once it is free"
        session.process.journal.add(event_pb2.EVENT_KIND_PENDING, text)


async def emulate(session: Session, request: api.EmulateRequest) -> api.EmulateResponse:
    """Applies the request's changes to the session's emulation, and returns the result, masked."""
    overrides = session.process.overrides
    if request.changes.permissions and session.process.is_attached:
        raise NotWhileAttached(what="a permission", reason="it would hold in every tab")
    async with browser_call(session, request.timeout_ms, "emulating", _MAY_HAVE_CHANGED) as running:
        tab = await running.browser.current()
        # This waits until the tab is set up, or cannot answer, and then for any navigation.
        await session.process.changes.until(lambda: tab.prepared or tab.obstacle())
        await tab.arrived()
        current = api.Emulation() if request.reset else overrides.emulation
        updated = await emulating.changed(current, request.changes, tab)
        await _apply_overrides(session, running, updated, overrides.routes)
    shown = emulating.masked(updated)
    return api.EmulateResponse(
        emulation=shown, events=take_events(session), text=emulating.describe(shown)
    )


def _updated_routes(routes: list[api.Route], request: api.UpdateRoutesRequest) -> list[api.Route]:
    """Returns the routes with the request's change made. A new one replaces any of its pattern."""
    match request.WhichOneof("change"):
        case "add":
            new = request.add
            if not new.pattern.strip():
                raise BadRequest(problem="a route needs a pattern, such as '*/api/orders*'")
            if new.mock.status not in (0, *range(200, 600)):
                raise BadRequest(problem="a mock's status must be from 200 to 599")
            emulating.check_headers(dict(new.mock.headers))
            routes = [*(route for route in routes if route.pattern != new.pattern), new]
            if (
                len(routes) > _MAX_ROUTES
                or sum(route.ByteSize() for route in routes) > _MAX_ROUTE_BYTES
            ):
                raise BadRequest(
                    problem=f"a session can have {_MAX_ROUTES} routes, of 4 MiB in all"
                )
        case "remove":
            if all(route.pattern != request.remove for route in routes):
                raise NoSuchRoute(pattern=quoted(request.remove))
            routes = [route for route in routes if route.pattern != request.remove]
        case "clear" if request.clear:
            routes = []
    return routes


def _route_line(route: api.Route) -> str:
    if not route.HasField("mock"):
        return f"block {inline(route.pattern)}"
    size = format_size(len(route.mock.body))
    return f"mock {inline(route.pattern)}: {route.mock.status or 200}, {size}"


async def update_routes(
    session: Session, request: api.UpdateRoutesRequest
) -> api.UpdateRoutesResponse:
    """Adds, removes or clears the rules that block or mock requests, and returns those in force."""
    overrides = session.process.overrides
    if policies.can_run_script(request.add):
        policies.require_scripts(session.process.policy, "a mock with a body or headers")
    async with browser_call(session, request.timeout_ms, "routing", _MAY_HAVE_CHANGED) as running:
        routes = _updated_routes(overrides.routes, request)
        await _apply_overrides(session, running, overrides.emulation, routes)
    text = "\n".join(map(_route_line, routes)) or "(no routes)"
    reply = api.UpdateRoutesResponse(routes=routes, events=take_events(session), text=text)
    for route in reply.routes:
        if route.HasField("mock"):
            route.mock.ClearField("body")
    return reply


async def set_cookie(session: Session, request: api.SetCookieRequest) -> api.SetCookieResponse:
    """Sets a cookie, by default for the current tab's host, and checks that the browser kept it."""
    session.process.screen.require_agent()
    given = request.cookie
    if (same_site := given.same_site.capitalize()) not in ("", "Strict", "Lax", "None"):
        raise BadRequest(problem="SameSite must be Strict, Lax or None")
    # The upper bound catches a time that was given in milliseconds.
    if given.expires and not time.time() < given.expires < 1e12:
        raise BadRequest(problem="a cookie must expire in the future")
    if request.secret:
        session.process.secrets.add(given.value)
    async with browser_call(
        session, request.timeout_ms, "setting the cookie", _MAY_HAVE_CHANGED
    ) as running:
        page = urlsplit((await running.browser.current()).url)
        if not (
            domain := given.domain.lower() or (page.scheme.startswith("http") and page.hostname)
        ):
            raise BadRequest(problem="the tab is on no site, so the cookie needs --domain")
        identity: Json = {
            "name": given.name,
            "value": given.value,
            "domain": domain,
            "path": given.path or "/",
        }
        flags: Json = {
            "httpOnly": given.http_only,
            "secure": given.secure,
            "expires": given.expires or -1,
        }
        flags |= {"sameSite": same_site} if same_site else {}
        await seeding.set_cookies(running.browser.connection.root, [identity | flags])
        matching = [
            stored
            for stored in await running.checkpointer.cookies()
            if identity.items() <= stored.items()
        ]
    if not matching:
        raise CookieRefused(name=quoted(given.name, 80))
    await tracing.record_given_logins(session, matching, {})
    cookie = cookie_of(matching[0], MASK)
    return api.SetCookieResponse(
        cookie=cookie, events=take_events(session), text=f"set {cookie_line(cookie)}"
    )


async def clear_cookies(
    session: Session, request: api.ClearCookiesRequest
) -> api.ClearCookiesResponse:
    """Deletes all cookies, or only those with the request's name, or in or under its domain."""
    session.process.screen.require_agent()
    if session.process.is_attached and not request.domain:
        reason = "that would log its user out of every site"
        raise NotWhileAttached(what="clearing cookies with no --domain", reason=reason)
    domain = f".{request.domain.lower().lstrip('.')}"

    def should_clear(cookie: Json) -> bool:
        inside = not request.domain or f".{cookie['domain']}".endswith(domain)
        return inside and request.name in ("", cookie["name"])

    async with browser_call(
        session, request.timeout_ms, "clearing cookies", _MAY_HAVE_CHANGED
    ) as running:
        to_clear = list(filter(should_clear, await running.checkpointer.cookies()))
        # A cookie is deleted by setting it again with an expiry in the past.
        expired = [cookie | {"expires": 1} for cookie in to_clear]
        await seeding.set_cookies(running.browser.connection.root, expired)
        cleared = len(to_clear) - sum(map(should_clear, await running.checkpointer.cookies()))
    text = f"cleared {count(cleared, 'cookie')}"
    tracing.note(session, "cookies", text)
    return api.ClearCookiesResponse(cleared=cleared, events=take_events(session), text=text)


async def use_clipboard(session: Session, request: api.ClipboardRequest) -> api.ClipboardResponse:
    """Writes the request's text to the clipboard, or reads the clipboard if it has none."""
    text = ""
    if len(request.text.encode()) > clipboard.MAX_BYTES:
        raise BadRequest(problem=f"the clipboard takes up to {clipboard.MAX_BYTES >> 20} MiB")
    if request.secret:
        session.process.secrets.add(request.text)
    async with browser_call(
        session, request.timeout_ms, "the clipboard", _MAY_HAVE_CHANGED
    ) as running:
        if request.HasField("text"):
            session.process.screen.require_agent()
            await clipboard.write(running.browser, request.text)
            if request.secret:
                args: Json = {"secret": True, "variable": request.variable}
            else:
                args = masked_arguments({"text": request.text}, session.process.secrets)
            tracing.note(session, "clipboard", "set the clipboard", args)
        else:
            text = await clipboard.read(running.browser)
    return api.ClipboardResponse(text=text, events=take_events(session))


async def supply_files(session: Session, request: SupplyFilesRequest) -> SupplyFilesResponse:
    """Hands local files to the page, and long-polls for the next ones that it asks for.

    It neither wakes the session nor keeps it awake.
    """
    sites = set(request.sites)
    policies.require_local_files(session.process.policy)
    files = session.process.overrides.local_files
    session.process.overrides.use_local_files()
    for file in request.files:
        files.answer(file)
    async with session.until_ended():
        await session.process.changes.until(lambda: files.wanted(sites), _SUPPLY_SECONDS)
    return SupplyFilesResponse(wanted=files.wanted(sites))
