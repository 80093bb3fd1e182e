"""`fill` on an ARIA slider, a spin button or a star rating, none of which takes text."""

import asyncio
import contextlib
import math

from browserd.v1.act_pb2 import Target

from ..errors import BadValue, ElementDisabled, InputRejected, NotReady, ReadOnly
from ..page.values import Aim, Point, SliderState
from . import keys
from .aiming import ANY_PART, aim_and_arm
from .frame_points import to_tab_viewport
from .keyboard import press_chord
from .pointer import Mouse, click_on
from .settle import settle
from .step import Outcome, StepContext, Subject

# Each pair raises and lowers the value, unless the page has them the other way round.
_KEY_PAIRS = (("ArrowRight", "ArrowLeft"), ("ArrowUp", "ArrowDown"))
# A slider that is more steps than this from its goal is dragged most of the way.
_MAX_STEPS_BY_KEYS = 60
_MAX_KEYS_AT_ONCE = 200
_MAX_DRAGS = 6
_MAX_TEXT_VALUES = 200


def _number_in(text: str) -> float | None:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return None


def _equals_goal(now: float | None, goal: float) -> bool:
    return now is not None and math.isclose(now, goal, rel_tol=1e-9, abs_tol=1e-9)


class _Slider:
    """Moves one slider to a value, by arrow keys and by dragging."""

    def __init__(self, step: StepContext, subject: Subject, text: str, state: SliderState) -> None:
        self._step = step
        self._subject = subject
        self._text = text
        self.state = state
        # These are the keys that raise and lower the value, and its step, once known.
        self.keys = ("", "")
        self._step_size = 0.0

    @property
    def now(self) -> float:
        return self.state.now or 0

    async def read(self) -> None:
        """Lets the page settle, and refreshes `state`."""
        await settle(self._step)
        self.state = await self._subject.page.slider_state(self._subject.number, self._text)

    async def _press(self, key: str, times: int = 1) -> float:
        """Presses a key on the slider, and returns by how much the value changed."""
        before = self.now
        for _ in range(times):
            # The page may draw the thumb anew at each step, and keys must reach nothing else.
            if not await self._subject.page.take_focus(self._subject.number):
                break
            await press_chord(self._step.input, keys.parse(key))
        await self.read()
        return self.now - before

    async def learn_keys(self, upwards: bool) -> bool:
        """Presses arrow keys until one moves the slider, and returns whether any did.

        It sets `keys` and the step size. `upwards` says to try the key that should raise the value
        first.
        """
        for pair in _KEY_PAIRS:
            for key, opposite in (pair, pair[::-1]) if upwards else (pair[::-1], pair):
                was_empty = self.state.now is None
                moved = await self._press(key)
                if was_empty and self.state.now is not None:
                    moved = await self._press(key)
                if moved:
                    self.keys = (key, opposite) if moved > 0 else (opposite, key)
                    self._step_size = abs(moved)
                    return True
        return False

    def steps_to(self, goal: float) -> int:
        """Returns how many key presses lie between the slider's value and the goal."""
        return round(abs(goal - self.now) / self._step_size)

    async def step_to(self, goal: float) -> None:
        """Presses keys until the value is at the goal, or they bring it no nearer."""
        visited: set[float] = set()
        while not _equals_goal(self.state.now, goal) and self.now not in visited:
            visited.add(self.now)
            times = min(max(self.steps_to(goal), 1), _MAX_KEYS_AT_ONCE)
            if moved := await self._press(self.keys[goal < self.now], times):
                self._step_size = abs(moved) / times

    async def step_to_text(self) -> None:
        """Steps down through the values and then up, until the slider shows the wanted text."""
        for key in reversed(self.keys):
            for _ in range(_MAX_TEXT_VALUES):
                if self.state.has_text or not await self._press(key):
                    break

    async def drag_to(self, goal: float, exactly: bool = False) -> None:
        """Drags the thumb to where the goal should lie, and drags again to correct the error.

        Unless it must get there `exactly`, it stops once a few keys can do the rest.
        """
        low, high = self.state.min, self.state.max
        if not self.state.track or low is None or high is None or high <= low:
            return
        fraction = (goal - low) / (high - low)
        for _ in range(_MAX_DRAGS):
            before = self.now
            await self._drag(fraction)
            is_near = self._step_size and self.steps_to(goal) <= _MAX_STEPS_BY_KEYS // 4
            if (
                _equals_goal(self.state.now, goal)
                or (is_near and not exactly)
                or not self.state.track
            ):
                return
            # The drag changed nothing although the goal is over 5% away, so dragging does not work.
            if before == self.now and abs(goal - before) > (high - low) / 20:
                return
            fraction += (goal - self.now) / (high - low)

    async def _drag(self, fraction: float) -> None:
        """Drags the thumb to this fraction of the track's length."""
        step, subject = self._step, self._subject
        start = await aim_and_arm(step, subject, ANY_PART)
        # Aiming may have scrolled the track.
        if not (track := (await subject.page.slider_state(subject.number, "")).track):
            return
        first, last = track
        goal = Aim(first.x + (last.x - first.x) * fraction, first.y + (last.y - first.y) * fraction)
        with contextlib.suppress(NotReady):
            end, mouse = await to_tab_viewport(subject.place, subject.text, goal), Mouse(step.input)
            await asyncio.gather(mouse.move(start), mouse.down(start))
            for point in (Point((start.x + end.x) / 2, (start.y + end.y) / 2), end):
                await mouse.move(point)
            await subject.page.next_frame()
            await mouse.up(end)
        await self.read()


def _require_usable(subject: Subject) -> None:
    if subject.field.readonly:
        raise ReadOnly(element=subject.text, advice="See what the page needs first.")


async def set_slider(step: StepContext, subject: Subject, text: str) -> Outcome:
    """Sets a slider to a number, or to the value that it describes with this text."""
    _require_usable(subject)
    state = await subject.page.slider_state(subject.number, text)
    goal = _number_in(text)
    low = -math.inf if state.min is None else state.min
    high = math.inf if state.max is None else state.max
    # A number must be in range. Other text needs a slider that describes its value in words.
    if not (state.has_text or (state.text if goal is None else low <= goal <= high)):
        limits = "".join(
            f" {word} {bound:g}"
            for word, bound in (("from", low), ("to", high))
            if math.isfinite(bound)
        )
        raise BadValue(element=subject.text, format=f"a number{limits}")
    try:
        await aim_and_arm(step, subject, ANY_PART)
    except NotReady as obstacle:
        # One thumb may lie under the other, and keys reach it all the same.
        if isinstance(obstacle, ElementDisabled) or not await subject.page.is_behind_peer(
            subject.number
        ):
            raise
        await step.arm()
    outcome = step.expect(Outcome("filled", subject, manner="steps"))
    slider, start = _Slider(step, subject, text, state), state.now

    def is_there() -> bool:
        return slider.state.has_text if goal is None else _equals_goal(slider.state.now, goal)

    # A popup may close if its field loses the focus. A press lets the page decide where that goes.
    may_use_keys = True
    if state.is_in_fields_popup and goal is not None and not is_there():
        await slider.drag_to(goal, exactly=True)
        may_use_keys = slider.state.takes_keys or not slider.state.is_in_fields_popup
    if may_use_keys and not is_there():
        has_keys = await slider.learn_keys(upwards=goal is None or goal > slider.now)
        if goal is not None:
            if not has_keys or slider.steps_to(goal) > _MAX_STEPS_BY_KEYS:
                await slider.drag_to(goal)
            if has_keys:
                await slider.step_to(goal)
            # A pointer may reach the values that lie between the steps of the keys.
            if has_keys and not is_there() and slider.steps_to(goal) <= 1:
                await slider.drag_to(goal, exactly=True)
        elif has_keys:
            await slider.step_to_text()
            if not is_there() and start is not None:
                await slider.step_to(start)
    step.identities[0]["moves"] = [key for key in slider.keys if key]
    subject.update(await subject.page.mention(subject.number))
    if not is_there():
        advice = (
            "It has no such value, or something else limits it."
            if may_use_keys
            else "It takes no keys, and the pointer brings it no nearer."
        )
        raise InputRejected(element=subject.text, advice=advice)
    return outcome


async def set_rating(step: StepContext, subject: Subject, text: str) -> Outcome:
    """Chooses the star that `text` names in a rating."""
    _require_usable(subject)
    rating = await subject.page.rating_of(subject.number, text)
    score = f"{rating.score:g} of {rating.best:g}"
    # Many ratings are cleared by a click on the star that is already chosen.
    if rating.is_chosen:
        return Outcome(f"already rated {score}:", subject, idle=True, manner="stars")
    did = f"clicked star {score} in" if rating.is_chosen is None else f"rated {score} in"
    outcome = step.expect(
        Outcome(did, subject, needs_visible_effect=rating.is_chosen is None, manner="stars")
    )
    star = await step.take(Target(number=rating.star))
    await step.arm()
    # Half a star may have no area until it is hovered, but its radio takes a key.
    if rating.is_native and await star.page.take_focus(star.number):
        step.identities[-1]["moves"] = ["Space"]
        await press_chord(step.input, keys.parse("Space"))
    else:
        await click_on(step, star)

    async def verify() -> None:
        if (await subject.page.rating_of(subject.number, text)).is_chosen is False:
            raise InputRejected(element=subject.text, advice="See what the page needs first.")

    outcome.verify = verify
    return outcome
