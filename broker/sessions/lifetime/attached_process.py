"""Connects a session to somebody else's browser. Only the keeper is ever started or ended."""

import asyncio
import contextlib
import dataclasses
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from browserd.v1 import event_pb2

from ...cdp.connection import Connection, Json
from ...cdp.errors import CdpError
from ...chromium import launch
from ...config import is_loopback
from ...errors import BrokerError, BrowserLost, NoSuchTab, StorageFailed
from ...errors.attaching import AttachedBrowserGone, AttachFailed
from ...page import target_setup
from ...page.tabs.attached_browser import AttachedBrowser
from ...page.tabs.browser import Browser
from ...page.tabs.deadline import Deadline
from ...page.tabs.tab import Tab
from ..persistence.checkpointer import Checkpointer
from ..persistence.checkpoints import Checkpoint
from ..persistence.hooked_tabs import HookedTabs
from ..persistence.records import Attachment, Record
from ..settings import start_settings
from ..settings.tenant import Tenant
from .browser_process import BrowserProcess, Running, TakeSpare

_MIN_TOKEN_LENGTH = 12
_UNHOOK_SECONDS = 5
_ASKING = "it is still asking its user whether to allow remote debugging"
_SWITCH_ON = (
    "Check that it is running. In Chrome, switch remote debugging on at "
    "chrome://inspect/#remote-debugging."
)
_FORWARD_PORT = (
    "Check that it is running, and that the broker can reach that address. Chromium's own "
    "debugging port is open only to its own machine or container, so it may need forwarding."
)


class _NoCheckpoints(Checkpointer):
    """A checkpointer that reads an attached browser's cookies, but never saves or restores them."""

    async def cookies(self, thorough: bool = False) -> list[Json]:
        return await self._read_cookies()

    async def save(
        self, logins_only: bool = False, reread: Tab | None = None, title_counts: bool = True
    ) -> None:
        pass


def _secrets_in(attachment: Attachment) -> list[str]:
    """Returns the parts of the URL and the headers that may be credentials, to be masked."""
    url = urlsplit(attachment.url)
    parts = [
        *url.path.split("/"),
        *(value for _, value in parse_qsl(url.query)),
        url.username or "",
    ]
    parts += [value.rpartition(" ")[2] for value in attachment.headers.values()]
    tokens = [part for part in parts if len(part) >= _MIN_TOKEN_LENGTH]
    return [*tokens, unquote(url.password or ""), *attachment.headers.values()]


class AttachedProcess(BrowserProcess):
    """A `BrowserProcess` for a browser that was already running, and that outlives the session.

    Our hooks are the patches that browserd's scripts make in a page. The keeper removes them as it
    exits, and `_hooked` lists the tabs that still have them in case it could not.
    """

    _browser_class = AttachedBrowser

    def __init__(self, tenant: Tenant, folder: Path, record: Record) -> None:
        super().__init__(tenant, folder, record)
        assert record.settings.attach
        self._attachment = record.settings.attach
        # Permissions would apply to the whole browser, including its owner's tabs.
        self.overrides.may_permit = False
        self._is_local = not tenant.is_remote and is_loopback(
            urlsplit(self._attachment.url).hostname or ""
        )
        self.uploads.is_visible_to_browser = self._is_local
        for secret in _secrets_in(self._attachment):
            self.secrets.add(secret)
        self._hooked = HookedTabs(folder)
        # Whether the keeper is attached to all the hooked tabs, and so unhooks them as it leaves.
        self._keeper_has_tabs = False

    def _make_running(self, browser: Browser, last: Checkpoint | None) -> Running:
        """Pairs the connected browser with a checkpointer that saves nothing."""
        self._keeper_has_tabs = True
        logins = self.paths.logins
        return Running(
            browser, _NoCheckpoints(browser, logins, None, self.publish, lambda pid: pid)
        )

    async def _attach_to_targets(self, browser: Browser) -> None:
        """Attaches to the session's tabs, once it knows that the browser is the same as before."""
        self.awaits_consent = False
        targets = (await browser.connection.root.call("Target.getTargets"))["targetInfos"]
        contexts = {target.get("browserContextId") for target in targets}
        # A browser's context ids are new each time that it starts.
        if self.record.attached_context not in ("", *contexts) and targets:
            raise self._failure("another browser is there now")
        await browser.attach()
        for target_id in self._hooked.target_ids & self.record.tabs.keys():
            with contextlib.suppress(NoSuchTab):
                await browser.find(self.record.tabs[target_id])

    def _failure(self, cause: str) -> BrokerError:
        """Returns the error for a failed attach, which differs once the session has started."""
        if self.record.started:
            return AttachedBrowserGone(address=self._attachment.address, cause=cause)
        fix = _SWITCH_ON if self._is_local else _FORWARD_PORT
        if cause == _ASKING:
            fix = "Click Allow in its window, and start again."
        return AttachFailed(address=self._attachment.address, cause=cause, fix=fix)

    def _start_keeper(self) -> launch.Keeper:
        """Starts a keeper that connects to the browser, if the tenant's limits still allow it."""
        attachment, rules = self._attachment, self.policy.network
        start_settings.require_allowed(self.record.settings, self.tenant)
        launch.require_process_list()
        try:
            self.tenant.ownership_hooks.before_launch(self.paths)
            unhook = target_setup.unhook_script(self.record.hook_name)
            return launch.attach(
                attachment.url, attachment.headers, self.folder, rules, unhook, self.tenant.cgroup
            )
        except OSError as error:
            raise StorageFailed(path=self.folder, cause=error.strerror) from error

    async def adopt(self) -> None:
        """Reconnects to the keeper, and detaches if the tenant's limits now forbid attaching."""
        await super().adopt()
        try:
            start_settings.require_allowed(self.record.settings, self.tenant)
        except BrokerError:
            if self.record.keeper:
                await self._close_for("policy")

    async def launch(self, deadline: Deadline, take_spare: TakeSpare | None = None) -> Running:
        """Starts a keeper that connects to the browser, and attaches to the session's tabs."""
        await self.clean_up()
        record, keeper = self.record, self._start_keeper()
        try:
            await self._update_record(keeper=keeper, browser=None)
            try:
                async with asyncio.timeout_at(deadline.at):
                    browser = await self._attach(
                        keeper, dict(record.tabs), record.current_tab, record.next_tab
                    )
                    tab = (await browser.titles())[self.current_tab]
            except TimeoutError:
                no_answer = f"no answer in {deadline.ms} ms"
                raise self._failure(_ASKING if self.awaits_consent else no_answer) from None
            except (BrowserLost, CdpError, KeyError):
                cause = launch.cause_in_log(self.folder, "it gave no tab to work in")
                raise self._failure(cause) from None
            self._running = self._make_running(browser, None)
            # The keeper lives exactly as long as the connection, and so stands for the browser.
            await self.save_record(
                browser=keeper.process,
                hibernated=False,
                down_since=0,
                attached_context=tab.get("browserContextId", ""),
            )
        except BaseException:
            self.record = dataclasses.replace(self.record, keeper=keeper)
            await self.clean_up()
            raise
        finally:
            self.awaits_consent = False
        if record.started:
            text = "attached to the browser again"
            if self.current_tab != record.current_tab:
                text += "; its tab had been closed"
            self.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)
        return self._running

    async def save_record(self, *arguments: Any, **changes: Any) -> None:
        """Saves the list of hooked tabs, and then the record."""
        if running := self.running:
            await self._hooked.save({tab.target_id for tab in running.browser.tabs.values()})
        await super().save_record(*arguments, **changes)

    async def _end_processes(self) -> None:
        """Ends the keeper, and clears the list of hooked tabs if it was alive to unhook them."""
        keeper = self.record.keeper
        unhooks = self._keeper_has_tabs and keeper and keeper.process.find()
        self._keeper_has_tabs = False
        await super()._end_processes()
        if unhooks:
            await self._hooked.save(set())

    async def _detach(self) -> None:
        """Ends the keeper. If it had died, another connects just to unhook the tabs."""
        await self.clean_up()
        if not self._hooked.target_ids:
            return
        with contextlib.suppress(BrokerError, TimeoutError):
            keeper = self._start_keeper()
            try:
                await self._update_record(keeper=keeper, browser=None)
                self._connection = Connection(keeper.broker_secret)
                async with asyncio.timeout(_UNHOOK_SECONDS):
                    await self._connection.open(keeper.port)
                    await self._hooked.attach(self._connection)
                self._keeper_has_tabs = True
            finally:
                self.record = dataclasses.replace(self.record, keeper=keeper)
                await self.clean_up()

    async def _close(self) -> None:
        """Hibernates by detaching, which leaves the browser and its tabs open."""
        if self.running:
            await self.save_record(reserve_numbers=0, hibernated=True, browser=None)
        await self._detach()

    async def remove(self) -> None:
        """Unhooks the tabs, leaves the browser running, and deletes the session's folder."""
        await self._detach()
        await super().remove()
