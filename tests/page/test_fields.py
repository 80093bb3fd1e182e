"""Text, selects, boxes, keys and secrets."""

import json

import pytest

from support.editors import EDITORS

REACT = """<div id=root></div><script src=/npm/react/umd/react.production.min.js></script>
<script src=/npm/react-dom/umd/react-dom.production.min.js></script><script>
const h = React.createElement;
function Form() {
  const [state, set] = React.useState({name: "old", size: "S", day: "", ok: false});
  const bind = (key, read = (field) => field.value) => ({"aria-label": key, value: state[key],
    onChange: (event) => set({...state, [key]: read(event.target)})});
  return [h("input", bind("name")), h("input", {type: "date", ...bind("day")}),
    h("select", bind("size"), h("option", null, "S"), h("option", null, "L")),
    h("input", {type: "checkbox", checked: state.ok, ...bind("ok", (box) => box.checked)}),
    h("input", {"aria-label": "frozen", value: "fixed", onChange() {}}),
    h("p", {id: "state"}, Object.values(state).join())];
}
ReactDOM.createRoot(root).render(h(Form));
</script>"""


def test_a_real_react_form(pages):
    page = pages.visit(REACT)
    name, day, size, ok = (page.number(f">{key} ") for key in ("name", "day", "size", "ok"))
    pages.act(
        "fill",
        name,
        "new",
        ",",
        "fill",
        day,
        "2031-03-14",
        ",",
        "select",
        size,
        "L",
        ",",
        "check",
        ok,
    )
    assert pages.eval("state.textContent") == "new,L,2031-03-14,true"
    assert 'did not keep it: []<input value="fixed">frozen />' in pages.act(
        "fill", page.number("frozen"), "fix", code=1
    )


def test_a_real_mask(pages):
    page = pages.visit(
        "<input id=a aria-label=Phone value=1111111111><script src=/npm/imask/dist/imask.min.js></script>"
        "<script>IMask(a, {mask: '(000) 000-0000', lazy: false})</script>"
    )
    reply = pages.act("fill", page.number("Phone"), "5551234567")
    assert reply.lines == [
        'ok filled []<input value="(555) 123-4567">Phone />, as the page reformatted it'
    ]
    assert "INPUT_REJECTED" in pages.act("fill", page.number("Phone"), "letters", code=1)


@pytest.mark.parametrize(
    ("field", "text", "code", "held"),
    [
        ("<input oninput='value = value.toUpperCase()'", "abc", 0, "ABC"),
        ("<input oninput='value = Number(value).toFixed(2)'", "12.5", 0, "12.50"),
        ("<input type=number value=7", "-1.5", 0, "-1.5"),
        ("<input type=email value=a@b.c", "x@y.z", 0, "x@y.z"),
        ("<input onbeforeinput='return event.data?.length == 1'", "keys", 0, "keys"),
        ("<input maxlength=3", "abcdef", 1, "abc"),
        ("<input type=number", "abc", 1, ""),
        ("<input oninput='value = value.replace(/\\D/g, ``)'", "-1.5", 1, "15"),
        ("<input oninput='setTimeout(() => value = ``, 200)'", "late", 1, ""),
        ("<input readonly value=kept", "new", 1, "kept"),
        ("<input disabled value=kept", "new", 1, "kept"),
        ("<input type=time", "13:45", 0, "13:45"),
        ("<input type=date value=2030-01-01", "14/03/2031", 1, "2030-01-01"),
        ("<input type=range value=5", "500", 1, "5"),
        ("<input type=color value=#112233", "blueish", 1, "#112233"),
    ],
)
def test_fill_says_what_the_field_holds(pages, field, text, code, held):
    reply = pages.act(
        "fill", pages.visit(f"{field} aria-label=Field id=f>").number("Field"), text, code=code
    )
    assert pages.eval("f.value") == held
    assert code or f'value="{held}"' in reply


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.one_build
def test_real_editors(pages_on_each_browser, editor):
    cli, (html, read) = pages_on_each_browser, EDITORS[editor]
    cli.visit(html)
    field = cli.act("wait", "--text", "old text") and cli.find("<editor")
    text = 'if (a) {\n  say("é");\n}'
    assert "reformatted" not in cli.act("fill", field, text)
    assert cli.eval(read).replace("\xa0", " ") == text
    cli.act("type", field, " end")
    assert cli.eval(read).replace("\xa0", " ") == f"{text} end"
    lines = 400 if editor in ("contenteditable", "prosemirror") else 5000
    long = "\n".join(f"{'  ' * (n % 3)}line ({n}" for n in range(lines))
    cli.write({"long.txt": long})
    assert "reformatted" not in cli.act("fill", field, "--file", "long.txt")
    assert cli.eval(read) == long == cli.snapshot("--in", field, "--as", "text").out
    assert json.dumps(long) in cli.snapshot("--in", field)
    cli.act("fill", field, "")
    assert cli.eval(read).strip() == ""


def test_type_goes_key_by_key_at_the_end(pages):
    page = pages.visit(
        "<input type=email value=a@b aria-label=Mail onkeyup='keys.append(event.code[3] ?? 0)'><p id=keys>"
    )
    assert 'typed into []<input value="a@b.cd">Mail />' in pages.act(
        "type", page.number("Mail"), ".cd"
    )
    assert pages.eval("keys.textContent").endswith("iCD")


def test_text_never_goes_to_another_field(pages):
    page = pages.visit(
        "<input id=a aria-label=First><div role=textbox aria-label=Fake onmousedown='return false'>x</div><button>Go</button>"
    )
    pages.act("fill", page.number("First"), "mine")
    assert "FOCUS_REFUSED" in pages.act("fill", page.number("Fake"), "theirs", code=1)
    assert "WRONG_VERB" in pages.act("fill", page.number("Go"), "theirs", code=1)
    assert pages.eval("a.value") == "mine"


def test_press(pages, site):
    page = pages.visit(
        f"<form action={site.page('Sent')}><input name=q aria-label=Query><input aria-label=Next><button>Go</button></form>"
    )
    cleared = pages.act(
        "fill",
        page.number("Query"),
        "old",
        ",",
        "press",
        "ControlOrMeta+a",
        ",",
        "press",
        "Shift+x",
    )
    assert 'value="X"' in cleared
    assert pages.act("press", "Tab").lines == ["ok pressed Tab; the focus is on []<input>Next />"]
    assert "?q=X" in pages.act("press", "enter")


def test_select(pages):
    page = pages.visit(
        "<select id=s aria-label=One onchange='log.append(value)'><option value=2>1<option value=1>2"
        "<option value=ny>  New&nbsp;  York <option disabled>Gone<option value=a>Same<option value=b>Same</select>"
        "<select aria-label=Many multiple><option selected>A<option>B<option>C</select><p id=log>"
    )
    one, many = page.number("One"), page.number("Many")
    pages.act("select", one, "2", ",", "select", one, "New York", ",", "select", one, "b")
    assert pages.eval("log.textContent") == "1nyb"
    assert pages.act("select", many, "C", "B").lines == [
        'ok selected []<select value="B|C" multiple>Many />'
    ]
    assert "It has: 1|2|New York|Gone" in pages.act("select", one, "Paris", code=1)
    assert "OPTION_DISABLED" in pages.act("select", one, "Gone", code=1)
    assert "a|b" in pages.act("select", one, "Same", code=1)
    assert "ONE_ONLY" in pages.act("select", one, "1", "2", code=1)
    assert pages.eval("s.value") == "b"


def test_check(pages):
    page = pages.visit(
        "<label><input type=checkbox> I accept the <a href=/terms>long and detailed terms of this service</a></label>"
        "<label><input type=radio checked> Post</label><label><input type=checkbox onclick='return false'> Stuck</label>"
        "<p role=switch aria-checked=false onclick='setTimeout(() => this.ariaChecked = true, 200)'>Slow</p>"
    )
    box = page.number("<checkbox")
    assert pages.act("check", box).out.startswith(f"ok checked [{box}]<checkbox checked>")
    assert pages.act("check", box).out.startswith("ok already checked")
    assert pages.act("uncheck", box).out.startswith(f"ok unchecked [{box}]<checkbox>")
    assert "<switch checked>Slow" in pages.act("check", page.number("Slow"))
    assert "INPUT_REJECTED" in pages.act("check", page.number("Stuck"), code=1)
    assert "Check another" in pages.act("uncheck", page.number("Post"), code=1)


@pytest.mark.parametrize("how", ["env", "stdin", "password"])
def test_secrets_reach_no_reply(cli, site, how):
    secret = "s3cr&t wörd"
    kind = "password" if how == "password" else "text"
    page = cli.visit(
        f"<form action={site.page('<script>document.write(new URLSearchParams(location.search).get(`k`))</script>')}>"
        f"<input type={kind} name=k id=k aria-label=Key oninput='console.log(value); type = `text`'></form>"
    )
    source = {"env": ["--env", "KEY"], "stdin": ["--stdin"], "password": [secret]}[how]
    replies = [
        cli.act(
            "fill",
            page.number("Key"),
            *source,
            "--json",
            env={"KEY": secret},
            stdin=f"{secret}\r\n",
        )
    ]
    assert cli.eval("k.value.length") == len(secret)
    replies += [
        cli.snapshot("--json"),
        cli.act("press", "Enter"),
        cli("list"),
        cli("inspect", "console"),
        cli("inspect", "network"),
    ]
    assert "filled" in replies[1] and "k=***" in replies[2]
    assert not [reply for reply in replies if "s3cr" in reply]
    assert "s3cr" not in cli.log()


@pytest.mark.parametrize(
    "body", ["<body contenteditable>old", "old<script>document.designMode = `on`</script>"]
)
def test_an_editor_that_is_a_whole_frame(pages, body):
    page = pages.visit(f"<input id=other autofocus><iframe srcdoc='{body}'></iframe>")
    assert 'value="new"' in pages.act("fill", page.number("<editor"), "new")
    assert pages.eval("[other.value, frames[0].document.body.innerText]") == ["", "new"]


def test_an_error_of_snapshot_masks_secrets_too(cli):
    cli.visit("<input id=k oninput='b.textContent = value'><button id=b>Go</button>")
    cli.act("fill", "css=input", "--env", "KEY", env={"KEY": "s3cret-key"})
    echo = cli.snapshot().number("<button")
    cli.eval("b.remove()")
    reply = cli.snapshot("--in", echo, code=1)
    assert "<button>*** />" in reply and "s3cr" not in reply


def test_a_slider_whose_input_is_clipped_inside_its_thumb(pages):
    page = pages.visit(
        """<div style="position: relative; width: 20px; height: 20px; background: blue">
        <input id=volume type=range aria-label=Volume value=30 style="position: absolute; margin: 0;
         width: 100%; height: 100%; overflow: hidden; clip-path: inset(50%)"></div>"""
    )
    pages.act("fill", page.number('<range value="30".*Volume'), "70")
    assert pages.eval("volume.value") == "70"


def test_a_select_that_a_widget_has_taken_over_is_not_offered(pages):
    page = pages.visit(
        """<div><select aria-label=Hidden style="position: absolute; opacity: 0; pointer-events: none">
        <option>Red</select><div role=combobox tabindex=0 aria-label=Colour
         onclick="setTimeout(() => list.hidden = false, 200)">Red</div></div>
        <div id=list role=listbox hidden><div role=option
         onclick="list.hidden = true; document.querySelector('[tabindex]').innerText = 'Green'">Green</div></div>"""
    )
    assert "<select" not in page
    assert 'ok selected "Green"' in pages.act("select", page.number("Colour"), "Green")
    assert "Green" in pages.snapshot() and "Red" not in pages.snapshot()
    refused = pages.act("fill", page.number("Colour"), "Green", code=1)
    assert "FOCUS_REFUSED" in refused and "+ *[]<option>Green />" in refused.lines


def test_a_long_text_reaches_a_react_textarea_whole_and_within_its_limit(pages):
    pages.visit(
        REACT.partition("<script>")[0]
        + """<script>function Notes() {
          const [text, set] = React.useState("old");
          window.held = text;
          return React.createElement("textarea", {id: "notes", value: text, onChange: (event) => set(event.target.value)});
        }
        ReactDOM.createRoot(root).render(React.createElement(Notes))</script>"""
    )
    for end in ("😀", "\n"):
        text = "\n".join(f"  line {n}" for n in range(2000)) + end
        pages.act("fill", "css=#notes", text)
        assert pages.eval("held") == text
    pages.eval("notes.maxLength = 50")
    assert "takes 50 characters at most" in pages.act("fill", "css=#notes", text, code=1)


def test_a_field_that_listens_only_for_keys_is_filled_by_keys(pages):
    pages.visit("<input aria-label=Search value=old onkeyup='out.textContent = value'><p id=out>")
    assert "+ new words" in pages.act("fill", "input=Search", "new words").lines


def test_digits_that_move_between_a_dates_parts_are_no_reformatting(pages):
    pages.visit("<input aria-label=Date oninput='value = window.shown'>")
    for typed, shown, code in [
        ("1/12/2024", "11/02/2024", 1),
        ("1/12/2024", "01/12/2024", 0),
        ("1/2/24", "01/02/2024", 0),
        ("555 0100", "+1 (555) 010-0", 0),
    ]:
        pages.eval(f"shown = '{shown}'; document.querySelector('input').value = ''")
        pages.act("fill", "input=Date", typed, code=code)
