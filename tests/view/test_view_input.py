"""What a person types, pastes and chooses in the live view reaches the page, at both sizes."""

import pytest
from playwright.sync_api import expect

from support.people import (
    assert_accessible,
    button,
    click_on,
    handed_off,
    has_touch,
    open_keyboard,
    picture,
    press,
    read,
)
from support.waiting import until

STYLE = "<style>body { margin: 130px 40px 0 } input, select, button { font-size: 36px; margin: 6px }</style>"
CODE = f"""{STYLE}<p id=boxes>{"<input maxlength=1 size=1>" * 6}</p>
<script>
const digits = [...boxes.children];
boxes.oninput = ({{target}}) => target.nextSibling?.select();
boxes.onpaste = (event) => {{
  event.preventDefault();
  [...event.clipboardData.getData('text')].forEach((digit, at) => digits[at].value = digit);
  window.trusted = event.isTrusted;
}};
</script>"""
PICKERS = f"""{STYLE}<select id=city aria-label=City><option>None
  <optgroup label=Maine><option value=me>Portland</optgroup><optgroup label=Oregon><option value=or>Portland</optgroup></select>
<select id=late aria-label=Late onmousedown="length > 1 || (add(new Option('At once')), setTimeout(() => add(new Option('Later')), 200))"><option>None</select>
<input id=fruit list=fruits aria-label=Fruit><datalist id=fruits><option>Apple<option>Apricot<option>Plum</datalist>
<br><input id=folder type=file webkitdirectory>"""
PROMPTS = f"""{STYLE}<input id=first autofocus><select id=by aria-label=Delivery><option>Post<option>Courier</select>
<input id=day type=date aria-label=Day><button id=ask onclick="told.push(prompt('Name', 'Ada'))">Ask</button>
<script>window.told = []; window.keys = ''; onkeydown = (event) => keys += event.key</script>"""


def finish(cli, person, waiting):
    press(button(person, "Done"))
    return cli.finish(waiting)


def becomes(cli, script, value):
    until(lambda: read(cli, script) == value, what=f"{script} to be {value!r}")


def test_a_paste_is_the_persons_text_with_its_event(cli, site, person):
    cli("start", "--url", site.page(CODE))
    code = "digits.map((box) => box.value).join('')"
    before = "" if has_touch(person) else "the session's own"
    if before:
        cli("clipboard", before)
    waiting, _ = handed_off(cli, person)
    click_on(cli, person, "#boxes input")
    open_keyboard(person)
    # Caps Lock makes the key's name a capital.
    for at, keys in enumerate(["Control+v", "Control+Shift+V", "Shift+Insert", "Control+V"]):
        person.evaluate("(text) => navigator.clipboard.writeText(text)", f"90817{at}")
        person.keyboard.press(keys)
        becomes(cli, code, f"90817{at}")
    assert read(cli, "trusted")
    # A phone's keyboard inserts a code from a message all at once, with no paste.
    person.keyboard.press("Tab")
    person.keyboard.press("Shift+Tab")
    person.keyboard.insert_text("123456")
    becomes(cli, code, "123456")

    if has_touch(person):
        person.evaluate("navigator.clipboard.writeText('555666')")
        press(button(person, "Paste"))
        becomes(cli, code, "555666")
        person.context.clear_permissions()
        press(button(person, "Paste"))
        person.get_by_label("Paste your text here").fill("777888")
        assert_accessible(person, "paste")
        press(button(person, "Send"))
        becomes(cli, code, "777888")
    finish(cli, person, waiting)
    assert cli("clipboard").out.strip() == before
    assert "90817" not in cli("trace")


def test_keys_reach_the_page_after_every_prompt_and_no_prompt_has_an_old_reply(cli, site, person):
    cli("start", "--url", site.page(PROMPTS))
    person.goto(cli("view").out.strip())
    typed, reply = "", person.get_by_label("Reply to the dialog")

    def type_key(key):
        nonlocal typed
        person.keyboard.press(key)
        becomes(cli, "keys", typed := typed + key)

    press(button(person, "Take control"))
    type_key("1")
    click_on(cli, person, "#by")
    person.get_by_label("Delivery").select_option("Courier")
    person.keyboard.press("Enter")
    type_key("2")
    click_on(cli, person, "#day")
    person.get_by_label("Day").fill("2031-04-05")
    assert_accessible(person, "date")
    press(button(person, "Use it"))
    type_key("x")
    click_on(cli, person, "#by")
    person.get_by_label("Delivery").select_option("Post")
    person.keyboard.press("Escape")
    type_key("3")
    for text, key in [("Bea", "Enter"), ("Cy", "Escape")]:
        click_on(cli, person, "#ask")
        expect(reply).to_be_focused()
        expect(reply).to_have_value("Ada")
        person.keyboard.type(text)
        assert_accessible(person, "dialog")
        person.keyboard.press(key)
        person.keyboard.press("4")
        until(lambda: not cli.snapshot(code=None).code)
        becomes(cli, "keys", typed := typed + "4")
    values = "[...document.querySelectorAll('input, select')].map((one) => one.value).concat(told)"
    assert read(cli, values) == ["1", "Courier", "2031-04-05", "Bea", None]

    press(button(person, "New tab"))
    expect(person.get_by_label("Address")).to_be_focused()
    person.keyboard.type(site.url("echo?text=Arrived") + "\n")
    until(lambda: "Arrived" in cli.snapshot(code=None))
    press(button(person, "Done"))
    expect(person.get_by_role("status")).to_have_text("The agent has control.")


def test_every_popup_that_no_picture_shows_can_be_used(cli, site, person, tmp_path):
    cli.write({"photos/a.txt": "one", "photos/2031/b.txt": "two"})
    cli("start", "--url", site.page(PICKERS))
    waiting, _ = handed_off(cli, person)
    city, use = person.get_by_label("City"), button(person, "Use it")

    click_on(cli, person, "#city")
    city.select_option("Oregon: Portland")
    assert_accessible(person, "select")
    press(use)
    becomes(cli, "document.querySelector('#city').value", "or")
    for keys, option, value in [
        ("Space", "None", "None"),
        ("Alt+ArrowDown", "Maine: Portland", "me"),
    ]:
        person.keyboard.press(keys)
        expect(city).to_be_focused()
        city.select_option(option)
        person.keyboard.press("Enter")
        becomes(cli, "document.querySelector('#city').value", value)

    click_on(cli, person, "#late")
    expect(person.get_by_label("Late").locator("option")).to_have_text(["None", "At once", "Later"])
    person.get_by_label("Late").select_option("Later")
    press(use)
    becomes(cli, "document.querySelector('#late').value", "Later")

    click_on(cli, person, "#fruit")
    expect(button(person, "Plum")).to_be_visible()
    open_keyboard(person)
    person.keyboard.type("ap")
    expect(button(person, "Plum")).to_be_hidden()
    assert_accessible(person, "suggestions")
    press(button(person, "Apricot"))
    becomes(cli, "document.querySelector('#fruit').value", "Apricot")

    click_on(cli, person, "#folder")
    person.get_by_label("A folder for the page").set_input_files(tmp_path / "photos")
    assert_accessible(person, "folder")
    paths = "[...document.querySelector('#folder').files].map((one) => one.webkitRelativePath)"
    # The agent may read the page meanwhile, which must leave the chooser open.
    assert read(cli, paths) == []
    press(use)
    until(lambda: sorted(read(cli, paths)) == ["photos/2031/b.txt", "photos/a.txt"])

    person.get_by_label("Address").fill(site.url("private"))
    person.keyboard.press("Enter")
    for password in ("wrong one", "open sesame"):
        expect(person.get_by_label("Password")).to_have_value("")
        person.get_by_label("User name").fill("ada")
        person.get_by_label("Password").fill(password)
        assert_accessible(person, "login")
        person.keyboard.press("Enter")
    until(lambda: "Welcome" in cli.snapshot(code=None))
    assert "sesame" not in finish(cli, person, waiting).out + cli("trace").out


def test_a_word_that_is_being_composed_stays_in_its_field(cli, site, person):
    cli("start", "--url", site.page(f"{STYLE}<input id=user><input id=secret type=password>"))
    waiting, _ = handed_off(cli, person)
    method = person.context.new_cdp_session(person)
    press(person.get_by_label("Answer"))
    click_on(cli, person, "#user")
    person.keyboard.type("m")
    open_keyboard(person)
    for text in ("a", "ad", "ada"):
        ends = dict.fromkeys(["selectionStart", "selectionEnd"], len(text))
        method.send("Input.imeSetComposition", {"text": text, **ends})
    click_on(cli, person, "#secret")
    person.keyboard.insert_text("pw")
    finish(cli, person, waiting)
    assert cli.eval("[user.value, secret.value.length]") == ["mada", 2]


@pytest.mark.parametrize("person", ["phone", "sideways"], indirect=True)
def test_a_zoomed_field_stays_in_sight_when_the_keyboard_opens(cli, site, person):
    field = (
        "<input id=word style='position: fixed; left: 80vw; top: 85vh; width: 15vw; height: 8vh'>"
    )
    cli("start", "--url", site.page(f"<body style='background: lightblue'>{field}"))
    waiting, _ = handed_off(cli, person)
    fingers, unzoomed = person.context.new_cdp_session(person), picture(person).bounding_box()

    def field_on_screen():
        box = picture(person).bounding_box()
        return box["x"] + 0.87 * box["width"], box["y"] + 0.89 * box["height"]

    x, y = field_on_screen()
    for kind, reach in [("touchStart", 10), ("touchMove", 30), ("touchEnd", None)]:
        points = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    until(lambda: picture(person).bounding_box()["width"] > 2.5 * unzoomed["width"])
    person.touchscreen.tap(*field_on_screen())
    open_keyboard(person)
    whole = person.viewport_size
    person.set_viewport_size(whole | {"height": whole["height"] // 2})
    person.keyboard.insert_text("Oslo")
    becomes(cli, "document.querySelector('#word').value", "Oslo")
    shown = "([x, y]) => document.elementFromPoint(x, y)?.alt"
    until(lambda: person.evaluate(shown, field_on_screen()) == "The session's page")
    assert picture(person).bounding_box()["width"] > 2.5 * unzoomed["width"]
    assert_accessible(person, "keyboard")
    person.set_viewport_size(whole)
    finish(cli, person, waiting)
