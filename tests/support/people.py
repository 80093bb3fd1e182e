"""A person at the live view, played by Playwright, and the races that the view must never lose."""

import contextlib
import os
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


@contextlib.contextmanager
def persons_browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        program = BROWSERS["shell"] or BROWSERS["full"]
        yield playwright.chromium.launch(executable_path=program, args=shlex.split(OFFLINE))


def click_at(person, across, down, **options):
    screen = person.get_by_alt_text("The session's page")
    expect(screen).to_be_visible()
    box = screen.bounding_box()
    screen.click(position={"x": box["width"] * across, "y": box["height"] * down}, **options)


def assert_accessible(person, state):
    """With VIEW_PICTURES set to a folder, it also saves the state there, at both sizes."""
    if folder := os.environ.get("VIEW_PICTURES"):
        own = person.viewport_size
        for width, height in ((1280, 720), (390, 664)):
            person.set_viewport_size({"width": width, "height": height})
            person.screenshot(path=f"{folder}/{state}-{own['width']}-at-{width}.png")
        person.set_viewport_size(own)
    person.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
    found = person.evaluate("axe.run({preload: false})")["violations"]
    assert [
        (one["id"], one["nodes"][0]["html"])
        for one in found
        if one["impact"] in ("serious", "critical")
    ] == []


def _painted(site, turn):
    colour = [*_COLOURS.values()][turn % 3]
    return site.page(
        f"<html style='background: {colour}; height: 100%' onclick='document.title = `Clicked`'>"
    )


def _sees_and_clicks(cli, person, turn):
    screen = person.get_by_alt_text("The session's page")
    until(lambda: screen.evaluate(_COLOUR) == [*_COLOURS][turn % 3], 10, "the tab's picture")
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
