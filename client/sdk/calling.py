"""Runs one piece of blocking logic as a sync method, and as an async one."""

import asyncio
import collections
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from browserd.v1.event_pb2 import Event
from browserd.v1.session_pb2 import StartSessionRequest

from ..core.public_errors import raising_public_errors
from ..core.values import checked_timeout
from ..transport.invocation import INHERITED_UMASK, Invocation, working_folder

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MAX_EVENTS = 1000


class Handle:
    """The state that Session and AsyncSession share. Creating one does not contact the broker."""

    def __init__(self, start: StartSessionRequest, environment: dict[str, str]) -> None:
        # The events that came with calls whose result has no place for them, oldest first.
        self.events: collections.deque[Event] = collections.deque(maxlen=_MAX_EVENTS)
        self._start = start
        self._environment = environment
        # A later change of the working folder must not lead to another project's session.
        self._project_folder = working_folder()
        # For each open `with` block, whether it must end the session.
        self._blocks: list[bool] = []

    @property
    def name(self) -> str:
        """The name that the session was given, or else that of its project's session."""
        return Call.of(self).session

    @name.setter
    def name(self, name: str) -> None:
        self._start.session = name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


@dataclass(repr=False, kw_only=True)
class Call(Invocation):
    """One call of a method. Each is an Invocation of its own, so that it alone can be cancelled."""

    handle: Handle

    @classmethod
    def of(cls, handle: Handle) -> "Call":
        """Returns a new call on the handle's session, from the current working folder."""
        return cls(
            [],
            working_folder(),
            handle._environment,
            INHERITED_UMASK,
            chosen_session=handle._start.session or None,
            timeout_ms=handle._start.timeout_ms,
            wants_data=True,
            project_folder=handle._project_folder,
            handle=handle,
        )

    def __repr__(self) -> str:
        """Leaves out the fields, since the environment may hold secrets."""
        return f"<Call on {self.handle.name}>"

    def set_timeout(self, timeout_ms: int) -> int:
        """Sets the time allowed, unless given 0, and returns what is in force."""
        self.timeout_ms = checked_timeout(timeout_ms) or self.timeout_ms
        return self.timeout_ms


class SyncHandle(Handle):
    def _run(self, logic: Callable[[Call], Result]) -> Result:
        """Runs `logic` with a new Call, and raises any failure as a BrowserdError."""
        with raising_public_errors():
            return logic(Call.of(self))


class AsyncHandle(Handle):
    async def _run(self, logic: Callable[[Call], Result], cancellable: bool = True) -> Result:
        """Runs the blocking `logic` in a new thread.

        Cancelling the task cancels the broker call too, unless `cancellable` is false.
        """
        call = Call.of(self)
        # In the loop's own small pool, a few long waits would hold up every other call.
        thread = ThreadPoolExecutor(1, "browserd")
        running = asyncio.wrap_future(thread.submit(logic, call))
        thread.shutdown(wait=False)
        try:
            with raising_public_errors():
                return await (running if cancellable else asyncio.shield(running))
        except asyncio.CancelledError:
            if cancellable:
                call.cancel()
            raise


class Operation(Generic[Arguments, Result]):
    """Turns a function that takes a Call into a method: blocking or async, to suit the class."""

    def __init__(self, logic: Callable[Concatenate[Call, Arguments], Result]) -> None:
        @functools.wraps(logic)
        def blocking(handle: SyncHandle, /, *args: Any, **kwargs: Any) -> Result:
            return handle._run(lambda call: logic(call, *args, **kwargs))

        @functools.wraps(logic)
        async def awaiting(handle: AsyncHandle, /, *args: Any, **kwargs: Any) -> Result:
            return await handle._run(lambda call: logic(call, *args, **kwargs))

        self._blocking, self._awaiting = blocking, awaiting

    @overload
    def __get__(self, handle: SyncHandle, owner: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(
        self, handle: AsyncHandle, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    @overload
    def __get__(self, handle: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, handle: Handle | None, owner: type) -> Callable[..., Any]:
        function = self._awaiting if issubclass(owner, AsyncHandle) else self._blocking
        return function if handle is None else MethodType(function, handle)
