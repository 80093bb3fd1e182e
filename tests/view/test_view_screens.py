"""What the live view tells a person, on each size of screen."""

import re

import pytest
from playwright.sync_api import expect

from support.people import (
    assert_accessible,
    button,
    click_on,
    handed_off,
    has_touch,
    picture,
    press,
)

SHOP = """<body style='font: 30px sans-serif; margin: 60px'><h1>Your order</h1>
<label>Code <input style='font: inherit'></label> <button style='font: inherit'>Check</button>
<p><a id=bill href='/echo?text=Paid' download=bill.txt>Your bill</a>"""


def test_a_hand_off_in_another_session_is_announced_and_the_list_can_be_reached(cli, site, person):
    cli("start", "--url", site.page(SHOP))
    cli("start", "other")
    cli("hibernate", "-s", "other")
    person.goto(cli("view").out.strip())
    expect(person.get_by_role("button", name="other (asleep)")).to_be_in_viewport()
    assert_accessible(person, "unchosen")
    press(person.get_by_role("button", name="default"))
    expect(picture(person)).to_be_visible()
    assert_accessible(person, "watching")

    waiting = cli.spawn("handoff", "-s", "other", "Please log in")
    expect(call := button(person, "other needs your help: Please log in")).to_be_in_viewport()
    assert_accessible(person, "called")
    press(call)
    press(button(person, "Done"))
    cli.finish(waiting)
    if has_touch(person):
        press(button(person, "Sessions"))
    expect(person.get_by_role("button", name="default")).to_be_in_viewport()
    assert_accessible(person, "list")


@pytest.mark.parametrize("person", ["desk", "phone", "sideways"], indirect=True)
def test_a_hand_off_fits_and_is_told_in_a_persons_words(cli, site, person):
    cli("start", "--url", site.page(SHOP))
    cli.act("fill", 1, "a word", ",", "click", "button=Check")
    cli.act("click", "button=Nothing", "--timeout", 100, code=1)
    waiting, _ = handed_off(cli, person, reason="Please enter the code that was sent to you")
    status = person.get_by_role("status")
    for part in (picture(person), status, button(person, "Done"), person.get_by_label("Address")):
        expect(part).to_be_in_viewport(ratio=1)
    click_on(cli, person, "#bill")
    expect(person.get_by_text(re.compile("“bill.*” was downloaded"))).to_be_in_viewport()
    assert_accessible(person, "download")

    if has_touch(person):
        press(button(person, "Steps"))
    expect(steps := person.get_by_role("list")).to_contain_text("Clicked “Check”")
    expect(steps).to_contain_text("Could not click")
    assert not re.search(r"[A-Z]_[A-Z]|\[\d+\]|`|session ", steps.inner_text())
    assert_accessible(person, "steps")
    if has_touch(person):
        press(button(person, "Close"))

    before = picture(person).get_attribute("src")
    person.get_by_label("Address").fill("http://nowhere.invalid/")
    person.keyboard.press("Enter")
    expect(status).to_contain_text("The page did not load: no site has that address.")
    expect(picture(person)).not_to_have_attribute("src", before)
    assert_accessible(person, "not-loaded")
    press(button(person, "Done"))
    cli.finish(waiting)
    expect(status).to_have_text("The hand-off is done. Thank you! You can close this page.")
    assert_accessible(person, "done")
