"""Opens and shuts a tree node, a section or a menu, by whichever part of it does that."""

from dataclasses import dataclass

from browserd.v1.act_pb2 import Target

from ..errors import WrongVerb
from ..errors.targets import NotExpanded
from ..page.values import Expandable
from . import keys
from .keyboard import strike
from .pointer import click_on
from .settle import settle
from .step import Outcome, StepContext, Subject


@dataclass(frozen=True)
class _Way:
    """A click on the element with this number, or else a key that is pressed in it."""

    number: int
    key: str = ""


def _ways(plan: Expandable, owner: int, wanted: bool) -> list[_Way]:
    """In the order in which they are tried. One that could also choose the node comes last."""
    ways = []
    # An open menu may keep the pointer from its own button.
    if plan.has_popup and not wanted:
        ways.append(_Way(owner, "Escape"))
    if plan.sign:
        ways.append(_Way(plan.sign))
    if plan.takes_arrows:
        ways.append(_Way(owner, "ArrowRight" if wanted else "ArrowLeft"))
    if plan.takes_click:
        ways.append(_Way(owner))
    return ways


async def _try(step: StepContext, subject: Subject, way: _Way) -> None:
    """Adds the element that it has used to the trace."""
    part = await step.take(Target(number=way.number))
    step.identities[-1]["moves"] = [way.key or "click"]
    if not way.key:
        part.matched = subject.matched if part.number == subject.number else ""
        await click_on(step, part)
    else:
        await step.arm()
        if way.key == "Escape" or await part.page.take_focus(part.number):
            await strike(step.input, keys.parse(way.key))
    await settle(step)


async def set_expanded(step: StepContext, subject: Subject, wanted: bool) -> Outcome:
    verb, done = ("expand", "expanded") if wanted else ("collapse", "collapsed")
    plan = await subject.page.plan_expansion(subject.number)
    owner = plan.owner.element.number if plan.owner else subject.number
    already = Outcome(f"already {done}:", subject, idle=True)
    if plan.is_open == wanted:
        return already
    if not (ways := _ways(plan, owner, wanted)):
        raise WrongVerb(verb=verb, element=subject.text, advice="It opens nothing: use click.")
    for way in ways:
        traced = len(step.identities)
        await _try(step, subject, way)
        if (is_open := await subject.page.is_expanded(owner)) == wanted:
            # The outcome gives the new state, so the changes need not.
            await subject.page.mention(owner)
            return Outcome(done, subject)
        if is_open is not None and not plan.owner:
            # It does not say whether it is open, and has turned out to have been as was wanted.
            await _try(step, subject, way)
            del step.identities[traced:]
            return already
        del step.identities[traced:]
    raise NotExpanded(element=subject.text, verb=verb)
