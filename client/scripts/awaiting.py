"""Lets one coroutine serve both of Playwright's APIs."""

import inspect
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


async def maybe_await(returned: Any) -> Any:
    """Returns the result of a call to either API, awaiting it if it is awaitable."""
    return await returned if inspect.isawaitable(returned) else returned


def run_sync(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Runs a coroutine that calls only the sync API, and so never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: Result = done.value
        return result
    raise RuntimeError("a script that awaits must be `async def run(page, params)`")
