"""The calls that export and import cookies, local storage and IndexedDB."""

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from browserd.v1 import event_pb2
from browserd.v1.event_pb2 import Event
from browserd.v1.state_pb2 import LoadStateRequest, LoadStateResponse, SaveStateRequest

from ... import untrusted_files
from ...cdp.connection import Json
from ...chromium import launch
from ...errors import BadRequest
from ...page.reporting.grammar import count, inline, quoted
from ...page.storage.web_storage import origin_of
from ...page.tabs import seeding
from ..call_queue.call_scope import browser_call, take_events
from ..call_queue.session import Session
from ..persistence import storage_state
from ..settings import policies
from . import tracing

_MAX_HOSTS = 100
_MAX_UNREAD = 10


@dataclass(frozen=True)
class _Site:
    """A host that `--host` names, which also stands for the hosts under it."""

    host: str
    # An empty port matches any port.
    port: str

    @classmethod
    def parse(cls, given: str) -> "_Site":
        form = r"(?:https?://)?(?:\*?\.)?([\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?/?"
        if not (found := re.fullmatch(form, given.strip().lower(), re.A)):
            problem = f"{quoted(given, 80)} is not a host such as example.com or localhost:8000"
            raise BadRequest(problem=problem)
        return cls(found[1], found[2] or "")

    def has_cookie(self, cookie: Json) -> bool:
        """Returns whether the cookie is sent to the site, or to a host under it."""
        domain, own = f".{cookie['domain'].lstrip('.')}", f".{self.host}"
        return domain.endswith(own) or (cookie["domain"].startswith(".") and own.endswith(domain))

    def has_origin(self, origin: str) -> bool:
        """Returns whether the origin is the site's, or that of a host under it."""
        site = _Site.parse(origin)
        return f".{site.host}".endswith(f".{self.host}") and self.port in ("", site.port)

    def likely_origins(self) -> list[str]:
        """Returns the origins under which the site probably stores its data."""
        hosts = [self.host]
        # A name with a dot, unlike `localhost` or an IP address, may have a `www.` form.
        if re.fullmatch(r"[\w-]+\.\D+", self.host):
            hosts.append(f"www.{self.host}")
        port = f":{self.port}" if self.port else ""
        return [f"{scheme}://{host}{port}" for host in hosts for scheme in ("https", "http")]


def _origins_with_databases(data: Path) -> list[str]:
    """Returns the origins that have IndexedDB. No call lists them, but each has a folder."""
    names = untrusted_files.names_in(data, Path("Default/IndexedDB"))
    found = (re.match(r"(https?)_(.+)_(\d+)(?:\.indexeddb|$)", name) for name in names)
    return [f"{parts[1]}://{parts[2]}:{parts[3]}".removesuffix(":0") for parts in found if parts]


def _not_saved(read: dict[str, seeding.SiteData | None], passkeys: list[Json]) -> Iterator[str]:
    """Names what the sites have that a saved state leaves out."""
    for origin, data in read.items():
        if not data or data.lost:
            part = f"values of the type {', '.join(data.lost)} in " if data else ""
            yield f"{inline(part)}the IndexedDB of {inline(origin)}"
        if data and data.has_files:
            yield f"the files in the private file system (OPFS) of {inline(origin)}"
    if passkeys:
        parties = inline(", ".join(sorted({passkey["rpId"] for passkey in passkeys})))
        yield f"{count(len(passkeys), 'passkey')} for {parties}; a --profile keeps passkeys"


async def save_state(session: Session, request: SaveStateRequest) -> tuple[bytes, list[Event]]:
    """Returns the session's logins in Playwright's storage-state format, and any events."""
    policies.require_exportable_logins(session.process.tenant, "`state save`")
    if len(request.hosts) > _MAX_HOSTS:
        raise BadRequest(problem=f"--host takes up to {_MAX_HOSTS} sites")
    sites = [*map(_Site.parse, request.hosts)]

    def is_wanted(origin: str) -> bool:
        with contextlib.suppress(BadRequest):
            return bool(origin) and (not sites or any(site.has_origin(origin) for site in sites))
        return False

    async with browser_call(
        session, request.timeout_ms, "reading the state", "Nothing was saved."
    ) as running:
        await running.checkpointer.read_storage(everything=True)
        cookies = await running.checkpointer.cookies()
        candidates = [
            *_origins_with_databases(session.process.paths.logins / launch.DATA),
            *(origin_of(tab["url"]) for tab in (await running.browser.titles()).values()),
            *(origin for site in sites for origin in site.likely_origins()),
        ]
        read = await seeding.read_sites(running.browser, filter(is_wanted, candidates))
    cookies = [
        cookie for cookie in cookies if not sites or any(site.has_cookie(cookie) for site in sites)
    ]
    found = {origin: data for origin, data in read.items() if data}
    items = {
        origin: stored
        for origin, stored in session.process.storage.local.items()
        if is_wanted(origin)
    }
    items |= {origin: data.items for origin, data in found.items()}
    # A passkey serves its relying party and the hosts under that, as a domain's cookie does.
    passkeys = [
        passkey
        for passkey in session.process.passkeys.all()
        if not sites or any(site.has_cookie({"domain": f".{passkey['rpId']}"}) for site in sites)
    ]
    for what in _not_saved(read, passkeys):
        session.process.journal.add(event_pb2.EVENT_KIND_INCOMPLETE, f"not saved: {what}")
    if session.process.is_attached and not sites:
        text = "of an attached browser's storage, only that of its open tabs was saved"
        session.process.journal.add(
            event_pb2.EVENT_KIND_INCOMPLETE, f"{text}; name other sites with --host"
        )
    databases = {origin: data.databases for origin, data in found.items()}
    return storage_state.write(cookies, items, databases), take_events(session)


async def load_state(session: Session, request: LoadStateRequest) -> LoadStateResponse:
    """Adds a saved state's cookies and storage to the browser, and reports what was left out."""
    session.process.screen.require_agent()
    cookies, origins, databases, unread = storage_state.read(request.json)
    # A session cookie has an `expires` of -1, and is kept.
    fresh = [cookie for cookie in cookies if not 0 <= cookie["expires"] < time.time()]
    async with browser_call(
        session, request.timeout_ms, "loading the state", "Part of it may be in."
    ) as running:
        bad_cookies = await seeding.set_cookies(running.browser.connection.root, fresh)
        bad_origins = await seeding.set_local_storage(running.browser, origins, replace=False)
        for origin in origins.keys() - bad_origins:
            # This updates the broker's own copy. `0, True` selects local storage, which has no tab.
            session.process.storage.replace(
                0, True, origin, session.process.storage.local.get(origin, {}) | origins[origin]
            )
        bad_databases = await seeding.set_databases(running.browser, databases)
        await tracing.record_given_logins(session, fresh, origins)
    left_out = []
    if len(fresh) < len(cookies):
        left_out.append(count(len(cookies) - len(fresh), "expired cookie"))
    if bad_cookies:
        left_out.append(f"{count(bad_cookies, 'cookie')} that the browser refused")
    if bad_origins:
        left_out.append(f"the storage of {inline(', '.join(bad_origins))}")
    if bad_databases:
        left_out.append(f"the IndexedDB of {inline(', '.join(bad_databases))}")
    left_out += unread[:_MAX_UNREAD]
    if len(unread) > _MAX_UNREAD:
        left_out.append(count(len(unread) - _MAX_UNREAD, "more field"))
    if left_out:
        session.process.journal.add(event_pb2.EVENT_KIND_HINT, f"not loaded: {'; '.join(left_out)}")
    return LoadStateResponse(
        cookies=len(fresh) - bad_cookies,
        origins=len((origins.keys() - bad_origins) | (databases.keys() - bad_databases)),
        events=take_events(session),
    )
