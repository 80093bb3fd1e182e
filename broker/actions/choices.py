"""Selects and boxes, and which verb suits which element."""

from collections.abc import Awaitable

from browserd.v1.act_pb2 import Select, Target

from ..cdp.connection import Json
from ..errors import InputRejected, WrongVerb
from .acting import Acting, Done, Subject, after_input
from .aiming import aim
from .pointer import click_on
from .settle import settle

_ADVICE = {
    "text": "Use fill or type, and then click any option that appears.",
    "picked": "Use fill.",
    "option": "Use select.",
    "tick": "Use check or uncheck.",
    "file": "Use upload.",
    "nothing": "Click it, and use what that opens.",
}


async def require(subject: Subject, verb: str, *takes: str) -> Json:
    """The field's facts, if it takes a value in one of these ways."""
    facts: Json = await subject.frame.call("fieldFacts", subject.number)
    if facts["takes"] not in takes:
        opens_list = facts["readonly"] or (facts["takes"] == "text" and not facts["holdsText"])
        advice = _ADVICE["nothing" if verb == "select" and opens_list else facts["takes"]]
        raise WrongVerb(verb=verb, element=subject.text, advice=advice)
    return facts


async def confirm(acting: Acting, subject: Subject, setting: Awaitable[object]) -> None:
    """`setting` gives the value that the element should hold once the page has settled."""
    with after_input():
        wanted = await setting
        acting.sent = True
        found = await subject.frame.call("confirmValue", subject.number, wanted)
        subject.update(found)
        await settle(acting)
        # A box that stands for a request may turn only when that has been answered.
        with after_input():
            found = await subject.frame.call("confirmValue", subject.number, wanted)
            subject.update(found)
        if (
            found["verdict"] == "rejected"
            and acting.document == acting.tab.documents
            and not acting.tab.obstacle()
        ):
            raise InputRejected(element=subject.text, advice="See what the page needs first.")
    acting.sent = True


async def select(acting: Acting, step: Select) -> Done:
    subject = await acting.take(step.target)
    await require(subject, "select", "option")
    await aim(acting, subject, anyPart=True)
    await acting.arm()
    await confirm(acting, subject, subject.frame.call("choose", subject.number, list(step.labels)))
    return Done(f"selected {subject.text}", subject)


async def _set_box(acting: Acting, target: Target, verb: str, wanted: bool) -> Done:
    subject = await acting.take(target)
    facts = await require(subject, verb, "tick")
    if facts["checked"] == wanted:
        subject.update(await subject.frame.call("mention", subject.number))
        return Done(f"already {verb}ed: {subject.text}", subject)
    if not wanted and subject.described[1] == "radio":
        raise WrongVerb(verb=verb, element=subject.text, advice="Check another of its group.")
    await click_on(acting, subject)

    async def clicked() -> bool:
        # A box that was neither on nor off may have gone the other way.
        if facts["checked"] == "mixed":
            now = await subject.frame.call("fieldFacts", subject.number)
            if now["checked"] == (not wanted):
                await click_on(acting, subject)
        return wanted

    await confirm(acting, subject, clicked())
    if acting.shared.dialog:
        return Done(f"clicked {subject.text}, which waits on a dialog", subject)
    return Done(f"{verb}ed {subject.text}", subject)


async def check(acting: Acting, target: Target) -> Done:
    return await _set_box(acting, target, "check", True)


async def uncheck(acting: Acting, target: Target) -> Done:
    return await _set_box(acting, target, "uncheck", False)
