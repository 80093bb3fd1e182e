"""Opens and shuts a tree node, a section or a menu, by whichever part of it does that."""

from dataclasses import dataclass

from browserd.v1.act_pb2 import Target

from ..errors import WrongVerb
from ..errors.targets import NotExpanded
from ..page.values import Expandable
from . import keys
from .keyboard import press_chord
from .pointer import click_on
from .settle import settle
from .step import Outcome, StepContext, Subject


@dataclass(frozen=True)
class _ToggleMethod:
    """A click on the element with this number, or else a key that is pressed in it."""

    number: int
    key: str = ""


def _toggle_methods(plan: Expandable, owner: int, should_open: bool) -> list[_ToggleMethod]:
    """Returns the ways to toggle the element, in the order to try them.

    A method that could also select the node comes last.

    `plan` is the page's account of what the element responds to. `owner` is the number of the
    element that gets keys and plain clicks.
    """
    methods = []
    # An open menu may cover its own button, so Escape is tried before a click.
    if plan.has_popup and not should_open:
        methods.append(_ToggleMethod(owner, "Escape"))
    # `sign` is the number of the arrow or similar icon beside the element's title.
    if plan.sign:
        methods.append(_ToggleMethod(plan.sign))
    if plan.takes_arrows:
        methods.append(_ToggleMethod(owner, "ArrowRight" if should_open else "ArrowLeft"))
    if plan.takes_click:
        methods.append(_ToggleMethod(owner))
    return methods


async def _try_method(step: StepContext, subject: Subject, method: _ToggleMethod) -> None:
    """Clicks or presses the key, adds the element used to the trace, and lets the page settle."""
    part = await step.take(Target(number=method.number))
    step.identities[-1]["moves"] = [method.key or "click"]
    if not method.key:
        part.matched = subject.matched if part.number == subject.number else ""
        await click_on(step, part)
    else:
        await step.arm()
        if method.key == "Escape" or await part.page.take_focus(part.number):
            await press_chord(step.input, keys.parse(method.key))
    await settle(step)


async def set_expanded(
    step: StepContext, subject: Subject, should_open: bool, may_click_it: bool = True
) -> Outcome:
    """Expands or collapses the element, trying each method until one works.

    Without `may_click_it`, only its arrow and the keys are tried, since a click might choose it.
    """
    verb, done = ("expand", "expanded") if should_open else ("collapse", "collapsed")
    plan = await subject.page.plan_expansion(subject.number)
    plan.takes_click &= may_click_it
    # The owner is the element that declares the expanded state, if any does.
    owner = plan.owner.element.number if plan.owner else subject.number
    already = Outcome(f"already {done}:", subject, idle=True)
    if plan.is_open == should_open:
        return already
    if not (methods := _toggle_methods(plan, owner, should_open)):
        raise WrongVerb(verb=verb, element=subject.text, advice="It opens nothing: use click.")
    for method in methods:
        # `identities` lists elements for the trace. A method that fails is removed from it.
        traced = len(step.identities)
        await _try_method(step, subject, method)
        if (is_open := await subject.page.is_expanded(owner)) == should_open:
            # The outcome gives the new state, so the changes need not.
            await subject.page.mention(owner)
            return Outcome(done, subject)
        if is_open is not None and not plan.owner:
            # The element does not declare its state and was already as wanted, so undo the toggle.
            await _try_method(step, subject, method)
            del step.identities[traced:]
            return already
        del step.identities[traced:]
    raise NotExpanded(element=subject.text, verb=verb)
