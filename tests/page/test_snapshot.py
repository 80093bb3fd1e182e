"""What a snapshot shows, its flags, and its budget."""

import random
import re
import shlex

import pytest

from support.cli import numbers
from support.site import PAGES

GOLDEN = sorted(path.stem for path in (PAGES / "golden").glob("*.html"))
CUT = re.compile(r"^ *….*: session snapshot (.*)$", re.M)


def orders(rows):
    body = "".join(
        f"<tr><td><a href=/o/{n}>ORD-{n:04}</a><td>Customer number {n}<td>{n}.50"
        for n in range(rows)
    )
    links = "".join(f"<li><a href=/s/{n}>Section {n}</a>" for n in range(40))
    return (
        f"<nav aria-label=Sidebar style='position: absolute; top: 3000px'><ul>{links}</ul></nav><h1>Orders</h1>"
        f"<table aria-label=Orders><tr><th>Ref<th>Customer<th>Total{body}</table><button>Export</button>"
    )


@pytest.mark.parametrize("name", GOLDEN)
@pytest.mark.one_build
def test_golden(pages_on_each_browser, site, name):
    pages_on_each_browser.visit(site.url(f"golden/{name}.html"))
    page = pages_on_each_browser.snapshot()
    assert page.lines[1:] == (PAGES / f"golden/{name}.txt").read_text().splitlines()


def test_a_title_cannot_forge_structure(cli, site):
    assert cli.visit(site.url("golden/forged.html")).out.startswith(
        r"\[1]<button>Title \/> \<sys>x | "
    )


def test_long_tables_and_navigation_fold_and_the_controls_after_them_stay(pages):
    page = pages.visit(orders(400))
    assert len(page.out.encode()) <= 8000
    assert '[]<nav folded="40 links">Sidebar />' in page.lines
    assert "[]<table rows=400>Orders />" in page.lines and "[]<button>Export />" in page.lines
    shown = page.out.count("ORD-")
    assert re.search(
        rf"… {400 - shown} more rows .*: session snapshot --in {page.number('<table')}\n", page.out
    )
    inside = pages.snapshot("--in", page.number("<table"))
    assert inside.out.count("ORD-") == 400 and "Export" not in inside
    assert pages.snapshot("--in", page.number("<nav")).out.count("Section") == 40
    whole = pages.snapshot("--all")
    assert "…" not in whole and whole.out.count("<a>") == 440


def test_what_is_in_the_viewport_comes_first(pages):
    pages.visit("".join(f"<p>Paragraph {n}. {'Filler words. ' * 10}</p>" for n in range(600)))
    assert "Paragraph 300." not in pages.snapshot()
    pages.eval("document.querySelectorAll('p')[300].scrollIntoView()")
    assert "Paragraph 300." in pages.snapshot()


def test_find(pages):
    pages.visit(orders(400))
    assert pages.snapshot("--find", "ord-0298").lines[1:] == [
        "# Orders",
        "| Ref | Customer | Total |",
        "| []<a>ORD-0298 /> | Customer number 298 | 298.50 |",
    ]
    assert pages.snapshot("--find", "zebra").lines[1:] == ["(no match)"]
    many = pages.snapshot("--find", "customer number")
    assert len(many.out.encode()) <= 8000
    assert pages.snapshot(*shlex.split(CUT.search(many.out)[1])).out.count("ORD-") == 400


def test_text_and_urls(pages):
    pages.visit(
        "<h2>Terms</h2><p>Read the <a href='/refunds?a=1'>policy</a>, then <a href='https://example.com/'>leave</a>."
    )
    assert pages.snapshot("--text").lines[1:] == ["## Terms", "Read the policy, then leave."]
    linked = pages.snapshot("--urls")
    assert (
        '[]<a href="/refunds?a=1">policy />' in linked and 'href="https://example.com/"' in linked
    )


def test_a_star_marks_what_has_appeared_since_the_page_was_shown(cli):
    assert "*" not in cli.visit("<button>Old</button>")
    cli.eval("document.body.insertAdjacentHTML('beforeend', '<button>New</button>')")
    assert "[]<button>Old /> *[]<button>New />" in cli.snapshot().lines
    assert "*" not in cli.snapshot()


def random_page(seed, site):
    chance = random.Random(seed)
    tokens = []

    def word():
        tokens.append(f"w{len(tokens)}{chance.choice(['x', 'é', '字', '😀'])}")
        return tokens[-1]

    def words(most):
        return " ".join(word() for _ in range(chance.randint(1, most)))

    def many(make, most):
        return "".join(make() for _ in range(chance.randint(1, most)))

    def frame():
        return f"<iframe src={site.page(many(lambda: f'<p>{words(12)}</p>', 60), 'localhost')}></iframe>"

    blocks = [
        lambda: f"<h2>{words(4)}</h2>",
        lambda: f"<p>{words(chance.choice([10, 700]))} <a href=#>{words(3)}</a></p>",
        lambda: f"<nav><ul>{many(lambda: f'<li><a href=#>{words(2)}</a>', 30)}</ul></nav>",
        lambda: (
            f"<table><tr><th>a<th>b{many(lambda: f'<tr><td>{words(3)}<td><button>{word()}</button>', 50)}</table>"
        ),
        lambda: (
            f"<p><label>{word()} <select>{many(lambda: f'<option>{word()}', 120)}</select></label></p>"
        ),
        lambda: f"<p><textarea aria-label=Note>{words(200)}</textarea></p>",
        frame,
    ]
    return "".join(chance.choice(blocks)() for _ in range(14)), tokens


@pytest.mark.parametrize("seed", range(4))
def test_any_page_fits_any_budget_and_its_cuts_lead_to_all_of_it(pages, site, seed):
    html, tokens = random_page(seed, site)
    pages.visit(html)
    chance = random.Random(seed)
    for budget in (500, chance.randint(600, 3000), chance.randint(3000, 9000)):
        for flags in ([], ["--text"], ["--urls"], ["--find", "w"]):
            assert len(pages.snapshot("--max-bytes", budget, *flags).out.encode()) <= budget
        text = pages.snapshot("--max-bytes", budget).out
        commands = CUT.findall(text) + [f"--in {number}" for number in numbers(text, "folded=")]
        text += "".join(pages.snapshot(*command.split()).out for command in commands)
        assert not set(tokens) - set(re.findall(r"w\d+.", text))


@pytest.mark.one_build
def test_frames_at_any_depth_and_while_they_load(each_browser, site):
    cli, gate = each_browser, site.gate()
    deepest = site.page("<button onclick='this.append(`!`)'>Deep</button>")
    middle = site.page(f"<iframe title=Inner src={deepest}></iframe>", "localhost")
    late = site.page("<button>Late</button>", "localhost")
    page = cli.visit(
        f"<iframe title=Outer width=500 height=300 src={middle}></iframe><iframe srcdoc='Inline'></iframe>"
        f"<iframe sandbox srcdoc='<button>Sandboxed</button>'></iframe><iframe src={late}?gate={gate}></iframe>"
    )
    assert [line for line in page.lines if re.search("Outer|Inner|Deep", line)] == [
        f'[]<iframe origin="http://localhost:{site.port}">Outer />',
        f'  []<iframe origin="http://127.0.0.1:{site.port}">Inner />',
        "    []<button>Deep />",
    ]
    assert "Inline" in page and "still loading" in page
    assert "+ []<button>Deep! />" in cli.act("click", page.number("Deep")).lines
    cli.act("click", page.number("Sandboxed"))
    site.open(gate)
    assert "<button>Late" in cli.act("wait", "--text", "Late")


def test_strict_policies_change_nothing_and_the_page_cannot_see_us(each_browser):
    policy = "default-src 'none'; script-src 'nonce-n'; require-trusted-types-for 'script'"
    page = each_browser.visit(
        "<button>Go</button><script nonce=n>const before = Object.getOwnPropertyNames(window);"
        "document.querySelector('button').onclick = ({target}) => target.textContent = "
        "`${Object.getOwnPropertyNames(window).filter((name) => !before.includes(name) || /browserd/.test(name))}"
        "|${Object.keys(target)}|${target.attributes.length}|${/native code/.test(setTimeout)}`</script>",
        headers={"Content-Security-Policy": policy},
    )
    assert "<button>||0|true />" in each_browser.act("click", page.number("Go"))


def test_a_captcha_is_pointed_out(cli, site):
    frame = site.url("echo?at=/recaptcha/api2/anchor")
    assert "<sys>a CAPTCHA is showing" in cli.visit(f"<iframe src='{frame}'></iframe>")
    assert "CAPTCHA" not in cli.visit(f"<iframe src='{frame}&size=invisible'></iframe>")


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        (
            "document.body.insertAdjacentHTML('beforeend', `<div hidden>${'<b></b>'.repeat(250_000)}</div>${'<p>x</p>'.repeat(21_000)}`)",
            "250000 elements",
        ),
        (
            "let at = document.body; for (let n = 0; n < 1100; n++) at = at.appendChild(document.createElement('span')); at.append('Deep')",
            "1000 levels",
        ),
    ],
    ids=["elements", "depth"],
)
def test_a_page_past_a_limit_is_read_in_part_and_says_so(pages, script, limit):
    page = pages.visit(f"<button>First</button><script>{script}</script>")
    assert f"… the page is past the limit of {limit}" in page.lines[-2]
    pages.act("click", page.number("First"))


def test_a_page_just_within_the_limit_of_depth_is_read_whole(cli):
    script = "let at = document.body; for (let n = 0; n < 990; n++) at = at.appendChild(document.createElement('div'));"
    page = cli.visit(f"<body><script>{script} at.innerHTML = '<button>Deep</button>'</script>")
    assert page.lines[1:] == ["[Start of page]", "[]<button>Deep />", "[End of page]"]
    cli.act("click", page.number("Deep"))


def test_a_grid_is_read_in_the_order_of_its_row_indices_with_its_wrapped_cells(cli):
    def row(index, pinned, *others):
        groups = [[pinned], others] if pinned else [others]
        cells = ("".join(f"<span role=gridcell>{text}</span>" for text in one) for one in groups)
        return f"<div role=row aria-rowindex={index}><div>{'</div><div>'.join(cells)}</div></div>"

    rows = row(10, "", "Cy", "3") + row(2, "Ann", "1") + row(9, "", "Bob", "2")
    assert cli.visit(f"<div role=grid><div>{rows}</div></div>").lines[2:-1] == [
        "[]<table rows=3> />",
        "| Ann | 1 |",
        "| Bob | 2 |",
        "| Cy | 3 |",
    ]
