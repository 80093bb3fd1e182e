"""A smoke test of the live view in Firefox."""

from support.firefox import CONTROL, ENTER, firefox
from support.people import link_of
from support.waiting import until

PAGE = """<style>body > * { position: absolute; left: 0; width: 90vw; height: 30vh; font-size: 50px }</style>
<input id=word style="top: 0"><select id=by style="top: 33vh"><option>Post<option>Courier</select>
<button style="top: 66vh" onclick="window.told = prompt('Name')">Ask</button>"""


def test_a_hand_off_in_firefox(cli, site, tmp_path):
    cli("start", "--url", site.page(PAGE))
    waiting = cli.spawn("handoff", "Please help")
    with firefox(tmp_path) as person:

        def wait_for(condition):
            until(lambda: person.evaluate(condition), what=condition)

        person.goto(link_of(waiting))
        person.click("#answer")
        person.press(*"42", f"{CONTROL}a", f"{CONTROL}c")
        wait_for("document.images[0].naturalWidth")
        person.click("#screen", down=0.15)
        person.press(*"Zé ", f"{CONTROL}v")
        person.click("#screen", down=0.5)
        wait_for("document.activeElement.id == 'picked'")
        person.press("C", ENTER)
        person.click("#screen", down=0.8)
        wait_for("document.activeElement.id == 'reply'")
        person.press(*"Ada", ENTER)
        person.click("#done")
        assert cli.finish(waiting).lines[0] == 'ok a person pressed Done, and answered "42"'
        wait_for("document.body.innerText.includes('Thank you')")
    assert cli.eval("[word.value, by.value, told]") == ["Zé 42", "Courier", "Ada"]
