"""Sets an ARIA slider or spin button, as `session act fill` does."""

import math

from playwright.sync_api import Locator

READ_SLIDER = r"""async (el) => {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return [parseFloat(el.ariaValueNow ?? (el.ariaValueText || el.textContent)), el.ariaValueText ?? ""];
}"""
# This gives the bounds, and the offsets of the track's two ends from the middle of the thumb.
READ_TRACK = r"""(el) => {
  const isUpright = el.ariaOrientation === "vertical";
  const isTrack = ({ width, height }) => isUpright ? height > Math.max(3 * width, 40) : width > Math.max(3 * height, 40);
  let track = el;
  while (!isTrack(track.getBoundingClientRect()) && (track.parentElement ?? track.getRootNode().host))
    track = track.parentElement ?? track.getRootNode().host;
  const box = track.getBoundingClientRect(), thumb = el.getBoundingClientRect();
  const ends = isUpright
    ? [box.bottom, box.top].map((y) => [0, y - thumb.y - thumb.height / 2])
    : [box.left, box.right].map((x) => [x - thumb.x - thumb.width / 2, 0]);
  if (!isUpright && getComputedStyle(el).direction === "rtl") ends.reverse();
  return [Number(el.ariaValueMin ?? 0), Number(el.ariaValueMax ?? 100), ...ends];
}"""


def slider_has(slider: Locator, value: object) -> bool:
    """Returns whether a slider stands at this number, or describes its value with this text."""
    now, text = slider.evaluate(READ_SLIDER)
    try:
        return math.isclose(now, float(str(value)), abs_tol=1e-9)
    except ValueError:
        return bool(text.casefold().split() == str(value).casefold().split())


def step_slider(slider: Locator, value: object, up: str, down: str) -> None:
    """Presses the keys that raise and lower a slider until it has the value."""
    try:
        goal = float(str(value))
    except ValueError:
        goal = None
    # A value in words may lie on either side, so the slider goes to its lower end first.
    for key in (down, up):
        for _ in range(2000):
            if slider_has(slider, value):
                return
            before = slider.evaluate(READ_SLIDER)[0]
            if goal is not None and (before < goal if key == down else before > goal):
                break
            slider.press(key)
            if slider.evaluate(READ_SLIDER)[0] == before:
                break
    raise AssertionError(f"the slider stands at {slider.evaluate(READ_SLIDER)[0]}, not {value}")


def drag_slider(slider: Locator, value: object) -> None:
    """Drags a slider's thumb to where the value should lie, and again to correct the error."""
    mouse, error = slider.page.mouse, 0.0
    for _ in range(7):
        if slider_has(slider, value):
            return
        slider.hover()
        low, high, first, last = slider.evaluate(READ_TRACK)
        if not (box := slider.bounding_box()):
            break
        share = (float(str(value)) + error - low) / (high - low)
        x, y = (start + (end - start) * share for start, end in zip(first, last, strict=True))
        mouse.down()
        mouse.move(box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y, steps=3)
        mouse.up()
        error += float(str(value)) - slider.evaluate(READ_SLIDER)[0]
    raise AssertionError(f"the slider stands at {slider.evaluate(READ_SLIDER)[0]}, not {value}")
