"""Selects text, with the pointer wherever a person could."""

import asyncio

from browserd.v1.act_pb2 import Highlight

from ...errors import NotSelectable
from ...page.reporting.grammar import quoted
from ...page.values import Aim, HighlightPlan, Point
from ..aiming import ANYWHERE, aim
from ..frame_points import to_tab_viewport
from ..handlers import handles
from ..keyboard import select_all
from ..pointer import Mouse, click_on
from ..step import Outcome, StepContext, Subject


@handles("highlight")
async def highlight(step: StepContext, asked: Highlight) -> Outcome:
    """Selects a text within an element, or all of its text.

    It raises NotSelectable if the page puts another selection in its place at once.
    """
    subject = await step.take(asked.target)
    text = asked.text if asked.text.strip() else ""
    page = subject.page
    await aim(step, subject, ANYWHERE)
    plan = await page.plan_highlight(subject.number, text)
    what = f"{quoted(step.secrets.mask(text), 48)} in" if text else "all the text of"
    outcome = Outcome(f"highlighted {what}", subject)
    if plan.matches > 1:
        outcome.notes.append(f" (the first of {plan.matches})")
    step.expect(outcome)
    if not await _select(step, subject, plan, whole=not text):
        raise NotSelectable(element=subject.text, why="the page put another selection in its place")

    async def verify() -> None:
        # A page that annotates text may take the selection over, and that is no failure.
        if plan.by != "keys" and not await page.holds_planned(not text):
            outcome.notes.append("; the page has since changed the selection")

    outcome.verify = verify
    return outcome


async def _select(step: StepContext, subject: Subject, plan: HighlightPlan, whole: bool) -> bool:
    """Selects the planned text, and returns whether it was selected before the page reacted.

    `whole` says that all of the element's text is wanted.

    `plan.by` says how: by dragging the pointer from `plan.start` to `plan.end`, by the keys for
    "select all", or by script, after a click if the text is in a field.
    """
    page = subject.page
    if plan.start and plan.end:
        return await _drag_over_text(
            step, subject, plan.start, plan.end, plan.by == "pointer", whole
        )
    if plan.by in ("keys", "field"):
        await click_on(step, subject)
    else:
        await step.arm()
    if plan.by == "keys":
        await select_all(step.input)
        return True
    await step.input.in_page(page.select_planned())
    return await page.holds_planned(whole)


async def _drag_over_text(
    step: StepContext, subject: Subject, first: Point, last: Point, make_exact: bool, whole: bool
) -> bool:
    """Drags from `first` to `last`, and returns whether the planned text is selected.

    With `make_exact`, a script corrects the selection before the button is released, since pages
    read the selection on release.
    """
    page, mouse = subject.page, Mouse(step.input)
    start, end = [
        await to_tab_viewport(subject.place, subject.text, Aim(point.x, point.y))
        for point in (first, last)
    ]
    await step.arm()
    if make_exact:
        await step.input.in_page(page.clear_selection())
    middle = Point((start.x + end.x) / 2, (start.y + end.y) / 2)
    await asyncio.gather(mouse.move(start), mouse.down(start), mouse.move(middle), mouse.move(end))
    try:
        if make_exact:
            await step.input.in_page(page.select_planned())
            return await page.holds_planned(whole)
    finally:
        await mouse.up(end)
    await page.next_frame()
    return await page.holds_planned(whole)
