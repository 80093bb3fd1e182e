"""Where a session's trace is, what it began with, and its steps that are not an Act's."""

import asyncio
import contextlib
import os
from pathlib import Path

from ..cdp.connection import Json
from ..errors import StorageFailed
from ..errors.view import NoSuchTrace
from ..page.storage.web_storage import Origins
from . import files, storage_state
from .session import Session
from .tenant import Tenant

# It holds logins, so it is in the session's own folder, and goes with it.
_MOST_ENDED = 200
START_STATE = "start-state.json"
_BARE = {"expires": -1, "httpOnly": False, "secure": False}


async def read(tenant: Tenant, name: str) -> bytes:
    return await _content(tenant.trace_of(name), "trace", name)


async def start_state(session: Session) -> bytes:
    return await _content(session.process.folder / START_STATE, "starting state", session.name)


async def _content(path: Path, thing: str, name: str) -> bytes:
    try:
        return await asyncio.to_thread(path.read_bytes)
    except OSError:
        raise NoSuchTrace(thing=thing, name=name) from None


def prune(tenant: Tenant) -> None:
    """Deletes the oldest traces of sessions that have ended."""
    with contextlib.suppress(OSError):
        names = (folder.name.rpartition(".")[0] for folder in tenant.folder.glob("sessions/*"))
        ended = {*tenant.folder.glob("traces/*.jsonl")} - {*map(tenant.trace_of, names)}
        for path in sorted(ended, key=os.path.getmtime)[:-_MOST_ENDED]:
            path.unlink()


def note(
    session: Session, verb: str, outcome: str, args: Json | None = None, ok: bool = True
) -> None:
    fields = {"verb": verb, "args": args or {}, "tab": session.shared.current_tab, "elements": []}
    session.shared.trace.add(fields | {"ok": ok, "outcome": outcome, "caused": {}})


async def note_logins(session: Session, cookies: list[Json], origins: Origins) -> None:
    """Those that the session was given, and did not earn by its steps."""
    if not (cookies or any(origins.values())):
        return
    path = session.process.folder / START_STATE
    with contextlib.suppress(StorageFailed, OSError):
        held, stored, _ = (
            storage_state.read(path.read_bytes()) if path.exists() else ([], {}, False)
        )
        given = {
            (one["name"], one.get("domain"), one.get("path")): one for one in [*held, *cookies]
        }
        merged = stored | {
            origin: stored.get(origin, {}) | items for origin, items in origins.items()
        }
        whole = [one for one in given.values() if "domain" in one]
        await files.in_thread(
            files.write, path, storage_state.write([_BARE | one for one in whole], merged)
        )
    note(session, "state", "was given cookies or storage")
