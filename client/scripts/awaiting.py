"""Lets one coroutine serve both of Playwright's APIs."""

import inspect
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


async def settled(returned: Any) -> Any:
    """What a call to either API comes to."""
    return await returned if inspect.isawaitable(returned) else returned


def at_once(steps: Coroutine[Any, Any, Result]) -> Result:
    """Runs a coroutine that calls only the sync API, and so never suspends."""
    try:
        steps.send(None)
    except StopIteration as done:
        result: Result = done.value
        return result
    raise RuntimeError("a script that awaits must be `async def run(page, params)`")
