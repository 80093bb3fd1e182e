"""The calls that export and import cookies, local storage and IndexedDB."""

import contextlib
import re
import time
from dataclasses import dataclass
from pathlib import Path

from browserd.v1 import event_pb2
from browserd.v1.event_pb2 import Event
from browserd.v1.state_pb2 import LoadStateRequest, LoadStateResponse, SaveStateRequest

from ..cdp.connection import Json
from ..chromium import launch
from ..errors import BadRequest
from ..page.reporting.grammar import count, inline, quoted
from ..page.storage.web_storage import origin_of
from ..page.tabs import seeding
from . import storage_state, tracing
from .call_scope import events_of, simple_call
from .session import Session

_MOST_HOSTS = 100


@dataclass(frozen=True)
class _Site:
    host: str
    # Empty for any.
    port: str

    @classmethod
    def parse(cls, given: str) -> "_Site":
        form = r"(?:https?://)?(?:\*?\.)?([\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?/?"
        if not (found := re.fullmatch(form, given.strip().lower(), re.A)):
            problem = f"{quoted(given, 80)} is not a host such as example.com or localhost:8000"
            raise BadRequest(problem=problem)
        return cls(found[1], found[2] or "")

    def has_cookie(self, cookie: Json) -> bool:
        """One that is sent to the site, or to a host under it."""
        domain, own = f".{cookie['domain'].lstrip('.')}", f".{self.host}"
        return domain.endswith(own) or (cookie["domain"].startswith(".") and own.endswith(domain))

    def has_origin(self, origin: str) -> bool:
        site = _Site.parse(origin)
        return f".{site.host}".endswith(f".{self.host}") and self.port in ("", site.port)

    def likely_origins(self) -> list[str]:
        hosts = [self.host, *[f"www.{self.host}"] * bool(re.fullmatch(r"[\w-]+\.\D+", self.host))]
        port = f":{self.port}" * bool(self.port)
        return [f"{scheme}://{host}{port}" for host in hosts for scheme in ("https", "http")]


def _origins_with_databases(data: Path) -> list[str]:
    """No call lists them, but Chromium names a folder after each."""
    names = (path.name for path in data.glob("Default/IndexedDB/*"))
    found = (re.match(r"(https?)_(.+)_(\d+)(?:\.indexeddb|$)", name) for name in names)
    return [f"{one[1]}://{one[2]}:{one[3]}".removesuffix(":0") for one in found if one]


async def save_state(session: Session, request: SaveStateRequest) -> tuple[bytes, list[Event]]:
    if len(request.hosts) > _MOST_HOSTS:
        raise BadRequest(problem=f"--host takes up to {_MOST_HOSTS} sites")
    shared, sites = session.shared, [*map(_Site.parse, request.hosts)]

    def is_wanted(origin: str) -> bool:
        with contextlib.suppress(BadRequest):
            return bool(origin) and (not sites or any(site.has_origin(origin) for site in sites))
        return False

    async with simple_call(
        session, request.timeout_ms, "reading the state", "Nothing was saved."
    ) as running:
        await running.checkpointer.read_storage(everything=True)
        cookies = await running.checkpointer.cookies()
        candidates = [
            *_origins_with_databases(session.process.places.logins / launch.DATA),
            *(origin_of(tab["url"]) for tab in (await running.browser.titles()).values()),
            *(origin for site in sites for origin in site.likely_origins()),
        ]
        read = await seeding.read_sites(running.browser, filter(is_wanted, candidates))
    cookies = [one for one in cookies if not sites or any(site.has_cookie(one) for site in sites)]
    found = {origin: data for origin, data in read.items() if data}
    items = {origin: held for origin, held in shared.storage.local.items() if is_wanted(origin)}
    items |= {origin: data.items for origin, data in found.items()}
    for origin, data in read.items():
        if not data or data.lost:
            part = f"values of the type {', '.join(data.lost)} in " if data else ""
            text = f"not saved: {inline(part)}the IndexedDB of {inline(origin)}"
            shared.journal.add(event_pb2.EVENT_KIND_INCOMPLETE, text)
    if shared.is_attached and not sites:
        text = "of an attached browser's storage, only that of its open tabs was saved"
        shared.journal.add(event_pb2.EVENT_KIND_INCOMPLETE, f"{text}; name other sites with --host")
    databases = {origin: data.databases for origin, data in found.items()}
    return storage_state.write(cookies, items, databases), events_of(session)


async def load_state(session: Session, request: LoadStateRequest) -> LoadStateResponse:
    session.shared.screen.require_agent()
    cookies, origins, databases = storage_state.read(request.json)
    fresh = [cookie for cookie in cookies if not 0 <= cookie["expires"] < time.time()]
    shared = session.shared
    async with simple_call(
        session, request.timeout_ms, "loading the state", "Part of it may be in."
    ) as running:
        bad_cookies = await seeding.set_cookies(running.browser.connection.root, fresh)
        bad_origins = await seeding.set_local_storage(running.browser, origins, replace=False)
        for origin in origins.keys() - bad_origins:
            shared.storage.replace(
                0, True, origin, shared.storage.local.get(origin, {}) | origins[origin]
            )
        bad_databases = await seeding.set_databases(running.browser, databases)
        await tracing.note_logins(session, fresh, origins)
    left_out = [
        f"{count(len(cookies) - len(fresh), 'expired cookie')}" * (len(fresh) < len(cookies)),
        f"{count(bad_cookies, 'cookie')} that the browser refused" * bool(bad_cookies),
        f"the storage of {inline(', '.join(bad_origins))}" * bool(bad_origins),
        f"the IndexedDB of {inline(', '.join(bad_databases))}" * bool(bad_databases),
    ]
    if any(left_out):
        shared.journal.add(
            event_pb2.EVENT_KIND_HINT, f"not loaded: {'; '.join(filter(None, left_out))}"
        )
    return LoadStateResponse(
        cookies=len(fresh) - bad_cookies,
        origins=len((origins.keys() - bad_origins) | (databases.keys() - bad_databases)),
        events=events_of(session),
    )
