"""A session's hold on somebody else's browser. Only the keeper is ever started or ended."""

import asyncio
import dataclasses
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from browserd.v1 import event_pb2

from ..cdp.connection import CdpError, Json
from ..chromium import launch
from ..config import is_loopback
from ..errors import BrokerError, BrowserLost, StorageFailed
from ..errors.attaching import AttachedBrowserGone, AttachFailed
from ..page.tabs.attached_browser import AttachedBrowser
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..page.tabs.tab import Tab
from . import start_settings
from .browser_process import BrowserProcess, Running, TakeSpare
from .checkpointer import Checkpointer
from .checkpoints import Checkpoint
from .records import Attachment, Record
from .tenant import Tenant

_SHORTEST_TOKEN = 12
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

    def _running_of(self, browser: Browser, last: Checkpoint | None) -> Running:
        return Running(browser, _NoCheckpoints(browser, self.places.logins, None, self.publish))

    async def _begin(self, browser: Browser) -> None:
        """Touches nothing until it knows that this is the same browser as before."""
        self.awaits_consent = False
        targets = (await browser.connection.root.call("Target.getTargets"))["targetInfos"]
        contexts = {target.get("browserContextId") for target in targets}
        if self.record.attached_context not in ("", *contexts) and targets:
            raise self._failure("another browser is there now")
        await browser.attach()

    def _failure(self, cause: str) -> BrokerError:
        if self.record.started:
            return AttachedBrowserGone(address=self._where.address, cause=cause)
        fix = "Click Allow in its window, and start again." if cause == _ASKING else _SWITCH_ON
        return AttachFailed(address=self._where.address, cause=cause, fix=fix)

    async def launch(self, deadline: Deadline, take_spare: TakeSpare | None = None) -> Running:
        await self.clear_away()
        where, record = self._where, self.record
        start_settings.require_allowed(record.settings, self.tenant)
        launch.require_process_list()
        try:
            self.tenant.ownership_hooks.before_launch(self.places)
            keeper = launch.attach(
                where.url, where.headers, self.folder, self.shared.policy.network
            )
        except OSError as error:
            raise StorageFailed(path=self.folder, cause=error.strerror) from error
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

    async def _close(self) -> None:
        if self.running:
            await self.save_record(spare_numbers=0, hibernated=True, browser=None)
        await self.clear_away()
