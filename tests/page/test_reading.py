"""Meaning that is in how a page is drawn, and not in its words. Each case is markup and its lines."""

import pytest

from support.editors import EDITORS
from support.waiting import until

HIDE = "position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0 0 0 0)"
FLAT = "height: 0; overflow: hidden"
CASES = {
    "raised and lowered text": (
        "<p>$4<span style='vertical-align: top; font-size: 50%'>95</span>, "
        "$5<span style='position: relative; top: -.5em; font-size: 75%'>10</span>, "
        "10<sup>-3</sup> m<sup>2</sup>, 1<sup>st</sup>, H<sub>2</sub>O, 101<sub>2</sub>, "
        "<b>1</b>2, <span style='font-size: 300%'>3</span>4, 5<span style='margin-left: 1em'>6</span>"
        "<p><a href=#>$12<sup>99</sup></a> <label><input type=radio>$3<sup>50</sup></label>",
        """$4^95, $5^10, 10^-3 m^2, 1st, H2O, 101_2, 12, 34, 5 6
        []<a text="$12^99">$1299 /> []<radio>$350 /> $3^50""",
    ),
    "struck text": (
        "<style>.was, [data-done] > a { text-decoration: line-through }</style>"
        "<p><span class=was>Was <b>$9</b></span> now <i style='text-decoration: line-through'>$8</i> $7"
        "<p data-done><a href=#>Buy milk</a><p><button><s>$6</s> $5</button>"
        "<p class=was>Old <button>Keep</button>",
        """~~Was $9~~ now ~~$8~~ $7
        []<a struck>Buy milk />
        []<button text="~~$6~~ $5">$6 $5 />
        ~~Old~~ []<button>Keep />""",
    ),
    "list numbers": (
        "<ol reversed><li>Silver<li hidden>NO<li><p>Gold</ol><ol type=A start=26><li><a href=#>Zed</a><li>Next"
        "<ol type=i start=4><li>Inner</ol></ol><ul><li>Bullet</ul><ol style='list-style: none'><li>Bare</ol>",
        """2. Silver
        1. Gold
        Z. []<a>Zed />
        AA. Next
        · iv. Inner
        Bullet
        Bare""",
    ),
    "counters": (
        "<style>ol { counter-reset: n; list-style: none } li::before { counter-increment: n; content: counters(n, '.') ' ' }"
        "body { counter-reset: h 2 } h2 { counter-increment: h; &::before { content: 'Part ' counter(h, upper-roman) ':' } }"
        "</style><h2>Terms</h2><ol><li>One<ol><li>Two<li>Three</ol><li>Four</ol><h2>More</h2>",
        """## Part III: Terms
        1 One
        · 1.1 Two
        · 1.2 Three
        2 Four
        ## Part IV: More""",
    ),
    "generated text": (
        "<style>@media screen { .a\\:b::after { content: ' ' attr(data-unit) } } :is(#c, .d)::before { content: '$' }"
        "li + li::before { content: '•' } .tip::after { content: 'NO'; opacity: 0 } .icon::before { content: '\\f101' }</style>"
        "<p class=a:b data-unit=kg>12<p id=c>40<ul><li>One<li class=tip><i class=icon></i>Two</ul><q>Hi</q>",
        """12 kg
        $40
        One
        Two
        “Hi”""",
    ),
    "preformatted text": (
        "<pre><div>if a:</div><div>\tgo()</div><div><span> </span><a href=#>b</a> = 1</div></pre>"
        "<table><tr><td>1<td style='white-space: pre'>def f():<tr><td>2<td style='white-space: pre'>    pass</table>"
        "<button><pre>a:\n  b</pre></button><pre onclick=''>c:\n  d</pre><p style='white-space: pre-line'>e   f\n  g",
        """if a:
        \tgo()
         []<a>b /> = 1
        []<table rows=2> />
        | 1 | def f(): |
        | 2 |     pass |
        []<button text="a:\\n  b">a: b />
        []<clickable>c: />
        c:
          d
        e f
        g""",
    ),
    "spans": (
        "<table><tr><th rowspan=2>Day<th colspan=2>Trip<th rowspan=2>Fare<tr><th>From<th>To"
        "<tr><td>Mon<td colspan=2 rowspan=2>Shut<td rowspan=3><a href=#>Free</a><tr><td>Tue"
        "<tr><td style='visibility: hidden'>NO<td>Ely<td>Hull<tr onclick=''><td>Thu<td><td>York<td>3</table>",
        """[]<table rows=4> />
        | Day | Trip | | Fare |
        | Day | From | To | Fare |
        | Mon | Shut | | []<a>Free /> |
        | Tue | Shut | | Free |
        | | Ely | Hull | Free |
        | []<clickable>Thu | | York | 3 /> |""",
    ),
    "pinned columns with no indexes": (
        "<div role=grid style='display: flex'><div><div role=row><b role=columnheader>Item</b></div><div role=row><b role=gridcell>Nut</b></div></div>"
        "<div><div role=row><b role=columnheader>Count</b></div><div role=row><b role=gridcell>4</b></div></div></div>",
        """[]<table rows=1> />
        | Item | Count |
        | Nut | 4 |""",
    ),
    "what gets out of a flat box": (
        f"<div style='{FLAT}'>NO <div><p style='position: fixed; top: 0'>Fixed</div></div>"
        f"<div style='{FLAT}; position: absolute'><p style='position: absolute'>NO</p><p style='position: fixed; top: 30px'>Too</div>"
        f"<div style='{FLAT}; transform: scale(1)'><p style='position: fixed'>NO</p><p popover id=tip>Top</div><script>tip.showPopover()</script>",
        """Fixed
        Too
        Top""",
    ),
    "inputs in hidden wrappers": (
        f"<span style='{HIDE}'><input type=checkbox id=a></span><label for=a>Apart</label>"
        "<label><span hidden><input type=radio checked></span>Gone</label>"
        f"<div style='width: 20px; height: 20px'><div style='{HIDE}'><input type=range aria-label=Level></div></div>"
        "<div hidden><label><input type=checkbox>NO</label></div>",
        """[]<checkbox>Apart /> []<radio checked>Gone />
        []<range value="50" min=0 max=100>Level />""",
    ),
    "like siblings": (
        "<style>.now, .blue { color: blue } .bold { font-weight: bold }</style>"
        "<ol><li class='step done'>Cart<li class='step is-current'>Pay<li class=step>Done</ol>"
        "<ul><li><a href=#>One</a><li><a href=# class=bold>Two</a><li><a href=#>Three</a></ul>"
        "<div><span class=size>S</span> <span class='size bold'>M</span> <span class=size>L</span></div>"
        "<div><button>A</button><button class=plain>B</button><button>C</button></div>"
        "<div><button class=now aria-pressed=true>D</button><button>E</button><button>F</button></div>"
        "<div><button style='color: red'>G</button><button style='color: green'>H</button><button style='color: blue'>I</button></div>"
        "<div><span>Home</span> / <span aria-current=page>Here</span></div>",
        """1. Cart
        2. []<item distinct>Pay />
        3. Done
        []<a>One />
        []<a distinct>Two />
        []<a>Three />
        S []<item distinct>M /> L
        []<button>A /> []<button>B /> []<button>C />
        []<button pressed>D /> []<button>E /> []<button>F />
        []<button>G /> []<button>H /> []<button>I />
        Home / []<item current>Here />""",
    ),
    "names that leave out what is seen": (
        "<a href=#><article>Big news</article></a><p><button title=Close>×</button>"
        "<p><button>Inbox <span aria-hidden=true>3</span></button>"
        "<p><button><i aria-hidden=true style='font-family: Material Icons'>send</i> Go</button>"
        "<p><label><input type=checkbox>Wifi <span aria-hidden=true>Off</span></label>",
        """[]<a guessed>Big news />
        []<button title="Close">× />
        []<button text="Inbox 3">Inbox />
        []<button>Go />
        []<checkbox>Wifi /> Off""",
    ),
    "utility classes": (
        "<button class='inline-flex h-9 hover:bg-accent md:w-[3px] rounded-md'><svg class='lucide lucide-trash size-4' width=9 height=9></svg></button>"
        "<button class='btn btn-sm d-flex me-2 align-items-center'><svg width=9 height=9></svg></button>"
        "<button class='css-1x2y3z close-button p-2'><svg width=9 height=9></svg></button>",
        "[]<button guessed>trash /> []<button> /> []<button guessed>close />",
    ),
    "a field that is drawn from several elements": (
        "<style>.frame { position: relative; width: 200px; height: 30px; border: 1px solid; cursor: pointer }"
        ".frame input { position: absolute; inset: 0; border: 0; background: none }</style>"
        "<div class=frame onclick=''><input role=combobox aria-label=Town><span>Bergen</span>"
        "<i role=img aria-label=down><svg data-icon=down width=12 height=12></svg></i></div>"
        "<div class=frame onclick=''><input role=combobox aria-label=Road><span style='color: silver'>Choose</span></div>"
        "<div style='height: 30px' onclick=''><i role=slider aria-label=Zoom aria-valuenow=3 "
        "style='display: block; width: 9px; height: 9px'></i></div>",
        """[]<combobox value="Bergen">Town />
        []<combobox placeholder="Choose">Road />
        []<slider value="3">Zoom />""",
    ),
    "the text of a row with a tick box": (
        "<style>div { display: flex; cursor: pointer }</style><div><input type=checkbox><b>Work</b></div>"
        "<div onclick=''><input type=checkbox><button>☆</button><b>Jo Ng</b></div>",
        """[]<checkbox guessed>Work />
        []<checkbox> /> []<button>☆ /> []<clickable>Jo Ng />""",
    ),
    "colours and signs": (
        "<style>i { display: inline-block; width: 20px; height: 20px } [onclick] { margin: 2px }</style>"
        "<p><i onclick='' style='background: red'></i><i onclick='' style='background: teal'></i>"
        "<i onclick='' style='background: navy'></i><p>Match <i style='background: #0891b2'></i>"
        "<p><button title=Underline>Ab</button> <button title='Page 2'>2</button>"
        "<p><button aria-expanded=true><b role=img aria-label=caret-down>▾</b> Logs</button>",
        """[]<icon guessed>#ff0000 /> []<icon guessed>#008080 /> []<icon guessed>#000080 />
        Match (image: #0891b2)
        []<button title="Underline">Ab /> []<button>2 />
        []<button expanded>Logs />""",
    ),
    "objects with no document": (
        "<object data=/missing.html type=text/html>Fallback</object><canvas>Your browser does not support canvas.</canvas>"
        "<object data='data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==' type=image/gif>NO</object>",
        "Fallback []<canvas> />",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_reading(pages, name):
    html, lines = CASES[name]
    pages.visit(html)
    assert pages.snapshot().lines[2:-1] == lines.replace("\n        ", "\n").split("\n")


def test_a_sheet_that_cannot_be_read_or_comes_later_still_draws_its_text(pages, site):
    def foreign(css):
        return site.file(css.encode(), {"Content-Type": "text/css"}, "localhost")

    sheet = foreign(
        "p::after { content: ' EUR' } ul { display: none } div:hover ul { display: block }"
    )
    page = pages.visit(
        f"<link rel=stylesheet href={sheet}><p>5</p><div>Menu<ul><li>Quit</ul></div>"
    )
    assert page.lines[-3:-1] == ["5 EUR", "[]<hover>Menu />"]
    importing = foreign(f"@import url({sheet});")
    assert "5 EUR" in pages.visit(f"<link rel=stylesheet href={importing}><p>5")
    page = pages.visit(
        "<style></style><p>6</p><button onclick='document.styleSheets[0].insertRule(`p::before { content: \"-\" }`)'>Owe</button>"
    )
    assert "+ -6" in pages.act("click", page.number("Owe")).lines


@pytest.mark.parametrize(
    "change",
    [
        "sheet.cssRules[0].style.opacity = 0",
        "sheet.cssRules[2].selectorText = `p`",
        "sheet.cssRules[1].insertRule(`p { visibility: hidden }`)",
        "sheet.deleteRule(0); sheet.insertRule(`p { opacity: 0 }`)",
        "document.querySelector(`p`).animate({opacity: 0}, {duration: 1, fill: `forwards`})",
    ],
)
def test_text_that_a_script_hides_by_a_rule_or_an_animation_is_gone(pages, change):
    page = pages.visit(
        "<style id=style>p { color: red } @media screen {} i { opacity: 0 }</style><div><p>Seen</div>"
        f"<button onclick='sheet = document.styleSheets[0]; {change}'>Hide</button>"
    )
    assert "Seen" in page
    pages.act("click", page.number("Hide"))
    assert "Seen" not in pages.snapshot()


def test_marks_do_not_stand_in_the_way_of_a_search(pages):
    pages.visit("<p>Kettle <s>$80</s> $60<sup>50</sup><p><a href=#><s>$9</s> $8</a>")
    pages.act("wait", "--text", "Kettle $80 $6050")
    assert "~~$80~~" in pages.snapshot("--find", r"Kettle \$80")
    assert pages.snapshot("--text").lines[1:] == ["Kettle ~~$80~~ $60^50", "~~$9~~ $8"]


def test_a_node_that_moves_into_a_frame_is_read_there(pages):
    page = pages.visit(
        "<iframe srcdoc='<p>Inside'></iframe><div id=card><label><input type=checkbox>Moved</label></div>"
        "<button onclick='frames[0].document.body.append(card)'>Move</button>"
    )
    moved = pages.act("click", page.number(">Move "))
    assert "ok checked" in pages.act("check", moved.number("<checkbox>Moved"))


def test_controls_that_a_canvas_holds_or_a_stroke_draws_can_be_used(pages):
    page = pages.visit(
        "<canvas><button onclick='said.append(event.isTrusted)'>Zoom</button><input type=checkbox aria-label=Grid>"
        "<button disabled>Off</button></canvas><svg fill=none stroke=red stroke-width=2 width=300 height=200>"
        "<g role=button onclick='said.append(` arc`)'><title>Arc</title><path d='M7 190Q3 9 290 4'/></g></svg><p id=said></p>"
    )
    assert "as a screen reader would" in pages.act("click", page.number("Zoom"))
    pages.act("check", page.number("Grid"))
    assert "ELEMENT_DISABLED" in pages.act("click", page.number("Off"), code=1)
    assert "+ true arc" in pages.act("click", page.number("Arc")).lines


def test_repeats_fold_from_the_end_of_a_line_and_their_cut_shows_them(pages):
    stop = "<li>Stop {} is worth a visit. <button>Add this stop to my own printable itinerary</button><button>Report a problem with this stop</button>"
    pages.visit("<ul>" + "".join(stop.format(n) for n in range(120)))
    page = pages.snapshot()
    assert page.out.count("is worth") == 120 and len(page.out.encode()) <= 8000
    [cut] = [line for line in page.lines if line.startswith("…")]
    hidden = 240 - page.out.count("<button")
    assert cut.startswith(f"… {hidden} more repeated controls: session snapshot --in ")
    assert pages.snapshot("--in", cut.split()[-1]).out.count("<button") == hidden


@pytest.mark.parametrize("editor", ["codemirror5", "codemirror6", "monaco"])
def test_a_code_editor_says_when_it_draws_only_some_lines(pages, editor):
    pages.visit(EDITORS[editor][0])
    pages.act("wait", "--text", "old text")
    short = pages.snapshot()
    assert "partial" not in short
    pages.act("fill", short.number("<editor"), "\n".join(f"step({n})" for n in range(900)))
    long = until(lambda: "partial" in (page := pages.snapshot("--all")) and page)
    assert 'partial="more lines above' in long
    assert not [line for line in long.lines if line.isdigit()]


@pytest.mark.parametrize("index", ["0", "sheet.cssRules.length"], ids=["first", "last"])
def test_a_rule_that_is_inserted_after_a_reading_is_read(pages, index):
    page = f"""<style>p {{ margin: 0 }}</style><p class=note>paid</p><button id=b>Go</button><script>const [sheet] = document.styleSheets;
      b.onclick = () => sheet.insertRule('.note::before {{ content: "Not " }}', {index})</script>"""
    assert "+ Not paid" in pages.act("click", pages.visit(page).number("Go")).lines
