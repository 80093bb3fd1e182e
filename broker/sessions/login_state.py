"""The calls that export and import cookies and local storage."""

import time

from browserd.v1 import event_pb2
from browserd.v1.event_pb2 import Event
from browserd.v1.state_pb2 import LoadStateRequest, LoadStateResponse

from ..page.reporting.grammar import count, inline
from ..page.tabs import seeding
from . import storage_state, tracing
from .call_scope import events_of, simple_call
from .session import Session


async def save_state(session: Session, timeout_ms: int) -> tuple[bytes, list[Event]]:
    async with simple_call(
        session, timeout_ms, "reading the state", "Nothing was saved."
    ) as running:
        await running.checkpointer.read_storage(everything=True)
        state = storage_state.write(
            await running.checkpointer.cookies(), session.shared.storage.local
        )
    return state, events_of(session)


async def load_state(session: Session, request: LoadStateRequest) -> LoadStateResponse:
    session.shared.screen.require_agent()
    cookies, origins, has_databases = storage_state.read(request.json)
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
        await tracing.note_logins(session, fresh, origins)
    left_out = [
        f"{count(len(cookies) - len(fresh), 'expired cookie')}" * (len(fresh) < len(cookies)),
        f"{count(bad_cookies, 'cookie')} that the browser refused" * bool(bad_cookies),
        f"the storage of {inline(', '.join(bad_origins))}" * bool(bad_origins),
        "IndexedDB" * has_databases,
    ]
    if any(left_out):
        shared.journal.add(
            event_pb2.EVENT_KIND_HINT, f"not loaded: {'; '.join(filter(None, left_out))}"
        )
    return LoadStateResponse(
        cookies=len(fresh) - bad_cookies,
        origins=len(origins) - len(bad_origins),
        events=events_of(session),
    )
