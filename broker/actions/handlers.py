"""The table of handlers: the function that performs each verb of a step."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from .step import Outcome, StepContext

Perform = Callable[[StepContext, Any], Awaitable[Outcome]]
Function = TypeVar("Function", bound=Perform)


@dataclass(frozen=True)
class Handler:
    perform: Perform
    validate: Callable[[Any], object] | None
    needs_page: bool


# The key is the name of the verb's field in the `Step` message.
HANDLERS: dict[str, Handler] = {}


def handles(
    verb: str, *, validate: Callable[[Any], object] | None = None, needs_page: bool = True
) -> Callable[[Function], Function]:
    """Registers a function, which gets the step's context and the verb's message.

    `validate` gets that message before any step of the call runs, and raises BadRequest to refuse
    them all. Without `needs_page`, the verb also works on a tab that is loading or has crashed.
    """

    def register(perform: Function) -> Function:
        HANDLERS[verb] = Handler(perform, validate, needs_page)
        return perform

    return register
