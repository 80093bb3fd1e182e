"""Brings a new session up."""

import dataclasses
import secrets
import tempfile
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, Goto, Step

from ..errors import BrokerError, StorageFailed
from ..page.tabs.deadline import Deadline
from . import calls, emulating, profiles, start_settings, tracing
from .attached_process import AttachedProcess
from .browser_process import BrowserProcess
from .records import Record, Settings
from .session import Session
from .tenant import Tenant


def process_of(tenant: Tenant, folder: Path, record: Record) -> BrowserProcess:
    return (AttachedProcess if record.settings.attach else BrowserProcess)(tenant, folder, record)


def new_process(tenant: Tenant, name: str, settings: Settings) -> BrowserProcess:
    """The caller must remove it."""
    start_settings.require_allowed(settings, tenant)
    folder = new_folder(tenant, name, settings.profile)
    return process_of(tenant, folder, Record(name, settings, secrets.token_hex(12)))


def process_like(tenant: Tenant, name: str, model: Record, project: str) -> BrowserProcess:
    """With a browser of its own, and nothing of the model's data."""
    settings = dataclasses.replace(
        model.settings, profile="", attach=None, headed=False, project=project
    )
    start_settings.require_allowed(settings, tenant)
    emulation = MessageToDict(emulating.secrets_in(model.overrides()[0]))
    record = Record(name, settings, secrets.token_hex(12), emulation=emulation)
    return process_of(tenant, new_folder(tenant, name, ""), record)


def new_folder(tenant: Tenant, name: str, profile: str) -> Path:
    home = tenant.folder
    try:
        for part in ("sessions", "downloads", "profiles"):
            (home / part).mkdir(mode=0o700, parents=True, exist_ok=True)
        if profile:
            profiles.ensure(home, profile)
        # The name alone would not do where a file system ignores case.
        return Path(tempfile.mkdtemp(prefix=f"{name}.", dir=home / "sessions"))
    except OSError as error:
        raise StorageFailed(path=home / "sessions", cause=error.strerror) from error


async def bring_up(session: Session, page: Goto, deadline: Deadline) -> None:
    """Leaves what happened in the journal, for the first snapshot to report."""
    async with session.turn(deadline):
        running = await session.awake(deadline)
        settings = session.process.record.settings
        policy = dataclasses.asdict(settings.policy)
        tracing.prune(session.process.tenant)
        session.shared.trace.begin(
            {"session": session.name, "viewport": settings.viewport, "policy": policy}
        )
        if session.process.record.settings.profile:
            await tracing.note_logins(
                session, await running.checkpointer.cookies(), session.shared.storage.local
            )
    if page.url:
        await _open_page(session, page, deadline)
    async with session.turn(deadline):
        await running.checkpointer.save()
        await session.process.save_record(started=True)


async def _open_page(session: Session, page: Goto, deadline: Deadline) -> None:
    try:
        reply = await calls.perform(
            session, ActRequest(steps=[Step(goto=page)], quiet=True), deadline
        )
    except BrokerError as error:
        error.partial = None
        error.message += " No session was started."
        raise
    for event in reply.events:
        # The snapshot gives the address and any dialog itself, but not a status that is an error.
        loaded = (
            event.kind == event_pb2.EVENT_KIND_NAVIGATED and event.facts.get("status", "") < "400"
        )
        if not loaded and event.kind != event_pb2.EVENT_KIND_DIALOG:
            session.shared.journal.add(event.kind, event.text, None, **event.facts)
