"""A person at the live view, played by Playwright, and the races that the view must never lose."""

import contextlib
import os
import re
import shlex

from playwright.sync_api import expect, sync_playwright

from .cli import BROWSERS, OFFLINE
from .site import ROOT
from .waiting import until

_COLOUR = """(image) => {
  if (!image.naturalWidth || image.hidden) return null;
  const canvas = new OffscreenCanvas(1, 1).getContext('2d');
  canvas.drawImage(image, 300, 300, 1, 1, 0, 0, 1, 1);
  return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)].map((one) => +(one > 128)).join('');
}"""
_COLOURS = {"100": "red", "010": "lime", "001": "blue"}
_MIDDLE = """(() => {{
  const box = document.querySelector({selector!r}).getBoundingClientRect();
  return [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight];
}})()"""
_SMALL_TARGETS = """[...document.querySelectorAll('button, input, select')].filter((el) => {
  const {width, height} = el.getBoundingClientRect();
  return el.checkVisibility() && Math.min(width, height) < 44;
}).map((el) => el.outerHTML)"""
_VIOLATIONS = """axe.run({preload: false, resultTypes: ['violations']})
  .then((results) => results.violations)"""
_TOUCH = {"has_touch": True, "is_mobile": True, "device_scale_factor": 1}
DEVICES = {
    "desk": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 390, "height": 664}, **_TOUCH},
    "sideways": {"viewport": {"width": 750, "height": 340}, **_TOUCH},
}


@contextlib.contextmanager
def persons_browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        program = BROWSERS["shell"] or BROWSERS["full"]
        yield playwright.chromium.launch(executable_path=program, args=shlex.split(OFFLINE))


@contextlib.contextmanager
def person_at(browser, device):
    """Gives a page of the person's own browser, in which no script may fail."""
    permissions, errors = ["clipboard-read", "clipboard-write"], []
    with browser.new_context(permissions=permissions, **DEVICES[device]) as context:
        context.on("weberror", lambda failed: errors.append(failed.error))
        yield context.new_page()
    assert not errors, errors


def has_touch(person):
    return person.viewport_size["width"] < DEVICES["desk"]["viewport"]["width"]


def picture(person):
    return person.get_by_alt_text("The session's page")


def button(person, name):
    return person.get_by_role("button", name=name, exact=True)


def press(target, **options):
    """Clicks, or on a phone taps."""
    (target.tap if has_touch(target.page) else target.click)(**options)


def click_at(person, across, down, **options):
    expect(screen := picture(person)).to_be_visible()
    box = screen.bounding_box()
    press(screen, position={"x": box["width"] * across, "y": box["height"] * down}, **options)


def read(cli, script):
    return cli("eval", "--read-only", script).json


def click_on(cli, person, selector):
    """Presses the place in the picture where the session's page has this element."""
    click_at(person, *read(cli, _MIDDLE.format(selector=selector)))


def open_keyboard(person):
    if has_touch(person):
        press(button(person, "Keyboard"))


def link_of(waiting):
    return re.search(r"http\S+(?=</sys>)", waiting.stderr.readline())[0]


def handed_off(cli, person, *flags, reason="Please choose a day for the delivery"):
    """Gives the waiting command and its link, once the person has opened that."""
    waiting = cli.spawn("handoff", reason, *flags)
    person.goto(link := link_of(waiting))
    expect(button(person, "Done")).to_be_visible()
    expect(picture(person)).to_be_visible()
    return waiting, link


def answer(person, text):
    person.get_by_label("Answer").fill(text)
    press(button(person, "Done"))


def assert_accessible(person, state):
    """With VIEW_PICTURES set to a folder, it also saves a picture of the state there."""
    if folder := os.environ.get("VIEW_PICTURES"):
        person.screenshot(path=f"{folder}/{state}-{person.viewport_size['width']}.png")
    assert person.evaluate("document.documentElement.scrollWidth") <= person.viewport_size["width"]
    assert not (small := has_touch(person) and person.evaluate(_SMALL_TARGETS)), small
    if not person.evaluate("'axe' in window"):
        person.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
    found = person.evaluate(_VIOLATIONS)
    serious = [one for one in found if one["impact"] in ("serious", "critical")]
    assert not serious, [(one["id"], one["nodes"][0]["html"]) for one in serious]


def _painted(site, turn):
    colour = [*_COLOURS.values()][turn % 3]
    return site.page(
        f"<html style='background: {colour}; height: 100%' onclick='document.title = `Clicked`'>"
    )


def _sees_and_clicks(cli, person, turn):
    until(
        lambda: picture(person).evaluate(_COLOUR) == [*_COLOURS][turn % 3], 10, "the tab's picture"
    )
    person.get_by_role("button", name="Take control").click()
    expect(person.get_by_role("status")).to_have_text("You have control.")
    click_at(person, 0.5, 0.5)
    until(lambda: cli.snapshot().out.startswith("Clicked"), 10, "the click")
    person.get_by_role("button", name="Done").click()
    expect(person.get_by_role("status")).to_have_text("The agent has control.")


def _new_tab(cli, site, person, turn):
    cli.act("tab", "new", _painted(site, turn))
    _sees_and_clicks(cli, person, turn)
    cli.act("tab", "close")


def _popup(cli, site, person, turn):
    opens = f"const w = window.open(); setTimeout(() => w.location = `{_painted(site, turn)}`, {turn * 7 % 90})"
    cli.act(
        "goto", site.page(f"<button onclick='{opens}'>Open</button>"), ",", "click", "text=Open"
    )
    _sees_and_clicks(cli, person, turn)
    cli.act("tab", "close")


def _waking(cli, site, person, turn):
    cli.act("goto", _painted(site, turn))
    cli("hibernate")
    expect(person.get_by_role("status")).to_have_text("This session is asleep.")
    cli.snapshot()
    _sees_and_clicks(cli, person, turn)


RACES = {"a new tab": _new_tab, "a popup": _popup, "waking": _waking}
