"""Session and AsyncSession, and the functions that make them."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, TypeVar, Unpack

from browserd.v1.act_pb2 import ActResponse
from browserd.v1.session_pb2 import StartSessionRequest, Viewport

from .. import values
from ..program import require_name
from ..scripts.awaiting import at_once
from . import handover, lifecycle, operations
from .calling import Awaiting, Blocking, Handle, Operation, checked_timeout, translating
from .errors import misuse
from .verbs import Step, Verbs

if TYPE_CHECKING:
    from playwright import async_api, sync_api

Kind = TypeVar("Kind", bound=Handle)


class _Methods:
    start = Operation(lifecycle.start)
    end = Operation(lifecycle.end)
    snapshot = Operation(operations.snapshot)
    find = Operation(operations.find)
    act = Operation(operations.act)
    eval = Operation(operations.evaluate)
    run = Operation(operations.run)
    console = Operation(operations.console)
    network = Operation(operations.network)
    screenshot = Operation(operations.screenshot)
    call = Operation(operations.call_stub)


class Session(Blocking, _Methods, Verbs[ActResponse]):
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
            browser = at_once(handover.attach(playwright, address))
            stack.callback(browser.close)
            yield at_once(handover.current_page(browser, address))


class AsyncSession(Awaiting, _Methods, Verbs[Coroutine[Any, Any, ActResponse]]):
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


class Options(TypedDict, total=False):
    """Those of `session start`, and where the broker is. None is the same as left out."""

    url: str | None
    headed: bool | None
    viewport: tuple[int, int] | None
    profile: str | None
    idle: str | None
    expire: str | None
    allow_hosts: list[str] | None
    block_private_network: bool | None
    scripts: Literal["any", "read-only", "none"] | None
    downloads: Literal["allow", "ask", "deny"] | None
    timeout_ms: int | None
    home: str | os.PathLike[str] | None
    address: str | None
    token: str | None


def session(name: str | None = None, **options: Unpack[Options]) -> Session:
    """`with` starts it or attaches, and on leaving ends it only if it started it."""
    return _make(Session, name, options)


def async_session(name: str | None = None, **options: Unpack[Options]) -> AsyncSession:
    """`async with` starts it or attaches, and on leaving ends it only if it started it."""
    return _make(AsyncSession, name, options)


def _make(
    kind: Callable[[StartSessionRequest, dict[str, str]], Kind], name: str | None, options: Options
) -> Kind:
    if unknown := options.keys() - Options.__optional_keys__:
        raise misuse(f"{min(unknown)} is not one of: {', '.join(Options.__annotations__)}")
    if name is None:
        name = os.environ.get("BROWSERD_SESSION") or "default"
    size, profile = options.get("viewport"), options.get("profile")
    if size is not None and [type(side) for side in size] != [int, int]:
        raise misuse("viewport takes a size such as (1280, 720)")
    if isinstance(options.get("allow_hosts"), str):
        raise misuse("allow_hosts takes a list")
    with translating():
        start = StartSessionRequest(
            session=require_name(name),
            url=options.get("url"),
            headed=options.get("headed"),
            viewport=None if size is None else Viewport(width=size[0], height=size[1]),
            profile="" if profile is None else require_name(profile, "profile"),
            idle_seconds=_seconds("idle", options.get("idle")),
            expire_seconds=_seconds("expire", options.get("expire")),
            policy=values.policy(
                options.get("allow_hosts") or (),
                bool(options.get("block_private_network")),
                options.get("scripts"),
                options.get("downloads"),
            ),
            timeout_ms=checked_timeout(options.get("timeout_ms") or 0),
        )
    return kind(start, _environment(options))


def _seconds(option: str, time: str | None) -> int | None:
    return values.seconds(option, None if time is None else str(time))


def _environment(options: Options) -> dict[str, str]:
    environment = dict(os.environ)
    home, address, token = options.get("home"), options.get("address"), options.get("token")
    if home is not None:
        if address is not None:
            raise misuse("home is for a local broker and address for a shared one; give one")
        environment |= {"BROWSERD_HOME": os.fspath(home), "BROWSERD_ADDRESS": ""}
    if chosen := environment.get("BROWSERD_HOME"):
        # A later change of the working folder must not lead to another broker.
        environment["BROWSERD_HOME"] = os.path.abspath(os.path.expanduser(chosen))
    if address is not None:
        environment["BROWSERD_ADDRESS"] = address
    if token is not None:
        environment["BROWSERD_TOKEN"] = token
    return environment
