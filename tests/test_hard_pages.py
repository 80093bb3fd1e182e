"""Each page in pages/hard and pages/wild sets one trap, on its own and in other surroundings."""

import pytest
from oracle import variants

from support.cases import CASES, check_snapshot, solve
from support.site import PAGES

# Every variant is in one of these. Each alone would take twice as long.
SURROUNDINGS = [
    ("same-origin frame", "listeners on everything"),
    ("cross-site frame", "a ticker and polling"),
    ("open shadow root", "zoomed"),
    ("closed shadow root", "right to left"),
]
GOLDEN = [
    {"path": f"golden/{path.name}", "steps": [], "title": None}
    for path in sorted((PAGES / "golden").glob("*.html"))
    # It replaces the built-ins that the variants are made with.
    if path.stem != "forged"
]


@pytest.mark.parametrize("case", CASES, ids=[case["page"] for case in CASES])
def test_hard_page(pages_on_each_browser, site, case):
    first = pages_on_each_browser.visit(site.url(case["path"]))
    check_snapshot(case, first.out)
    solve(pages_on_each_browser, case, first)


def address_among(site, path, surroundings):
    page = variants.altered((PAGES / path).read_text(), surroundings)
    # Beside the page itself, so that what it loads is found.
    moved = path.replace(".html", f".{SURROUNDINGS.index(surroundings)}.html")
    site.pages[f"/{moved}"] = page.encode(), {"Content-Type": "text/html; charset=utf-8"}
    host = variants.FRAME_HOSTS.get(surroundings[0])
    return site.page(variants.framed(site.url(moved)), host) if host else site.url(moved)


@pytest.mark.parametrize("case", CASES + GOLDEN, ids=[case["path"] for case in CASES + GOLDEN])
def test_a_page_reads_and_acts_the_same_anywhere(pages, site, case):
    cli = pages
    cli.visit(site.url(case["path"]))
    alone = variants.content(cli.snapshot("--all").out)
    for surroundings in SURROUNDINGS:
        cli.visit(address_among(site, case["path"], surroundings))
        first = cli.snapshot("--all")
        in_frame = surroundings[0] in variants.FRAME_HOSTS
        assert variants.content(first.out, in_frame) == alone, surroundings
        print(surroundings)
        solve(cli, case, first)
