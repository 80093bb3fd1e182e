"""Presses a key where the focus is."""

import asyncio

from browserd.v1.act_pb2 import Press

from ...page.reporting.grammar import inline
from .. import keys
from ..handlers import handles
from ..keyboard import strike
from ..step import Outcome, StepContext, bystander


@handles("press", validate=lambda asked: keys.parse(asked.key))
async def press(step: StepContext, asked: Press) -> Outcome:
    if keys.parse(asked.key).modifiers:
        await step.input.learn_system()
    chord = keys.parse(asked.key, step.input.on_mac)
    is_text = len(chord.key.key) == 1 and set(chord.modifiers) <= {"Shift"}
    questions = [bystander(frame.page.focus_is_secret()) for frame in step.frames() if is_text]
    step.secret_key = any(await asyncio.gather(*questions))
    outcome = Outcome(f"pressed {'a key' if step.secret_key else inline(str(chord))}", blind=True)
    outcome.did += f" for {asked.hold_seconds:g} s" * bool(asked.hold_seconds)
    outcome.scrolled = chord.key.key in ("PageUp", "PageDown", "Home", "End", " ")

    async def name_the_focus() -> None:
        for frame in step.frames():
            if focus := await frame.page.mention_focus():
                outcome.notes, outcome.blind = [f"; the focus is on {focus.text}"], False

    outcome.verify = name_the_focus if chord.key.key == "Tab" else None
    await step.arm()
    step.expect(outcome)
    await strike(step.input, chord, asked.hold_seconds)
    return outcome
