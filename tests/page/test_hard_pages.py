"""Each page in pages/hard and pages/wild sets one trap, on its own and in other surroundings."""

import re

import pytest

from oracle import variants
from support.cases import CASES, HAND_CASES, REPLY_CASES, TARGET_CASES, check_snapshot, solve
from support.site import PAGES

GOLDEN = [
    {"path": f"golden/{path.name}", "steps": [], "title": None}
    for path in sorted((PAGES / "golden").glob("*.html"))
    # It replaces the built-ins that the variants are made with.
    if path.stem != "forged"
]
# These leave tabs, downloads or secrets in their session.
LASTING_CASES = [case for case in REPLY_CASES if re.search("-(tab|secret|app)[-.]", case["page"])]
SHARING_CASES = [case for case in REPLY_CASES if case not in LASTING_CASES]


@pytest.mark.parametrize("case", CASES + TARGET_CASES, ids=lambda case: case["page"])
@pytest.mark.one_build
def test_hard_page(pages_on_each_browser, site, case):
    pages_on_each_browser.visit(site.url(case["path"]))
    first = pages_on_each_browser.snapshot()
    check_snapshot(case, first.out)
    solve(pages_on_each_browser, case, first)


@pytest.mark.parametrize("case", SHARING_CASES, ids=lambda case: case["page"])
@pytest.mark.one_build
def test_a_reply_is_true(pages_on_each_browser, site, case):
    solve(pages_on_each_browser, case, pages_on_each_browser.visit(site.url(case["path"])))


@pytest.mark.parametrize("case", LASTING_CASES, ids=lambda case: case["page"])
@pytest.mark.one_build
def test_a_reply_is_true_in_a_new_session(each_browser, site, case):
    solve(each_browser, case, each_browser.visit(site.url(case["path"])))


@pytest.mark.parametrize("case", HAND_CASES, ids=[case["page"] for case in HAND_CASES])
@pytest.mark.one_build
def test_what_hands_can_do(pages_on_each_browser, site, case):
    solve(pages_on_each_browser, case, pages_on_each_browser.visit(site.url(case["path"])))


@pytest.mark.parametrize("case", CASES + GOLDEN, ids=[case["path"] for case in CASES + GOLDEN])
@pytest.mark.sampled
def test_a_page_reads_and_acts_the_same_anywhere(pages, site, case, long):
    cli = pages
    cli.visit(site.url(case["path"]))
    alone = variants.content(cli.snapshot("--all").out)
    # Each page has one of the frames and one of the shadow roots, and the next has the others.
    its_own = variants.SURROUNDINGS[(CASES + GOLDEN).index(case) % 2 :: 2]
    for surroundings in variants.SURROUNDINGS if long else its_own:
        cli.visit(site.among(case["path"], surroundings))
        first = cli.snapshot("--all")
        in_frame = surroundings[0] in variants.FRAME_HOSTS
        assert variants.content(first.out, in_frame) == alone, surroundings
        if surroundings in its_own:
            print(surroundings)
            solve(cli, case, first)


@pytest.mark.parametrize("root", ["open shadow root", "closed shadow root"])
def test_a_field_that_has_the_focus_keeps_it_in_a_shadow_root(cli, root):
    page = "<input id=ref aria-label=Ref><script>ref.focus()</script>"
    assert "[]<input focused>Ref />" in cli.visit(variants.altered(page, [root]))
    assert cli.eval("document.querySelectorAll('input').length") == 0
