"""Creates a new session's folder and record, launches its browser, and opens its first page."""

import dataclasses
import secrets
import tempfile
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, Goto, Step

from ..errors import BrokerError, StorageFailed
from ..page.tabs.deadline import Deadline
from .call_queue.session import Session
from .lifetime.attached_process import AttachedProcess
from .lifetime.browser_process import BrowserProcess
from .operations import calls, tracing
from .persistence import profiles
from .persistence.records import Record, Settings
from .settings import emulating, policies, proxies, start_settings
from .settings.tenant import Tenant


def process_of(tenant: Tenant, folder: Path, record: Record) -> BrowserProcess:
    """Returns the object that manages a session's browser, whether attached or launched by us."""
    return (AttachedProcess if record.settings.attach else BrowserProcess)(tenant, folder, record)


def new_process(tenant: Tenant, name: str, settings: Settings) -> BrowserProcess:
    """Returns the process of a new session, not yet launched. The caller must remove it."""
    start_settings.require_allowed(settings, tenant)
    proxies.require_valid_variables(policies.effective(settings, tenant).network, settings, tenant)
    folder = new_folder(tenant, name, settings.profile)
    return process_of(tenant, folder, Record(name, settings, secrets.token_hex(12)))


def process_like(tenant: Tenant, name: str, model: Record, project: str) -> BrowserProcess:
    """Returns the process of a new session that copies the settings of the session `model`.

    It has a headless browser of its own. It gets the model's secret headers and HTTP login, but not
    its profile, cookies or storage.
    """
    settings = dataclasses.replace(
        model.settings, profile="", from_profile="", attach=None, headed=False, project=project
    )
    start_settings.require_allowed(settings, tenant)
    emulation = MessageToDict(emulating.secrets_in(model.overrides()[0]))
    record = Record(name, settings, secrets.token_hex(12), emulation=emulation)
    return process_of(tenant, new_folder(tenant, name, ""), record)


def new_folder(tenant: Tenant, name: str, profile: str) -> Path:
    """Creates a session's folder, and its profile if that is new. Returns the folder."""
    home = tenant.folder
    try:
        for part in ("sessions", "downloads", "profiles"):
            (home / part).mkdir(mode=0o700, parents=True, exist_ok=True)
        if profile:
            profiles.ensure(home, profile)
        # The random suffix keeps `a` and `A` apart on a file system that ignores case.
        return Path(tempfile.mkdtemp(prefix=f"{name}.", dir=home / "sessions"))
    except OSError as error:
        raise StorageFailed(path=home / "sessions", cause=error.strerror) from error


async def bring_up(session: Session, page: Goto, deadline: Deadline) -> None:
    """Launches the browser, opens the first page, and records the session as started.

    What happened is left in the journal, for the first snapshot to report.
    """
    async with session.turn(deadline):
        running = await session.awake(deadline)
        settings = session.process.record.settings
        policy = dataclasses.asdict(settings.policy)
        tracing.prune(session.process.tenant)
        session.process.trace.begin(
            {"session": session.name, "viewport": settings.viewport, "policy": policy}
            | ({"gates_writes": True} if session.process.policy.network.gates_writes else {})
        )
        if settings.profile or settings.from_profile:
            await tracing.record_given_logins(
                session, await running.checkpointer.cookies(), session.process.storage.local
            )
    if page.url:
        await _open_page(session, page, deadline)
    async with session.turn(deadline):
        # The first snapshot shows the page, so opening it leaves no changes to report.
        running.browser.has_backlog = False
        await running.checkpointer.save()
        await session.process.save_record(started=True)


async def _open_page(session: Session, page: Goto, deadline: Deadline) -> None:
    """Opens the first page, and keeps its events for the first snapshot."""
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
            session.process.journal.add(event.kind, event.text, None, **event.facts)
