"""The calls that change what pages are given: emulation, routes, cookies and the like."""

import time
from urllib.parse import urlsplit

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

from browserd.v1 import control_pb2 as api
from browserd.v1 import event_pb2
from browserd.v1.files_pb2 import SupplyFilesRequest, SupplyFilesResponse

from ..actions.recording import scrubbed
from ..cdp.connection import Json
from ..errors import BadRequest
from ..errors.attaching import NotWhileAttached
from ..errors.control import CookieRefused, NoSuchRoute
from ..inspection.listing import size_text
from ..inspection.site_data import cookie_line, cookie_of
from ..page.reporting.grammar import count, inline, quoted
from ..page.reporting.spellings import MASK
from ..page.tabs import clipboard, seeding
from . import emulating, policies, tracing
from .browser_process import Running
from .call_scope import events_of, simple_call
from .session import Session

_MOST_ROUTES = 100
_MOST_ROUTE_BYTES = 4 << 20
_SUPPLY_SECONDS = 40
_UNSURE = "It may have been changed."


def _traced(session: Session, settings: Message) -> Json:
    return scrubbed({"json": MessageToJson(settings, indent=None)}, session.shared.secrets)


async def _override(
    session: Session, running: Running, emulation: api.Emulation, routes: list[api.Route]
) -> None:
    overrides = session.shared.overrides
    if (emulation, routes) == (overrides.emulation, overrides.routes):
        return
    session.shared.screen.require_agent()
    verb = "route" if emulation == overrides.emulation else "emulate"
    await session.process.override(emulation, routes)
    if verb == "route":
        tracing.note(
            session,
            verb,
            "changed the routes",
            _traced(session, api.UpdateRoutesResponse(routes=routes)),
        )
    else:
        tracing.note(
            session,
            verb,
            "changed the emulation",
            _traced(session, emulating.without_secrets(emulation)),
        )
    if not await overrides.take_effect(running.browser.connection.root):
        text = "a page is busy, and will take the change once it is free"
        session.shared.journal.add(event_pb2.EVENT_KIND_PENDING, text)


async def emulate(session: Session, request: api.EmulateRequest) -> api.EmulateResponse:
    overrides = session.shared.overrides
    if request.changes.permissions and session.shared.is_attached:
        raise NotWhileAttached(what="a permission", reason="it would hold in every tab")
    async with simple_call(session, request.timeout_ms, "emulating", _UNSURE) as running:
        tab = await running.browser.current()
        await session.shared.until(lambda: tab.prepared or tab.obstacle())
        await tab.arrived()
        current = api.Emulation() if request.reset else overrides.emulation
        wanted = await emulating.changed(current, request.changes, tab)
        await _override(session, running, wanted, overrides.routes)
    shown = emulating.masked(wanted)
    return api.EmulateResponse(
        emulation=shown, events=events_of(session), text=emulating.describe(shown)
    )


def _changed(routes: list[api.Route], request: api.UpdateRoutesRequest) -> list[api.Route]:
    match request.WhichOneof("change"):
        case "add":
            new = request.add
            if not new.pattern.strip():
                raise BadRequest(problem="a route needs a pattern, such as '*/api/orders*'")
            if new.mock.status not in (0, *range(200, 600)):
                raise BadRequest(problem="a mock's status must be from 200 to 599")
            emulating.check_headers(dict(new.mock.headers))
            routes = [*(one for one in routes if one.pattern != new.pattern), new]
            if (
                len(routes) > _MOST_ROUTES
                or sum(one.ByteSize() for one in routes) > _MOST_ROUTE_BYTES
            ):
                raise BadRequest(
                    problem=f"a session can have {_MOST_ROUTES} routes, of 4 MiB in all"
                )
        case "remove":
            if all(one.pattern != request.remove for one in routes):
                raise NoSuchRoute(pattern=quoted(request.remove))
            routes = [one for one in routes if one.pattern != request.remove]
        case "clear" if request.clear:
            routes = []
    return routes


def _route_line(route: api.Route) -> str:
    if not route.HasField("mock"):
        return f"block {inline(route.pattern)}"
    size = size_text(len(route.mock.body))
    return f"mock {inline(route.pattern)}: {route.mock.status or 200}, {size}"


async def update_routes(
    session: Session, request: api.UpdateRoutesRequest
) -> api.UpdateRoutesResponse:
    overrides = session.shared.overrides
    if policies.can_run_script(request.add):
        policies.require_scripts(session.shared.policy, "a mock with a body or headers")
    async with simple_call(session, request.timeout_ms, "routing", _UNSURE) as running:
        routes = _changed(overrides.routes, request)
        await _override(session, running, overrides.emulation, routes)
    text = "\n".join(map(_route_line, routes)) or "(no routes)"
    reply = api.UpdateRoutesResponse(routes=routes, events=events_of(session), text=text)
    for route in reply.routes:
        if route.HasField("mock"):
            route.mock.ClearField("body")
    return reply


async def set_cookie(session: Session, request: api.SetCookieRequest) -> api.SetCookieResponse:
    session.shared.screen.require_agent()
    given = request.cookie
    if (same_site := given.same_site.capitalize()) not in ("", "Strict", "Lax", "None"):
        raise BadRequest(problem="SameSite must be Strict, Lax or None")
    if given.expires and not time.time() < given.expires < 1e12:
        raise BadRequest(problem="a cookie must expire in the future")
    if request.secret:
        session.shared.secrets.add(given.value)
    async with simple_call(session, request.timeout_ms, "setting the cookie", _UNSURE) as running:
        page = urlsplit((await running.browser.current()).url)
        if not (
            domain := given.domain.lower() or (page.scheme.startswith("http") and page.hostname)
        ):
            raise BadRequest(problem="the tab is on no site, so the cookie needs --domain")
        wanted: Json = {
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
        await seeding.set_cookies(running.browser.connection.root, [wanted | flags])
        held = [
            one for one in await running.checkpointer.cookies() if wanted.items() <= one.items()
        ]
    if not held:
        raise CookieRefused(name=quoted(given.name, 80))
    await tracing.note_logins(session, held, {})
    cookie = cookie_of(held[0], MASK)
    return api.SetCookieResponse(
        cookie=cookie, events=events_of(session), text=f"set {cookie_line(cookie)}"
    )


async def clear_cookies(
    session: Session, request: api.ClearCookiesRequest
) -> api.ClearCookiesResponse:
    session.shared.screen.require_agent()
    if session.shared.is_attached and not request.domain:
        reason = "that would log its user out of every site"
        raise NotWhileAttached(what="clearing cookies with no --domain", reason=reason)
    domain = f".{request.domain.lower().lstrip('.')}"

    def is_doomed(cookie: Json) -> bool:
        inside = not request.domain or f".{cookie['domain']}".endswith(domain)
        return inside and request.name in ("", cookie["name"])

    async with simple_call(session, request.timeout_ms, "clearing cookies", _UNSURE) as running:
        doomed = list(filter(is_doomed, await running.checkpointer.cookies()))
        expired = [cookie | {"expires": 1} for cookie in doomed]
        await seeding.set_cookies(running.browser.connection.root, expired)
        cleared = len(doomed) - sum(map(is_doomed, await running.checkpointer.cookies()))
    text = f"cleared {count(cleared, 'cookie')}"
    tracing.note(session, "cookies", text)
    return api.ClearCookiesResponse(cleared=cleared, events=events_of(session), text=text)


async def use_clipboard(session: Session, request: api.ClipboardRequest) -> api.ClipboardResponse:
    shared, text = session.shared, ""
    if len(request.text.encode()) > clipboard.MOST_BYTES:
        raise BadRequest(problem=f"the clipboard takes up to {clipboard.MOST_BYTES >> 20} MiB")
    if request.secret:
        shared.secrets.add(request.text)
    async with simple_call(session, request.timeout_ms, "the clipboard", _UNSURE) as running:
        if request.HasField("text"):
            shared.screen.require_agent()
            await clipboard.write(running.browser, request.text)
            args: Json = {"secret": True, "variable": request.variable}
            args = args if request.secret else scrubbed({"text": request.text}, shared.secrets)
            tracing.note(session, "clipboard", "set the clipboard", args)
        else:
            text = await clipboard.read(running.browser)
    return api.ClipboardResponse(text=text, events=events_of(session))


async def supply_files(session: Session, request: SupplyFilesRequest) -> SupplyFilesResponse:
    """It neither wakes the session nor keeps it awake."""
    shared, sites = session.shared, set(request.sites)
    policies.require_local_files(shared.policy)
    files = shared.overrides.local_files
    shared.overrides.use_local_files()
    for file in request.files:
        files.answer(file)
    async with session.until_ended():
        await shared.until(lambda: files.wanted(sites), _SUPPLY_SECONDS)
    return SupplyFilesResponse(wanted=files.wanted(sites))
