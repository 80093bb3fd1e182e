"""Reads and prunes traces, and records a session's starting state and its steps outside Act."""

import asyncio
import contextlib
import os
from pathlib import Path

from ...cdp.connection import Json
from ...errors import StorageFailed
from ...errors.view import NoSuchTrace
from ...page.reporting.trace import without_read
from ...page.storage.web_storage import Origins
from ..call_queue.session import Session
from ..persistence import files, storage_state
from ..settings import policies
from ..settings.tenant import Tenant, trace_file

_MAX_ENDED_TRACES = 200
# This file holds logins, so it is in the session's own folder, and is deleted with the session.
START_STATE = "start-state.json"
_COOKIE_DEFAULTS = {"expires": -1, "httpOnly": False, "secure": False}


async def read(tenant: Tenant, name: str, with_read: bool) -> bytes:
    data = await _read_or_raise(tenant.trace_of(name), "trace", name)
    return data if with_read else without_read(data)


async def start_state(session: Session) -> bytes:
    """Returns the cookies and storage that the session was given, as a storage-state file."""
    policies.require_exportable_logins(
        session.process.tenant, "replaying with the session's logins"
    )
    return await _read_or_raise(
        session.process.folder / START_STATE, "starting state", session.name
    )


async def _read_or_raise(path: Path, thing: str, name: str) -> bytes:
    try:
        return await asyncio.to_thread(path.read_bytes)
    except OSError:
        raise NoSuchTrace(thing=thing, name=name) from None


def prune(tenant: Tenant) -> None:
    """Deletes the oldest traces of sessions that have ended."""
    with contextlib.suppress(OSError):
        ended = set(files.names_in(traces := tenant.folder / "traces"))
        for folder in files.names_in(tenant.folder / "sessions"):
            ended.discard(trace_file(folder.rpartition(".")[0]))
        paths = [traces / name for name in ended if name.endswith(".jsonl")]
        for path in sorted(paths, key=os.path.getmtime)[:-_MAX_ENDED_TRACES]:
            path.unlink()


def note(
    session: Session, verb: str, outcome: str, args: Json | None = None, ok: bool = True
) -> None:
    """Adds to the session's trace a step that names no element."""
    session.process.trace.note(verb, outcome, args or {}, session.process.current_tab, ok)


async def record_given_logins(session: Session, cookies: list[Json], origins: Origins) -> None:
    """Adds cookies and local storage to the session's starting state, and notes it in the trace.

    The starting state holds the logins that came from a profile or from the caller, and so cannot
    be had again by repeating the session's steps. A failure to write it is ignored.
    """
    if not (cookies or any(origins.values())):
        return
    path = session.process.folder / START_STATE
    with contextlib.suppress(StorageFailed, OSError):
        earlier, stored = storage_state.read(path.read_bytes())[:2] if path.exists() else ([], {})
        given = {
            (cookie["name"], cookie.get("domain"), cookie.get("path")): cookie
            for cookie in [*earlier, *cookies]
        }
        merged = stored | {
            origin: stored.get(origin, {}) | items for origin, items in origins.items()
        }
        with_domain = [cookie for cookie in given.values() if "domain" in cookie]
        await files.in_thread(
            files.write,
            path,
            storage_state.write([_COOKIE_DEFAULTS | cookie for cookie in with_domain], merged),
        )
    note(session, "state", "was given cookies or storage")
