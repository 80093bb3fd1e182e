"""Opens and shuts tree nodes, sections and menus."""

from browserd.v1.act_pb2 import Target

from ..expanding import set_expanded
from ..handlers import handles
from ..step import Outcome, StepContext


async def _toggle(step: StepContext, target: Target, should_open: bool) -> Outcome:
    """Finds the element and expands or collapses it, unless it is already so.

    If a click takes the page away first, the outcome is only "clicked".
    """
    subject = await step.take(target)
    step.expect(Outcome("clicked", subject))
    return await set_expanded(step, subject, should_open)


@handles("expand")
async def expand(step: StepContext, target: Target) -> Outcome:
    return await _toggle(step, target, True)


@handles("collapse")
async def collapse(step: StepContext, target: Target) -> Outcome:
    return await _toggle(step, target, False)
