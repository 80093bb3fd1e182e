"""Presses a key where the focus is."""

import asyncio

from browserd.v1.act_pb2 import Press

from ...page.reporting.grammar import inline
from .. import keys
from ..handlers import handles
from ..keyboard import press_chord
from ..step import Outcome, StepContext, best_effort


@handles("press", validate=lambda asked: keys.parse(asked.key))
async def press(step: StepContext, asked: Press) -> Outcome:
    """Presses a key. A character that goes into a secret field is not named in the outcome."""
    if keys.parse(asked.key).modifiers:
        await step.input.detect_mac()
    chord = keys.parse(asked.key, step.input.on_mac)
    is_text = len(chord.key.key) == 1 and set(chord.modifiers) <= {"Shift"}
    secret_checks = [
        best_effort(frame.page.focus_is_secret()) for frame in step.frames() if is_text
    ]
    step.secret_key = any(await asyncio.gather(*secret_checks))
    outcome = Outcome(
        f"pressed {'a key' if step.secret_key else inline(str(chord))}", needs_visible_effect=True
    )
    if asked.hold_seconds:
        outcome.did += f" for {asked.hold_seconds:g} s"
    outcome.scrolled = chord.key.key in ("PageUp", "PageDown", "Home", "End", " ")

    async def name_the_focus() -> None:
        for frame in step.frames():
            if focus := await frame.page.mention_focus():
                outcome.notes, outcome.needs_visible_effect = (
                    [f"; the focus is on {focus.text}"],
                    False,
                )

    outcome.verify = name_the_focus if chord.key.key == "Tab" else None
    await step.arm()
    step.expect(outcome)
    await press_chord(step.input, chord, asked.hold_seconds)
    return outcome
