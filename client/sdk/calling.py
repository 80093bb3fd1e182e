"""Runs one piece of blocking logic as a sync method, and as an async one."""

import asyncio
import collections
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from browserd.v1.event_pb2 import Event
from browserd.v1.session_pb2 import StartSessionRequest

from ..core.public_errors import translating
from ..core.values import checked_timeout
from ..transport.invocation import Invocation, working_folder

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MOST_EVENTS = 1000
# Reading the process's umask would change it for other threads. To `subprocess`, this keeps it.
_INHERITED_UMASK = -1


class Handle:
    """What both kinds of session know. Making one calls nothing."""

    def __init__(self, start: StartSessionRequest, environment: dict[str, str]) -> None:
        # Those that came with calls whose result has no place for them, oldest first.
        self.events: collections.deque[Event] = collections.deque(maxlen=_MOST_EVENTS)
        self._start = start
        self._environment = environment
        # A later change of the working folder must not lead to another project's session.
        self._project_folder = working_folder()
        # For each open `with` block, whether it must end the session.
        self._blocks: list[bool] = []

    @property
    def name(self) -> str:
        """The one that it was given, or else that of its project's session."""
        return Call(self).session

    @name.setter
    def name(self, name: str) -> None:
        self._start.session = name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class Call(Invocation):
    """One call of a method. Each is an Invocation of its own, so that it alone can be cancelled."""

    def __init__(self, handle: Handle) -> None:
        super().__init__([], working_folder(), handle._environment, _INHERITED_UMASK)
        self.chosen_session = handle._start.session or None
        self.project_folder, self.timeout_ms = handle._project_folder, handle._start.timeout_ms
        self.wants_data = True
        self.handle = handle

    def __repr__(self) -> str:
        """The environment may hold secrets."""
        return f"<Call on {self.handle.name}>"

    def allow(self, timeout_ms: int) -> int:
        """Sets the time allowed, unless given 0, and returns what is in force."""
        self.timeout_ms = checked_timeout(timeout_ms) or self.timeout_ms
        return self.timeout_ms


class Blocking(Handle):
    def _run(self, logic: Callable[[Call], Result]) -> Result:
        with translating():
            return logic(Call(self))


class Awaiting(Handle):
    async def _run(self, logic: Callable[[Call], Result], cancellable: bool = True) -> Result:
        call = Call(self)
        # In the loop's own small pool, a few long waits would hold up every other call.
        thread = ThreadPoolExecutor(1, "browserd")
        running = asyncio.wrap_future(thread.submit(logic, call))
        thread.shutdown(wait=False)
        try:
            with translating():
                return await (running if cancellable else asyncio.shield(running))
        except asyncio.CancelledError:
            if cancellable:
                call.cancel()
            raise


class Operation(Generic[Arguments, Result]):
    """A function of a Call, as a method: plain on a Blocking, and a coroutine on an Awaiting."""

    def __init__(self, logic: Callable[Concatenate[Call, Arguments], Result]) -> None:
        @functools.wraps(logic)
        def blocking(handle: Blocking, /, *args: Any, **kwargs: Any) -> Result:
            return handle._run(lambda call: logic(call, *args, **kwargs))

        @functools.wraps(logic)
        async def awaiting(handle: Awaiting, /, *args: Any, **kwargs: Any) -> Result:
            return await handle._run(lambda call: logic(call, *args, **kwargs))

        self._blocking, self._awaiting = blocking, awaiting

    @overload
    def __get__(self, handle: Blocking, owner: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(
        self, handle: Awaiting, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    @overload
    def __get__(self, handle: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, handle: Handle | None, owner: type) -> Callable[..., Any]:
        function = self._awaiting if issubclass(owner, Awaiting) else self._blocking
        return function if handle is None else MethodType(function, handle)
