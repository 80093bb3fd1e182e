"""A session's hold on somebody else's browser. Only the keeper is ever started or ended."""

import asyncio
import contextlib
import dataclasses
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from browserd.v1 import event_pb2

from ..cdp.connection import CdpError, Connection, Json
from ..chromium import launch
from ..config import is_loopback
from ..errors import BrokerError, BrowserLost, NoSuchTab, StorageFailed
from ..errors.attaching import AttachedBrowserGone, AttachFailed
from ..page import target_setup
from ..page.tabs.attached_browser import AttachedBrowser
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..page.tabs.tab import Tab
from . import start_settings
from .browser_process import BrowserProcess, Running, TakeSpare
from .checkpointer import Checkpointer
from .checkpoints import Checkpoint
from .hooked_tabs import HookedTabs
from .records import Attachment, Record
from .tenant import Tenant

_SHORTEST_TOKEN = 12
_UNHOOK_SECONDS = 5
_ASKING = "it is still asking its user whether to allow remote debugging"
_SWITCH_ON = (
    "Check that it is running. In Chrome, switch remote debugging on at "
    "chrome://inspect/#remote-debugging."
)


class _NoCheckpoints(Checkpointer):
    """Reads logins when it is asked to, but keeps none and puts none back."""

    async def cookies(self, thorough: bool = False) -> list[Json]:
        return await self._read_cookies()

    async def save(
        self, logins_only: bool = False, reread: Tab | None = None, title_counts: bool = True
    ) -> None:
        pass


def _secrets_in(where: Attachment) -> list[str]:
    url = urlsplit(where.url)
    parts = [
        *url.path.split("/"),
        *(value for _, value in parse_qsl(url.query)),
        url.username or "",
    ]
    parts += [value.rpartition(" ")[2] for value in where.headers.values()]
    tokens = [part for part in parts if len(part) >= _SHORTEST_TOKEN]
    return [*tokens, unquote(url.password or ""), *where.headers.values()]


class AttachedProcess(BrowserProcess):
    _kind = AttachedBrowser

    def __init__(self, tenant: Tenant, folder: Path, record: Record) -> None:
        super().__init__(tenant, folder, record)
        assert record.settings.attach
        self._where = record.settings.attach
        self.shared.is_attached = True
        self.shared.overrides.may_permit = False
        is_here = not tenant.is_remote and is_loopback(urlsplit(self._where.url).hostname or "")
        self.shared.sees_our_files = is_here
        for secret in _secrets_in(self._where):
            self.shared.secrets.add(secret)
        self._hooked = HookedTabs(folder)
        # Whether the keeper is attached to all of those tabs, and so unhooks them as it leaves.
        self._keeper_has_tabs = False

    def _running_of(self, browser: Browser, last: Checkpoint | None) -> Running:
        self._keeper_has_tabs = True
        return Running(browser, _NoCheckpoints(browser, self.places.logins, None, self.publish))

    async def _begin(self, browser: Browser) -> None:
        """Touches nothing until it knows that this is the same browser as before."""
        self.awaits_consent = False
        targets = (await browser.connection.root.call("Target.getTargets"))["targetInfos"]
        contexts = {target.get("browserContextId") for target in targets}
        if self.record.attached_context not in ("", *contexts) and targets:
            raise self._failure("another browser is there now")
        await browser.attach()
        for target_id in self._hooked.target_ids & self.record.tabs.keys():
            with contextlib.suppress(NoSuchTab):
                await browser.find(self.record.tabs[target_id])

    def _failure(self, cause: str) -> BrokerError:
        if self.record.started:
            return AttachedBrowserGone(address=self._where.address, cause=cause)
        fix = "Click Allow in its window, and start again." if cause == _ASKING else _SWITCH_ON
        return AttachFailed(address=self._where.address, cause=cause, fix=fix)

    def _start_keeper(self) -> launch.Keeper:
        where, rules = self._where, self.shared.policy.network
        start_settings.require_allowed(self.record.settings, self.tenant)
        launch.require_process_list()
        try:
            self.tenant.ownership_hooks.before_launch(self.places)
            unhook = target_setup.unhook_script(self.record.hook_name)
            return launch.attach(where.url, where.headers, self.folder, rules, unhook)
        except OSError as error:
            raise StorageFailed(path=self.folder, cause=error.strerror) from error

    async def launch(self, deadline: Deadline, take_spare: TakeSpare | None = None) -> Running:
        await self.clear_away()
        record, keeper = self.record, self._start_keeper()
        try:
            await self._update(keeper=keeper, browser=None)
            self.shared.current_tab = record.current_tab
            try:
                async with asyncio.timeout_at(deadline.at):
                    browser = await self._attach(keeper, dict(record.tabs), record.next_tab)
                    tab = (await browser.titles())[self.shared.current_tab]
            except TimeoutError:
                silence = f"no answer in {deadline.ms} ms"
                raise self._failure(_ASKING if self.awaits_consent else silence) from None
            except (BrowserLost, CdpError, KeyError):
                cause = launch.cause_in_log(self.folder, "it gave no tab to work in")
                raise self._failure(cause) from None
            self._running = self._running_of(browser, None)
            # The keeper lives exactly as long as the connection, and so stands for the browser.
            await self.save_record(
                browser=keeper.process,
                hibernated=False,
                down_since=0,
                attached_context=tab.get("browserContextId", ""),
            )
        except BaseException:
            self.record = dataclasses.replace(self.record, keeper=keeper)
            await self.clear_away()
            raise
        finally:
            self.awaits_consent = False
        if record.started:
            is_same = self.shared.current_tab == record.current_tab
            text = "attached to the browser again" + "; its tab had been closed" * (not is_same)
            self.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)
        return self._running

    async def save_record(self, *arguments: Any, **changes: Any) -> None:
        if running := self.running:
            await self._hooked.save({tab.target_id for tab in running.browser.tabs.values()})
        await super().save_record(*arguments, **changes)

    async def _end_processes(self) -> None:
        keeper = self.record.keeper
        unhooks = self._keeper_has_tabs and keeper and keeper.process.find()
        self._keeper_has_tabs = False
        await super()._end_processes()
        if unhooks:
            await self._hooked.save(set())

    async def _let_go(self) -> None:
        """Ends the keeper. If it had died, another connects just to unhook the tabs."""
        await self.clear_away()
        if not self._hooked.target_ids:
            return
        with contextlib.suppress(BrokerError, TimeoutError):
            keeper = self._start_keeper()
            try:
                await self._update(keeper=keeper, browser=None)
                self._connection = Connection(keeper.broker_secret)
                async with asyncio.timeout(_UNHOOK_SECONDS):
                    await self._connection.open(keeper.port)
                    await self._hooked.attach(self._connection)
                self._keeper_has_tabs = True
            finally:
                self.record = dataclasses.replace(self.record, keeper=keeper)
                await self.clear_away()

    async def _close(self) -> None:
        if self.running:
            await self.save_record(spare_numbers=0, hibernated=True, browser=None)
        await self._let_go()

    async def remove(self) -> None:
        await self._let_go()
        await super().remove()
