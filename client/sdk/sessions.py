"""Session and AsyncSession, and the functions that make them."""

import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from browserd.v1.act_pb2 import ActResponse
from browserd.v1.session_pb2 import StartSessionRequest

from ..core import controlling, inspecting, reading, videos
from ..core.public_errors import raising_public_errors
from ..core.python_options import Options, read_options
from ..core.verbs import Step, Verbs
from ..scripts.awaiting import run_sync
from . import handover, lifecycle, operations
from .calling import AsyncHandle, Handle, Operation, SyncHandle

if TYPE_CHECKING:
    from playwright import async_api, sync_api

Kind = TypeVar("Kind", bound=Handle)


class _Methods:
    start = Operation(lifecycle.start)
    end = Operation(lifecycle.end)
    snapshot = Operation(reading.snapshot)
    find = Operation(operations.find)
    act = Operation(operations.act)
    eval = Operation(operations.evaluate)
    run = Operation(operations.run)
    console = Operation(operations.console)
    network = Operation(inspecting.network)
    screenshot = Operation(operations.screenshot)
    clipboard = Operation(controlling.clipboard)
    emulate = Operation(controlling.emulate)
    read_download = Operation(inspecting.read_download)
    layout = Operation(inspecting.layout)
    a11y = Operation(inspecting.a11y)
    performance = Operation(inspecting.performance)
    start_recording = Operation(videos.start_recording)
    stop_recording = Operation(operations.stop_recording)
    recheck = Operation(operations.recheck)
    call = Operation(operations.call_stub)


class Session(SyncHandle, _Methods, Verbs[ActResponse]):
    """A named browser, from `browserd.session`. Threads may share its methods."""

    def __enter__(self) -> Self:
        self._run(lifecycle.enter)
        return self

    def __exit__(self, *_: object) -> None:
        self._run(lifecycle.leave)

    def _perform(self, step: Step) -> ActResponse:
        return self.act(step)

    @contextlib.contextmanager
    def page(self, playwright: "sync_api.Playwright | None" = None) -> Iterator["sync_api.Page"]:
        """The current tab as a Playwright page. Pass your `playwright` if one is running."""
        from playwright.sync_api import sync_playwright

        with contextlib.ExitStack() as stack:
            address = self._run(handover.lend)
            stack.callback(self._run, handover.take_back)
            playwright = playwright or stack.enter_context(sync_playwright())
            browser = run_sync(handover.attach(playwright, address))
            stack.callback(browser.close)
            yield run_sync(handover.current_page(browser, address))


class AsyncSession(AsyncHandle, _Methods, Verbs[Coroutine[Any, Any, ActResponse]]):
    """A named browser, from `browserd.async_session`. Cancelling a task cancels its call."""

    async def __aenter__(self) -> Self:
        await self._run(lifecycle.enter)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._run(lifecycle.leave, cancellable=False)

    def _perform(self, step: Step) -> Coroutine[Any, Any, ActResponse]:
        return self.act(step)

    @contextlib.asynccontextmanager
    async def page(
        self, playwright: "async_api.Playwright | None" = None
    ) -> AsyncIterator["async_api.Page"]:
        """The current tab as a Playwright page. Pass your `playwright` if one is running."""
        from playwright.async_api import async_playwright

        async with contextlib.AsyncExitStack() as stack:
            address = await self._run(handover.lend)
            stack.push_async_callback(self._run, handover.take_back, cancellable=False)
            playwright = playwright or await stack.enter_async_context(async_playwright())
            browser = await handover.attach(playwright, address)
            stack.push_async_callback(browser.close)
            yield await handover.current_page(browser, address)


def session(name: str | None = None, **options: Unpack[Options]) -> Session:
    """`with` starts it or attaches, and on leaving ends it only if it started it."""
    return _make(Session, name, options)


def async_session(name: str | None = None, **options: Unpack[Options]) -> AsyncSession:
    """`async with` starts it or attaches, and on leaving ends it only if it started it."""
    return _make(AsyncSession, name, options)


def _make(
    kind: Callable[[StartSessionRequest, dict[str, str]], Kind], name: str | None, options: Options
) -> Kind:
    with raising_public_errors():
        return kind(*read_options(name, options))
