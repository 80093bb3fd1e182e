"""Launches, adopts, closes and removes the browser of one session."""

import asyncio
import contextlib
import dataclasses
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import psutil
from google.protobuf.json_format import MessageToDict

from browserd.v1 import event_pb2
from browserd.v1.control_pb2 import Emulation, Route

from ... import untrusted_files
from ...actions.reopening import LOST_STATE_NOTE
from ...cdp.connection import Channel, Connection, Json
from ...cdp.errors import CdpError
from ...cdp.keeper_messages import WRITE_EXPIRED, WRITE_HELD, WRITE_REFUSED
from ...chromium import advice, authorities, command, launch
from ...chromium.keeper import AWAITING_CONSENT, OWN_SESSION, REMEMBER
from ...chromium.spare import Options
from ...confined_folders import UPLOADS, ConfinedFolders
from ...errors import BadRequest, BrokerError, BrowserLost, StorageFailed, Timeout
from ...page.change_notifier import ChangeNotifier
from ...page.clipboard_cache import ClipboardCache
from ...page.element_numbers import ElementNumbers
from ...page.live_view import Screen
from ...page.network.overrides import Overrides
from ...page.network.request_log import Network
from ...page.network.withheld_writes import WithheldWrites
from ...page.reporting.grammar import inline
from ...page.reporting.journal import Journal
from ...page.reporting.persons_text import PersonsText
from ...page.reporting.secrets import Secrets
from ...page.reporting.trace import Trace
from ...page.sources.console import Console
from ...page.sources.places import Sources
from ...page.storage.downloads import Downloads
from ...page.storage.passkeys import Passkeys
from ...page.storage.uploads import Staging
from ...page.storage.web_storage import Storage
from ...page.tabs.browser import Browser
from ...page.tabs.deadline import Deadline
from ...page.tabs.tab import Tab
from ..persistence import checkpoints, files, profiles, records, restoring
from ..persistence.checkpointer import Checkpointer
from ..persistence.checkpoints import Checkpoint
from ..persistence.records import LastPage, Record, Settings, Summary
from ..persistence.stored_secrets import StoredSecrets
from ..settings import policies, proxies, start_settings
from ..settings.tenant import Tenant, disk_parts

# Element numbers are reserved on disk this many at a time, so that none is reused after a crash.
_NUMBER_BLOCK_SIZE = 200
_ADOPT_SECONDS = 5
_MAX_LISTED_URL = 2000
_CLOSE_SECONDS = 10
_SECRETS_NOT_STORED = (
    "an earlier browserd did not store the session's secrets, so they are no longer masked"
)

TakeSpare = Callable[[Options], Awaitable[launch.Keeper | None]]


@dataclasses.dataclass(frozen=True)
class Running:
    """A browser that is connected, and the checkpointer that saves its state."""

    browser: Browser
    checkpointer: Checkpointer


class BrowserProcess:
    """Owns a session's record, and its browser while it has one.

    Callers take turns, so no two of its coroutines run at once.
    """

    _browser_class: type[Browser] = Browser

    def __init__(self, tenant: Tenant, folder: Path, record: Record) -> None:
        self.tenant = tenant
        home = tenant.folder
        self.folder = folder
        self.record = record
        settings = record.settings
        self.paths = tenant.paths_of(record.name, settings.profile, folder)
        self.disk_parts = disk_parts(record.name, folder.name, settings.profile)
        self._data_folder = self.paths.logins / launch.DATA
        # Why the session has no browser, if there is more to tell than that it died or hibernated.
        self.cause = ""
        # These are the tenant's limits as they were when `policy` was worked out.
        self.limits = tenant.limits
        self.policy = policy = policies.effective(settings, tenant)
        # These parts outlive each browser, and are handed to the next.
        self.changes = ChangeNotifier()
        self.numbers = ElementNumbers(record.free_number)
        self.secrets = Secrets()
        self.persons_text = PersonsText()
        self.journal = Journal(self.secrets)
        self.trace = Trace(self.paths.trace, self.journal, self.secrets)
        self.network = Network(self.journal)
        self.writes = WithheldWrites(
            record.next_write, self.network, self.journal, self.secrets, self.persons_text
        )
        self.overrides = Overrides(settings.viewport, self.network, self.journal)
        self.overrides.is_headless = not (settings.headed or settings.attach)
        self.overrides.local_files.sites = dict(record.local_sites)
        self.console = Console(self.journal, Sources(self.network))
        kept = home / "downloads" / record.name
        self.downloads = Downloads(kept, folder / "held", policy, self.journal, self.changes.notify)
        self.uploads = Staging(folder / UPLOADS)
        self.storage = Storage()
        self.passkeys = Passkeys()
        self.passkeys.is_on = settings.passkeys
        self.screen = Screen()
        self.clipboard = ClipboardCache()
        # Whether the browser to attach to seems to be asking its user to allow the connection.
        self.awaits_consent = False
        self._running: Running | None = None
        self._connection: Connection | None = None
        self._latest_browser: Browser | None = None
        # The kernel's count of the tenant's killed processes when the browser was last used.
        self._oom_kills: int | None = None
        self._load_overrides()
        self._stored_secrets = StoredSecrets(
            tenant.sealer, record, self.secrets, self.persons_text, self.journal
        )

    @property
    def is_attached(self) -> bool:
        return self._browser_class.is_attached

    @property
    def current_tab(self) -> int:
        """The number of the tab in use, or of the one that was when the browser stopped."""
        return self._latest_browser.current_tab if self._latest_browser else 0

    def _load_overrides(self) -> None:
        """Takes the emulation and the routes from the record, and registers their secrets.

        The passwords of the policy's proxies are registered too.
        """
        overrides = self.overrides
        overrides.emulation, overrides.routes = self.record.overrides()
        if self.policy.scripts != "any":
            # The routes may be from before the tenant's policy was narrowed.
            overrides.routes = [
                route for route in overrides.routes if not policies.can_run_script(route)
            ]
        emulation = overrides.emulation
        origin_secrets = [header.value for header in emulation.origin_headers if header.secret]
        for secret in (
            emulation.http_auth.password,
            *emulation.secret_headers.values(),
            *origin_secrets,
            *proxies.passwords_in(self.policy.network),
        ):
            self.secrets.add(secret)

    async def override(self, emulation: Emulation, routes: list[Route]) -> None:
        """Saves new emulation and routes. The caller must put them into effect in the browser."""
        await self._update_record(
            emulation=MessageToDict(emulation), routes=[MessageToDict(route) for route in routes]
        )
        self._load_overrides()

    @property
    def running(self) -> Running | None:
        """The browser and its checkpointer, or None unless the browser is ready and connected."""
        return (
            self._running if self._running and not self._running.browser.connection.closed else None
        )

    async def _update_record(self, **changes: Any) -> None:
        """Writes the changed record to disk, and publishes it if a fleet needs the change."""
        record = dataclasses.replace(self.record, **changes)
        if record != self.record:
            await files.in_thread(files.write, self.folder / records.FILE, records.encode(record))
            # A change of `next_tab` alone is not published here. It goes out with the next
            # checkpoint, whose failure does not fail a call.
            before = dataclasses.replace(self.record, next_tab=record.next_tab)
            if record.claim and record.portable() != before.portable():
                await self.publish()
            self.record = record

    async def claim(self) -> None:
        """Registers a new session with the fleet, if there is one, and keeps its claim.

        The claim is the id by which the fleet knows this broker's copy of the session.
        """
        claim, warning = await self.tenant.ownership_hooks.claim(self.paths, self.record)
        if warning:
            self.journal.add(event_pb2.EVENT_KIND_RECOVERED, warning)
        self.record = dataclasses.replace(self.record, claim=claim)

    async def save_claim(self, claim: str) -> None:
        """Writes a claim to the record of a session that is older than its fleet."""
        self.record = dataclasses.replace(self.record, claim=claim)
        await files.in_thread(files.write, self.folder / records.FILE, records.encode(self.record))

    async def publish(self) -> None:
        """Copies the session's stored files to the fleet's store, if there is one."""
        await self.tenant.ownership_hooks.publish(self.paths)

    async def save_record(self, reserve_numbers: int = _NUMBER_BLOCK_SIZE, **changes: Any) -> None:
        """Saves the session's tabs, emulation and secrets in its record, along with `changes`.

        Once the reserved element numbers are used up, it reserves `reserve_numbers` more. With 0,
        it gives back those that are unused.
        """
        used, overrides = self.numbers.next, self.overrides
        changes["next_write"] = self.writes.next_id
        changes["local_sites"] = dict(overrides.local_files.sites)
        # A header gets its origin when the first page is opened.
        changes["emulation"] = MessageToDict(overrides.emulation)
        if used > self.record.free_number or not reserve_numbers:
            changes["free_number"] = used + reserve_numbers
        changes["sealed_secrets"] = await self._stored_secrets.sealed()
        if running := self.running:
            browser = running.browser
            changes["tabs"] = browser.tab_numbers()
            changes |= {"next_tab": browser.next_tab, "current_tab": self.current_tab}
        has_keeper = changes.get("keeper", self.record.keeper)
        changes["summary"] = None if has_keeper else await asyncio.to_thread(self._summarize)
        await self._update_record(**changes)

    def _summarize(self) -> Summary:
        return Summary(self.last_page(), files.disk_bytes(self.tenant.folder, self.disk_parts))

    def last_page(self) -> LastPage:
        """Returns the page of the last checkpoint, if that can be read. It does blocking I/O."""
        with contextlib.suppress(BrokerError):
            if last := self.checkpoint():
                return self.masked_page(last.title, last.url, len(last.tabs))
        return LastPage()

    def masked_page(self, title: str, url: str, tabs: int) -> LastPage:
        return LastPage(self.secrets.mask(title), self.secrets.mask(url)[:_MAX_LISTED_URL], tabs)

    def checkpoint(self) -> Checkpoint | None:
        """Loads the last checkpoint from disk. Returns None if there has never been one."""
        name, profile = self.record.name, self.record.settings.profile
        fix = (
            profiles.removal_advice(profile)
            if profile
            else f"`session end {name}` removes the session."
        )
        return checkpoints.load(self.paths.logins, fix)

    async def _attach(
        self, keeper: launch.Keeper, tabs: dict[str, int], current_tab: int, next_tab: int
    ) -> Browser:
        """Connects to the keeper, and returns a new `Browser` that is attached to the tabs.

        `tabs` maps the target ids of known tabs to their numbers, and `next_tab` is the number for
        the next new one.
        """
        self._use_folders_of(keeper)
        self._connection = Connection(keeper.broker_secret)
        own = Channel(self._connection, OWN_SESSION)
        own.listen(self._on_keeper_event)
        browser = self._latest_browser = self._browser_class(
            connection=self._connection,
            current_tab=current_tab,
            next_tab=next_tab,
            known_tabs=tabs,
            hook_name=self.record.hook_name,
            init_scripts=self.record.settings.init_scripts if self.policy.scripts == "any" else (),
            policy=self.policy,
            journal=self.journal,
            secrets=self.secrets,
            persons_text=self.persons_text,
            trace=self.trace,
            network=self.network,
            writes=self.writes,
            overrides=self.overrides,
            console=self.console,
            downloads=self.downloads,
            uploads=self.uploads,
            storage=self.storage,
            passkeys=self.passkeys,
            screen=self.screen,
            clipboard=self.clipboard,
            numbers=self.numbers,
            changes=self.changes,
        )
        self.writes.follow(own, browser.current_url, browser.recheck_calls)
        await self._connection.open(keeper.port)
        if not self.record.browser:
            # An old browser may not know the calls that follow.
            version = await self._connection.root.call("Browser.getVersion")
            advice.require_supported(version["product"])
        await self._attach_to_targets(browser)
        # The keeper holds a copy of the secrets, since this broker may die between the typing of a
        # secret and the saving of the record.
        self.secrets.keep_with(lambda secrets: own.post(REMEMBER, secrets=secrets))
        return browser

    def _use_folders_of(self, keeper: launch.Keeper) -> None:
        """Tells the downloads and the uploads whether the keeper's browser is confined."""
        self.downloads.confined = ConfinedFolders(self.folder) if keeper.is_confined else None
        self.uploads.is_confined = keeper.is_confined

    async def _attach_to_targets(self, browser: Browser) -> None:
        await browser.attach()

    def _on_keeper_event(self, method: str, params: Json) -> None:
        """Handles a keeper's event: secrets, a wait for consent, a write, or a proxy failure."""
        if method == REMEMBER:
            for secret in params.get("secrets", ()):
                self.secrets.add(secret)
        elif method == AWAITING_CONSENT:
            self.awaits_consent = True
        elif method in (WRITE_HELD, WRITE_REFUSED, WRITE_EXPIRED):
            self.writes.on_keeper_event(method, params)
        else:
            self.network.on_proxy_event(method, params)

    def _make_running(self, browser: Browser, last: Checkpoint | None) -> Running:
        keeper = self.record.keeper
        assert keeper
        logins = self.paths.logins
        return Running(browser, Checkpointer(browser, logins, last, self.publish, keeper.host_pid))

    async def adopt(self) -> None:
        """Reconnects to the browser that an earlier broker left running, if it is still there.

        If the network rules have changed since its keeper started, the browser is then closed. So
        is one that lacks its tenant's walls, if that tenant has raw CDP.
        """
        record = self.record
        # The port of a keeper that has died may be anyone's by now.
        if not (record.keeper and record.browser and record.keeper.process.find()):
            return
        self.tenant.cgroup.adopt(record.keeper.process.pid)
        self._oom_kills = self.tenant.cgroup.oom_kills()
        last = None
        with contextlib.suppress(BrokerError):
            last = self.checkpoint()
        if last:
            self.passkeys.load(last.passkeys)
            # A copy that is out of date would later be restored over the browser's own.
            self.storage.local = {} if last.is_fallback else last.local_storage
            self.storage.session = {tab.number: tab.session_storage for tab in last.tabs}
        with contextlib.suppress(BrowserLost, CdpError, TimeoutError):
            async with asyncio.timeout(_ADOPT_SECONDS):
                browser = await self._attach(
                    record.keeper, dict(record.tabs), record.current_tab, record.next_tab
                )
                saved = {tab.number: (tab.url, tab.posted) for tab in last.tabs} if last else {}
                for number, tab in list(browser.tabs.items()):
                    await _catch_up(tab, *saved.get(number, ("", False)))
            self._running = self._make_running(browser, last)
        if record.keeper.rules != self.policy.network.fingerprint():
            await self._close_for("network policy")
        elif self.tenant.walls and self.limits.cdp and not record.keeper.is_confined:
            await self._close_for("confinement of browsers")

    def explain_crash(self) -> None:
        """Says so if the browser or its tab has died, and the kernel has killed for memory too.

        It is called before each use of the browser, and counts the kills since the last call.
        """
        before, self._oom_kills = self._oom_kills, self.tenant.cgroup.oom_kills()
        if running := self.running:
            tab = running.browser.tabs.get(self.current_tab)
            has_died = bool(tab and tab.crashed)
        else:
            has_died = not self.record.hibernated
        if has_died and before is not None and self._oom_kills > before:
            text = "the kernel killed a process for lack of memory"
            if megabytes := self.tenant.limits.memory_mb:
                text += f"; the tenant's browsers may use {megabytes} MB in all"
            self.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)

    async def take_up_limits(self) -> None:
        """Applies the tenant's latest limits, and closes a browser that runs under other ones."""
        limits, policy = self.tenant.limits, policies.effective(self.record.settings, self.tenant)
        if limits != self.limits and self.record.keeper:
            await self._close_for("policy")
        self.limits, self.policy = limits, policy
        self.downloads.mode = policy.downloads
        self._load_overrides()

    async def _close_for(self, changed: str) -> None:
        """Closes the browser, and has the next reply give the reason. `changed` names a policy."""
        await self._close_if_possible()
        await self.clean_up()
        text = f"the {changed} has changed, so the browser was closed to take it up"
        self.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)

    async def launch(self, deadline: Deadline, take_spare: TakeSpare | None = None) -> Running:
        """Launches a browser and restores the checkpoint. Nothing is left running if that fails.

        `take_spare` returns the keeper of a browser that was launched in advance, if one suits.
        """
        await self.clean_up()
        settings, last = self.record.settings, self.checkpoint()
        start_settings.require_allowed(settings, self.tenant)
        size = settings.viewport or command.DEFAULT_VIEWPORT
        needs_full_browser = bool(settings.extensions or settings.trusted_cas)
        rules = self.policy.network
        program = command.build(
            settings.variables, settings.headed, size, needs_full_browser, rules.gates_writes
        )
        walls = self.tenant.walls
        walls = walls and dataclasses.replace(walls, extensions=settings.extensions)
        self.passkeys.load(last.passkeys if last else [])
        # A new session on a profile gets the checkpoint's logins, but not its tabs.
        resuming = last if self.record.started and last and last.tabs else None
        # A running browser cannot be given the files of one that ran before.
        is_new = not (settings.profile or needs_full_browser or self._data_folder.exists())
        # A spare's keeper numbers held writes from 1, as a session that has held none does.
        is_new &= self.writes.next_id == 1
        launch.require_process_list()
        try:
            self.tenant.ownership_hooks.before_launch(self.paths)
            authorities.trust(self._data_folder, settings.trusted_cas)
            options = Options(program, rules, walls)
            spare = await take_spare(options) if take_spare and is_new else None
            cgroup = self.tenant.cgroup
            if spare:
                cgroup.adopt(spare.process.pid)
            keeper = spare or launch.launch(
                program, self.folder, self._data_folder, rules, walls, self.writes.next_id, cgroup
            )
        except OSError as error:
            raise StorageFailed(path=self.folder, cause=error.strerror) from error
        try:
            await self._update_record(keeper=keeper, browser=None)
            try:
                async with asyncio.timeout_at(deadline.at):
                    first_tab = resuming.tabs[0].number if resuming else self.record.next_tab
                    browser = await self._attach(keeper, {}, self.current_tab, first_tab)
                    process = launch.Process.of(keeper.host_pid(await browser.pid_of("browser")))
                    await _apply_settings(browser.connection.root, settings)
            except (BrowserLost, TimeoutError, psutil.Error) as error:
                cause = (
                    f"no answer in {deadline.ms} ms"
                    if isinstance(error, TimeoutError)
                    else "it exited at once"
                )
                raise launch.failure(program, self.folder, cause) from None
            if last:
                await self._restore(browser, last, bool(resuming), deadline)
            self._running = self._make_running(browser, last)
            # Only an earlier release set `has_secrets`, for secrets that it kept in memory alone.
            if self.record.has_secrets and not await self._stored_secrets.sealed():
                self.journal.add(event_pb2.EVENT_KIND_HINT, _SECRETS_NOT_STORED)
            await self.save_record(
                browser=process, hibernated=False, down_since=0, has_secrets=False
            )
            self.cause = ""
            return self._running
        except BaseException:
            self.record = dataclasses.replace(self.record, keeper=keeper)
            await self.clean_up()
            raise

    async def _restore(
        self, browser: Browser, last: Checkpoint, with_tabs: bool, deadline: Deadline
    ) -> None:
        """Restores the checkpoint's logins and perhaps its tabs, and reports what was lost."""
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
        has_databases = "IndexedDB" in untrusted_files.names_in(self._data_folder, Path("Default"))
        if with_tabs and has_databases and not (self.record.hibernated or self.cause):
            notes.append("the latest changes to IndexedDB may be lost too")
        if with_tabs:
            how = "woke from hibernation" if self.record.hibernated else "the browser had died"
            notes.insert(
                0, f"{self.cause or how}: restored {restoring.summary(last)}; {LOST_STATE_NOTE}"
            )
        if notes:
            self.journal.add(event_pb2.EVENT_KIND_RECOVERED, "; ".join(notes), "recovered")

    async def _end_processes(self) -> None:
        """Ends the keeper and its browser, and deletes their lock and unfinished downloads."""
        self._running = None
        self.writes.on_browser_gone()
        self.disconnect()
        if keeper := self.record.keeper:
            await launch.end(keeper.process, self.record.browser)
            launch.unlock(self._data_folder, keeper.is_confined)
            self._use_folders_of(keeper)
            self.downloads.discard_unfinished()
            if keeper.is_confined:
                await files.in_thread(ConfinedFolders(self.folder).remove)

    async def clean_up(self) -> None:
        """Ends whatever is left of the browser, and records that the session has none."""
        await self._end_processes()
        if self.record.keeper:
            self.storage.session.clear()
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
        """Closes the connection to the keeper, which fails every call that is waiting on it."""
        if self._connection:
            self._connection.close()

    async def close(self) -> None:
        """Hibernates: saves a checkpoint, and has the browser write its own data out and exit.

        If the checkpoint cannot be saved, the browser is left running.
        """
        await self._close()
        await self.tenant.ownership_hooks.publish(self.paths, closing=True)

    async def _close(self) -> None:
        """Saves a checkpoint and the record, asks the browser to exit, and cleans up after it."""
        if (running := self.running) and self.record.keeper:
            await running.checkpointer.read_storage(everything=True)
            await running.checkpointer.save()
            await self.save_record(reserve_numbers=0, hibernated=True, browser=None)
            self._running = None
            running.checkpointer.stop()
            self.downloads.report_unfinished()
            self.writes.on_browser_gone()
            running.browser.connection.root.post("Browser.close")
            with self.journal.muted():
                await launch.wait_for_exit([self.record.keeper.process])
        await self.clean_up()

    async def _close_if_possible(self) -> None:
        """Tries to save a checkpoint and close the browser, and ignores a failure."""
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._close()

    async def remove(self) -> None:
        """Ends the browser and deletes the session's folder. Any profile is saved first."""
        if self.record.settings.profile:
            await self._close_if_possible()
        await self._end_processes()
        self.console.sources.release()
        if self.tenant.is_remote:
            # A remote tenant has no other way to delete its downloads.
            await asyncio.to_thread(shutil.rmtree, self.downloads.kept, True)
        await asyncio.to_thread(remove_folder, self.folder)
        await self.tenant.ownership_hooks.release(self.paths, self.record)


async def _apply_settings(root: Channel, settings: Settings) -> None:
    """Applies `--insecure`, and loads the extensions, in a browser that has just started."""
    if settings.insecure:
        await root.call("Security.setIgnoreCertificateErrors", ignore=True)
    for folder in settings.extensions:
        try:
            await root.call("Extensions.loadUnpacked", path=os.path.realpath(folder))
        except CdpError as error:
            problem = f"the extension in {inline(folder)} did not load: {inline(str(error))}"
            raise BadRequest(problem=problem.rstrip(".")) from None


async def _catch_up(tab: Tab, url: str, posted: bool) -> None:
    """Has an adopted tab find out where it is, or else assumes the checkpoint's address.

    `url` and `posted` are from the checkpoint. `posted` says that the tab showed a form's response.
    """
    try:
        await tab.catch_up(url, posted)
    except (CdpError, LookupError):
        # The tab has crashed, or is between pages.
        tab.navigation.found_at(url or tab.url, url or tab.url, posted)


def remove_folder(folder: Path) -> None:
    """Deletes a session's folder, and what a killed Chromium has left outside it."""
    # The record goes first, so that a crash here leaves no session with half of its files.
    (folder / records.FILE).unlink(missing_ok=True)
    launch.remove_files(folder)
