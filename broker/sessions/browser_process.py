"""The browser of one session, through its launches, adoptions, deaths and sleeps."""

import asyncio
import contextlib
import dataclasses
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import psutil
from google.protobuf.json_format import MessageToDict

from browserd.v1 import event_pb2
from browserd.v1.control_pb2 import Emulation, Route

from ..actions.reopening import LOST
from ..cdp.connection import CdpError, Channel, Connection, Json
from ..chromium import advice, authorities, command, launch
from ..chromium.keeper import AWAITING_CONSENT, OWN_SESSION, REMEMBER
from ..chromium.spare import Options
from ..errors import BadRequest, BrokerError, BrowserLost, StorageFailed, Timeout
from ..page.browser_state import BrowserState
from ..page.reporting.grammar import inline
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..page.tabs.tab import Tab
from . import checkpoints, files, policies, profiles, proxies, records, restoring, start_settings
from .checkpointer import Checkpointer
from .checkpoints import Checkpoint
from .records import Record, Settings
from .stored_secrets import StoredSecrets
from .tenant import Tenant

# Numbers are reserved on disk this many at a time, so that no crash leads to one being reused.
_NUMBER_BLOCK = 200
_ADOPT_SECONDS = 5
_CLOSE_SECONDS = 10
_FORGOTTEN = "an earlier browserd did not store the session's secrets, so they are no longer masked"

TakeSpare = Callable[[Options], Awaitable[launch.Keeper | None]]


@dataclasses.dataclass(frozen=True)
class Running:
    browser: Browser
    checkpointer: Checkpointer


class BrowserProcess:
    """Its callers take turns: no two of its coroutines run at once."""

    _kind: type[Browser] = Browser

    def __init__(self, tenant: Tenant, folder: Path, record: Record) -> None:
        self.tenant = tenant
        home = tenant.folder
        self.folder = folder
        self.record = record
        settings = record.settings
        self.places = tenant.places_of(record, folder)
        self._data = self.places.logins / launch.DATA
        # Why it has no browser, if there is more to tell than that it died or hibernated.
        self.cause = ""
        policy = policies.effective(settings, tenant)
        places = (
            home / "downloads" / record.name,
            folder / "held",
            folder / "uploads",
            self.places.trace,
        )
        self.shared = BrowserState(
            record.hook_name, settings.viewport, policy, *places, record.free_number
        )
        self.shared.overrides.is_headless = not (settings.headed or settings.attach)
        self.shared.overrides.local_files.sites = dict(record.local_sites)
        self.shared.passkeys.is_on = settings.passkeys
        self.shared.init_scripts = settings.init_scripts if policy.scripts == "any" else ()
        for password in proxies.passwords_in(policy.network):
            self.shared.secrets.add(password)
        # Whether a browser to attach to is keeping the connection waiting.
        self.awaits_consent = False
        self._running: Running | None = None
        self._connection: Connection | None = None
        self._use_overrides()
        self._stored_secrets = StoredSecrets(tenant.sealer, self.shared, record)

    def _use_overrides(self) -> None:
        overrides = self.shared.overrides
        overrides.emulation, overrides.routes = self.record.overrides()
        if self.shared.policy.scripts != "any":
            # They may be from before the tenant's policy was narrowed.
            overrides.routes = [one for one in overrides.routes if not policies.can_run_script(one)]
        emulation = overrides.emulation
        of_origins = [header.value for header in emulation.origin_headers if header.secret]
        for secret in (
            emulation.http_auth.password,
            *emulation.secret_headers.values(),
            *of_origins,
        ):
            self.shared.secrets.add(secret)

    async def override(self, emulation: Emulation, routes: list[Route]) -> None:
        """Saves them, for the caller to put into effect."""
        await self._update(
            emulation=MessageToDict(emulation), routes=[MessageToDict(one) for one in routes]
        )
        self._use_overrides()

    @property
    def running(self) -> Running | None:
        return (
            self._running if self._running and not self._running.browser.connection.closed else None
        )

    async def _update(self, **changes: Any) -> None:
        record = dataclasses.replace(self.record, **changes)
        if record != self.record:
            await files.in_thread(files.write, self.folder / records.FILE, records.encode(record))
            # A new tab is published with its checkpoint, whose failure fails no call.
            before = dataclasses.replace(self.record, next_tab=record.next_tab)
            if record.claim and record.portable() != before.portable():
                await self.publish()
            self.record = record

    async def claim(self) -> None:
        claim, warning = await self.tenant.ownership_hooks.claim(self.places, self.record)
        if warning:
            self.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, warning)
        self.record = dataclasses.replace(self.record, claim=claim)

    async def save_claim(self, claim: str) -> None:
        """For a session that is older than its fleet."""
        self.record = dataclasses.replace(self.record, claim=claim)
        await files.in_thread(files.write, self.folder / records.FILE, records.encode(self.record))

    async def publish(self) -> None:
        await self.tenant.ownership_hooks.publish(self.places)

    async def save_record(self, spare_numbers: int = _NUMBER_BLOCK, **changes: Any) -> None:
        used, overrides = self.shared.next_number, self.shared.overrides
        changes["local_sites"] = dict(overrides.local_files.sites)
        # A header gets its origin when the first page is opened.
        changes["emulation"] = MessageToDict(overrides.emulation)
        if used > self.record.free_number or not spare_numbers:
            changes["free_number"] = used + spare_numbers
        changes["sealed_secrets"] = await self._stored_secrets.sealed()
        if running := self.running:
            browser = running.browser
            changes["tabs"] = browser.tab_numbers()
            changes |= {"next_tab": browser.next_tab, "current_tab": self.shared.current_tab}
        await self._update(**changes)

    def checkpoint(self) -> Checkpoint | None:
        name, profile = self.record.name, self.record.settings.profile
        fix = profiles.removal(profile) if profile else f"`session end {name}` removes the session."
        return checkpoints.load(self.places.logins, fix)

    async def _attach(self, keeper: launch.Keeper, tabs: dict[str, int], next_tab: int) -> Browser:
        self._connection = Connection(keeper.broker_secret)
        own = Channel(self._connection, OWN_SESSION)
        own.listen(self._on_keeper_event)
        browser = self._kind(self._connection, self.shared, tabs, next_tab)
        await self._connection.open(keeper.port)
        if not self.record.browser:
            # An old one may not know the calls that follow.
            version = await self._connection.root.call("Browser.getVersion")
            advice.require_supported(version["product"])
        await self._begin(browser)
        # This broker may die between the typing of a secret and the saving of the record.
        self.shared.secrets.keep_with(lambda secrets: own.post(REMEMBER, secrets=secrets))
        return browser

    async def _begin(self, browser: Browser) -> None:
        await browser.attach()

    def _on_keeper_event(self, method: str, params: Json) -> None:
        if method == REMEMBER:
            for secret in params.get("secrets", ()):
                self.shared.secrets.add(secret)
        elif method == AWAITING_CONSENT:
            self.awaits_consent = True
        else:
            self.shared.network.on_proxy_event(method, params)

    def _running_of(self, browser: Browser, last: Checkpoint | None) -> Running:
        return Running(browser, Checkpointer(browser, self.places.logins, last, self.publish))

    async def adopt(self) -> None:
        record = self.record
        # The port of a keeper that has died may be anyone's by now.
        if not (record.keeper and record.browser and record.keeper.process.find()):
            return
        last = None
        with contextlib.suppress(BrokerError):
            last = self.checkpoint()
        if last:
            self.shared.passkeys.load(last.passkeys)
            # A copy that is out of date would later be restored over the browser's own.
            self.shared.storage.local = {} if last.is_fallback else last.local_storage
            self.shared.storage.session = {tab.number: tab.session_storage for tab in last.tabs}
        self.shared.current_tab = record.current_tab
        with contextlib.suppress(BrowserLost, CdpError, TimeoutError):
            async with asyncio.timeout(_ADOPT_SECONDS):
                browser = await self._attach(record.keeper, dict(record.tabs), record.next_tab)
                saved = {tab.number: (tab.url, tab.posted) for tab in last.tabs} if last else {}
                for number, tab in list(browser.tabs.items()):
                    await _catch_up(tab, *saved.get(number, ("", False)))
            self._running = self._running_of(browser, last)
        if record.keeper.rules != self.shared.policy.network.fingerprint():
            await self._close_if_possible()
            await self.clear_away()
            text = "the network policy has changed, so the browser was closed to take it up"
            self.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)

    async def launch(self, deadline: Deadline, take_spare: TakeSpare | None = None) -> Running:
        """A new browser, with what the checkpoint holds. Nothing is left running if it fails."""
        await self.clear_away()
        settings, last = self.record.settings, self.checkpoint()
        start_settings.require_allowed(settings, self.tenant)
        size = settings.viewport or command.DEFAULT_VIEWPORT
        needs_full = bool(settings.extensions or settings.trusted_cas)
        program = command.build(settings.variables, settings.headed, size, needs_full)
        self.shared.passkeys.load(last.passkeys if last else [])
        resuming = last if self.record.started and last and last.tabs else None
        rules = self.shared.policy.network
        # A running browser cannot be given the files of one that ran before.
        is_new = not (settings.profile or needs_full or self._data.exists())
        launch.require_process_list()
        try:
            self.tenant.ownership_hooks.before_launch(self.places)
            authorities.trust(self._data, settings.trusted_cas)
            spare = await take_spare(Options(program, rules)) if take_spare and is_new else None
            keeper = spare or launch.launch(program, self.folder, self._data, rules)
        except OSError as error:
            raise StorageFailed(path=self.folder, cause=error.strerror) from error
        try:
            await self._update(keeper=keeper, browser=None)
            try:
                async with asyncio.timeout_at(deadline.at):
                    first_tab = resuming.tabs[0].number if resuming else self.record.next_tab
                    browser = await self._attach(keeper, {}, first_tab)
                    process = launch.Process.of(await browser.pid_of("browser"))
                    await _equip(browser.connection.root, settings)
            except (BrowserLost, TimeoutError, psutil.Error) as error:
                cause = (
                    f"no answer in {deadline.ms} ms"
                    if isinstance(error, TimeoutError)
                    else "it exited at once"
                )
                raise launch.failure(program, self.folder, cause) from None
            if last:
                await self._restore(browser, last, bool(resuming), deadline)
            self._running = self._running_of(browser, last)
            if self.record.has_secrets and not await self._stored_secrets.sealed():
                self.shared.journal.add(event_pb2.EVENT_KIND_HINT, _FORGOTTEN)
            await self.save_record(
                browser=process, hibernated=False, down_since=0, has_secrets=False
            )
            self.cause = ""
            return self._running
        except BaseException:
            self.record = dataclasses.replace(self.record, keeper=keeper)
            await self.clear_away()
            raise

    async def _restore(
        self, browser: Browser, last: Checkpoint, with_tabs: bool, deadline: Deadline
    ) -> None:
        try:
            async with asyncio.timeout_at(deadline.at):
                notes = [
                    f"{what} could not be restored"
                    for what in await restoring.logins(browser, last)
                ]
                if with_tabs:
                    notes += await restoring.tabs(browser, last, self.record.next_tab, deadline)
        except TimeoutError:
            state = "Nothing was done, and the checkpoint is intact."
            raise Timeout(what="restoring the session", ms=deadline.ms, state=state) from None
        except CdpError as error:
            raise BrowserLost from error
        if last.is_fallback:
            notes.append("the latest checkpoint was damaged, so the one before it was used")
        has_databases = (self._data / "Default" / "IndexedDB").exists()
        if with_tabs and has_databases and not (self.record.hibernated or self.cause):
            notes.append("the latest changes to IndexedDB may be lost too")
        if with_tabs:
            how = "woke from hibernation" if self.record.hibernated else "the browser had died"
            notes.insert(0, f"{self.cause or how}: restored {restoring.summary(last)}; {LOST}")
        if notes:
            self.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, "; ".join(notes), "recovered")

    async def _end_processes(self) -> None:
        self._running = None
        self.disconnect()
        if keeper := self.record.keeper:
            await launch.end(keeper.process, self.record.browser)
            launch.unlock(self._data)
            self.shared.downloads.discard_unfinished()

    async def clear_away(self) -> None:
        """Ends whatever is left of the browser."""
        await self._end_processes()
        if self.record.keeper:
            self.shared.dialogs.clear()
            self.shared.storage.session.clear()
            down: dict[str, Any] = {
                "keeper": None,
                "browser": None,
                "down_since": self.record.down_since or time.time(),
            }
            try:
                await self.save_record(**down)
            except StorageFailed:
                # The record on disk then names processes that are gone, which does no harm.
                self.record = dataclasses.replace(self.record, **down)

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()

    async def close(self) -> None:
        """Saves a checkpoint, and has the browser write its own data out. Fails with it running."""
        await self._close()
        await self.tenant.ownership_hooks.publish(self.places, closing=True)

    async def _close(self) -> None:
        if (running := self.running) and self.record.keeper:
            await running.checkpointer.read_storage(everything=True)
            await running.checkpointer.save()
            await self.save_record(spare_numbers=0, hibernated=True, browser=None)
            self._running = None
            running.checkpointer.stop()
            self.shared.downloads.report_unfinished()
            running.browser.connection.root.post("Browser.close")
            with self.shared.journal.muted():
                await launch.wait_for_exit([self.record.keeper.process])
        await self.clear_away()

    async def _close_if_possible(self) -> None:
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._close()

    async def remove(self) -> None:
        if self.record.settings.profile:
            await self._close_if_possible()
        await self._end_processes()
        if self.tenant.is_remote:
            # The tenant has no other way to delete them.
            await asyncio.to_thread(shutil.rmtree, self.shared.downloads.kept, True)
        await asyncio.to_thread(remove_folder, self.folder)
        await self.tenant.ownership_hooks.release(self.places, self.record)


async def _equip(root: Channel, settings: Settings) -> None:
    if settings.insecure:
        await root.call("Security.setIgnoreCertificateErrors", ignore=True)
    for folder in settings.extensions:
        try:
            await root.call("Extensions.loadUnpacked", path=folder)
        except CdpError as error:
            problem = f"the extension in {inline(folder)} did not load: {inline(str(error))}"
            raise BadRequest(problem=problem.rstrip(".")) from None


async def _catch_up(tab: Tab, url: str, posted: bool) -> None:
    try:
        await tab.catch_up(url, posted)
    except (CdpError, LookupError):
        # It has crashed, or is between pages.
        tab.url = tab.safe_url = url or tab.url
        tab.posted = posted


def remove_folder(folder: Path) -> None:
    # The record first, so that a crash here leaves no session with half of its files.
    (folder / records.FILE).unlink(missing_ok=True)
    launch.unlock(folder / launch.DATA)
    shutil.rmtree(folder, ignore_errors=True)
