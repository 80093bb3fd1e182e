"""A snapshot has what is painted, in the order of the screen. Each case is markup and its lines."""

import re

import pytest

from support.cases import READING_CASES, check_snapshot, solve

READER = "position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0 0 0 0)"
TICK = "<svg width=14 height=14><path d='M1 7l4 5 8-11'/></svg>"
SCRIM = "<div style='position: fixed; inset: 0; background: #0008; z-index: 5'></div>"
PANEL = "position: fixed; top: 90px; left: 90px; background: #fff; z-index: 6"
CASES = {
    "text with no contrast": (
        "<p>Kept<p style='color: #fdfdfd'>NO<p style='color: oklch(1 0 0)'>NO"
        "<div style='background: #036'><p style='color: #036'>NO<p style='color: #fff'>Light</div>"
        "<div style='opacity: .1'><p style='opacity: .1'>NO</div><p style='filter: opacity(0)'>NO"
        "<div style='height: 9px; overflow: hidden auto; background: #fff; color: #fff'><br><br>NO</div>"
        "<div style='position: relative; z-index: 0'><i style='position: absolute; inset: 0; z-index: -1; background: #000'></i>NO</div>"
        "<table bgcolor=black><tr><td>NO</table><svg><text y=20 fill=none>NO</text></svg>",
        "Kept\nLight\n[]<pane below=5> />",
    ),
    "text that only seems to have none": (
        "<style>.hero { position: relative; z-index: 0; color: #fff }"
        ".dim::before { content: ''; position: absolute; inset: 0; z-index: -1; background: #000 }</style>"
        "<div class=hero><i style='position: absolute; inset: 0; z-index: -1; background: red'></i>Sibling</div>"
        "<div class='hero dim'>Pseudo</div><p style='color: #fff; text-shadow: 0 0 2px #000'>Shadow"
        "<p style='color: transparent; background: linear-gradient(red, blue) text'>Gradient"
        "<p style='color: #fff; filter: invert(1)'>Inverted"
        "<div style='height: 0; background: #000'>Overflowing</div><br><br>"
        "<svg viewBox='0 0 9 3' width=300><text y=2 font-size=1>Drawn large</text></svg>",
        "Sibling\nPseudo\nShadow\nGradient\nInverted\nOverflowing\nDrawn large",
    ),
    "text with no size, or out of reach": (
        "<p style='font-size: 0'>NO<b style='font-size: 12px'>Own size</b><p style='scale: .1'>NO"
        "<p style='margin-left: -9999px; width: 99px'>NO<p style='position: relative; left: -200vw'>NO"
        "<p style='clip-path: circle(0)'>NO<p style='clip-path: polygon(0 0, 0 0, 0 100%)'>NO"
        "<div style='height: 20px; overflow: hidden'>First<br><br>NO</div>"
        "<div style='height: 20px; overflow: auto'>Top<br><br>Scrolled to</div>"
        "<div style='contain: paint; height: 0'>NO</div>"
        "<p style='rotate: y 180deg; backface-visibility: hidden'>NO<p style='rotate: 90deg; width: 60px'>Turned"
        "<p>Plain&#xE004E;&#xE004F;",
        "Own size\nFirst\n[]<pane below=1.7> />\nTop\nScrolled to\nTurned\nPlain",
    ),
    "unseen text in an editor": (
        "<div contenteditable>Dear <b style='color: #fff'>NO</b>Ada<b style='font-size: 0'>NO</b></div>",
        '[]<editor value="Dear Ada"> />',
    ),
    "the order of the screen": (
        "<div style='display: grid'><p style='grid-row: 2'>Second<p style='grid-row: 1'>First</div>"
        "<div style='display: flex; flex-direction: row-reverse'><b>Right</b><b>Left</b></div>"
        "<div><div style='translate: 0 1lh'>Fourth</div><div style='transform: translateY(-1lh)'>Third</div></div>"
        "<table><tfoot><tr><td>Sum<td>3<tbody><tr><td>Tea<td>3</table>",
        "First\nSecond\nLeft Right\nThird\nFourth\n[]<table rows=2> />\n| Tea | 3 |\n| Sum | 3 |",
    ),
    "a table made of a grid": (
        "<div style='display: grid; grid-template-columns: repeat(3, 90px)'><b>Item</b><b>Debit</b><b>Credit</b>"
        "<div>Rent</div><div>40</div><div></div><div>Sale</div><div style='grid-column: 3'>15</div></div>"
        + "<div style='display: grid; grid-template-columns: 50px 50px'><i>Ada</i><i>7</i></div>"
        * 2
        + "<ul style='display: grid; grid-template-columns: 1fr 1fr'><li>A<li>B<li>C<li>D</ul>",
        "| Item | Debit | Credit |\n| Rent | 40 | |\n| Sale | | 15 |\n| Ada | 7 |\n| Ada | 7 |\nA\nB\nC\nD",
    ),
    "the depth of items": (
        "<ul><li>Tent<ul><li>Poles<ul><li>Joint</ul></ul><li>Stove"
        "<ul style='display: flex; gap: 9px; list-style: none'><li>gas<li>new</ul></ul>"
        "<div role=tree><div role=treeitem aria-level=1>Spain</div><div role=treeitem aria-level=2>Vigo</div></div>",
        "Tent\n· Poles\n· · Joint\nStove\ngas new\n[]<treeitem>Spain />\n· []<treeitem>Vigo />",
    ),
    "pictures and icons": (
        f"<p>Backups {TICK}<span style='{READER}'>Included</span><p>Total<span style='{READER}'>NO</span>"
        "<p>Sync <i title=Failed style='display: inline-block; width: 14px; height: 14px; background: red'></i>"
        "<p><img src=/pixel.svg width=400 height=300><img src=/pixel.svg alt='' width=400 height=300>"
        "<p><button><svg width=14 height=14><title>Close</title></svg></button>",
        "Backups (image: Included)\nTotal\nSync (image: Failed)\n(image)\n[]<button>Close />",
    ),
    "formulas and readings": (
        "<p><math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mn>2</mn></msqrt></mfrac>"
        "<mo>=</mo><msub><mi>x</mi><mn>0</mn></msub></math>"
        f"<p><span><span style='{READER}'><math><mfrac><mn>3</mn><mn>4</mn></mfrac></math></span>"
        "<span aria-hidden=true>4 3</span></span> cup"
        "<p><ruby>東京<rp>(</rp><rt>とうきょう</rt><rp>)</rp></ruby>へ",
        "(a+1)/(√2) = x_0\n3/4 cup\n東京へ (とうきょう)",
    ),
    "progress": (
        "<p><progress value=3 max=4></progress>"
        "<div role=progressbar aria-label=Upload aria-valuenow=2 aria-valuemax=8 style='height: 9px'></div>"
        "<div role=progressbar aria-valuenow=2 aria-valuetext='Step 2 of 3' style='height: 9px'></div>"
        "<div role=progressbar aria-valuenow=60>60% done</div>",
        "75%\nUpload 25%\nStep 2 of 3\n60% done",
    ),
    "a modal with no role": (
        f"<p>NO{SCRIM}<div style='{PANEL}'>Delete it? <button>Yes</button></div>"
        "<div style='position: fixed; top: 0; z-index: 7; pointer-events: none'>Offline</div>"
        "<div style='position: fixed; bottom: 0; z-index: 4'>NO</div>",
        "[]<dialog> />\nDelete it? []<button>Yes />\nOffline",
    ),
    "a modal that draws its own scrim": (
        "<style>div::before { content: ''; position: fixed; inset: 0; z-index: -1; background: #0008 }</style>"
        f"<p>NO<div style='{PANEL}'>Sure?</div>",
        "[]<dialog> />\nSure?",
    ),
    "a tint over a picture": (
        "<div style='position: relative; height: 100vh; margin: -8px'><i style='position: absolute; inset: 0; background: #0008'></i>"
        "<h1 style='position: absolute'>Welcome</h1></div><p style='height: 99px'>Below",
        "# Welcome\nBelow",
    ),
    "a tint that is only a background": (
        "<div style='position: fixed; inset: 0; background: #0002'></div>"
        "<main style='position: relative'>Article</main><footer>Small print</footer>",
        "Article\nSmall print",
    ),
    "frames side by side": (
        "<div style='display: flex'><iframe srcdoc=One></iframe><iframe srcdoc='Two <font color=white>NO'></iframe></div>"
        "<div style='background: #000'><iframe srcdoc='NO <font color=white>Three'></iframe></div>",
        "[]<iframe> />\n  One\n[]<iframe> />\n  Two\n[]<iframe> />\n  Three",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_what_is_painted(pages, name):
    html, lines = CASES[name]
    pages.visit(html)
    assert pages.snapshot().lines[2:-1] == lines.split("\n")


@pytest.mark.parametrize("case", READING_CASES, ids=lambda case: case["page"])
def test_a_page_that_was_misread(pages, site, case):
    pages.visit(site.url(case["path"]))
    first = pages.snapshot()
    check_snapshot(case, first.out)
    solve(pages, case, first)


def test_a_section_that_fades_in_is_stood_for_until_it_has(pages):
    page = pages.visit(
        """<p style='height: 800px'>Intro<section id=late style='opacity: 0'>Pricing</section><script>
        new IntersectionObserver(([one]) => one.isIntersecting && (late.style.opacity = 1)).observe(late)</script>"""
    )
    [command] = re.findall(r"(?m)^… .*: session (.*)", page.out)
    assert "Pricing" not in page and "+ Pricing" in pages(*command.split()).lines


def test_a_frame_that_a_step_adds_says_whose_it_is(pages, site):
    frame = site.page("Card number", "localhost")
    pages.visit(
        f"<button onclick=\"this.outerHTML = '<iframe title=Pay src={frame}></iframe>'\">Buy</button>"
    )
    reply = pages.act("click", "button=Buy")
    assert f'+ *[]<iframe origin="http://localhost:{site.port}">Pay />' in reply.lines


def test_options_that_are_scrolled_out_of_view_leave_the_budget_to_the_page(pages):
    options = "".join(f"<div role=option>Choice number {n}</div>" for n in range(400))
    pane = f"<div style='height: 120px; overflow: auto'>{options}</div>"
    page = pages.visit(pane + "".join(f"<p>Paragraph {n} of the page" for n in range(60)))
    assert "Paragraph 59" in page and 5 < page.out.count("<option") < 20


def test_the_lines_in_view_of_a_long_listing_are_shown(pages):
    pages.visit("<pre>" + "\n".join(f"step {n} is done" for n in range(6000)))
    pages.eval("scrollTo(0, document.body.scrollHeight / 2)")
    page = pages.snapshot()
    assert "step 3010 is done" in page and "step 100 is" not in page


@pytest.mark.parametrize(
    "change",
    [
        "word.animate({opacity: [0, 0]}, 1e6)",
        "document.styleSheets[0].cssRules[0].style.color = 'white'",
        "document.styleSheets[0].insertRule('i { scale: 0; display: inline-block }')",
    ],
)
def test_a_change_of_style_with_no_mutation_is_seen(pages, change):
    assert (
        "one two" in pages.visit("<style>i { padding: 0 }</style><p>one <i id=word>two</i>").lines
    )
    pages.eval(f"void ({change})")
    assert "one" in pages.snapshot().lines


def test_a_reading_that_runs_out_of_time_blames_no_script(cli):
    cli.visit("<p>Small")
    row = "<p><a href=#>Edit</a> it"
    cli.eval(f"document.body.innerHTML = {row!r}.repeat(30000); document.body.offsetHeight")
    cli.act("wait", 0, "--quiet")
    late = cli.snapshot("--all", "--timeout", 150, code=1)
    assert "TIMEOUT" in late and "script" not in late


def test_a_dialog_is_modal_only_if_it_blocks_the_page(pages):
    bar = "<div role=dialog aria-modal=true style='position: fixed; inset: auto 0 0'>Cookies</div>"
    assert "2 results" in pages.visit(f"<h1>Products</h1><p>2 results</p>{bar}")
    for blocker in (
        "<div style='position: fixed; inset: 0'></div>",
        "<style>h1, p { pointer-events: none }</style>",
    ):
        page = pages.visit(f"<h1>Products</h1><p>2 results</p>{blocker}{bar}")
        assert "Cookies" in page and "2 results" not in page


def test_a_float_at_the_end_of_a_row_is_read_there(pages):
    price = "<div><span style='float: right'>{}</span>{}</div>".format
    aside = f"<div style='width: 200px'><i style='float: right'>Aside</i>{'word ' * 30}</div>"
    page = pages.visit(price("$30", "Subtotal") + price("$5", "Tax") + aside)
    assert " ".join(page.lines).count("Subtotal $30 Tax $5 Aside word") == 1
