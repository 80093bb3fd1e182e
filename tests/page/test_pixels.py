"""Snapshots against screenshots. benchmarks/agreement.py runs the same checks on many more pages."""

import pytest

from oracle import ink, pixels, toggles
from oracle.devtools import devtools
from support.libraries import library_page
from support.painted_pages import PaintedPage

READ, UNREAD = pixels.Verdict.READ, pixels.Verdict.UNREAD


def assert_no_faults(findings):
    assert not findings.faults, "\n".join(f"{one.measure}: {one.detail}" for one in findings.faults)
    return findings.checked


def check_text(cli):
    with devtools(cli("cdp-url").out) as tab:
        return assert_no_faults(pixels.compare(tab, cli.snapshot("--all").out))


def runner(cli):
    return lambda *words: cli(*words, "--json", code=None).json


@pytest.mark.parametrize("seed", range(4))
def test_random_pages_read_as_they_are_painted(pages, seed):
    pages.visit(PaintedPage(seed).html(12))
    checked = check_text(pages)
    assert checked[READ.value] > 5 and checked[UNREAD.value] > 5 and checked["texts in order"] > 5


def test_toggles_that_are_drawn_by_style_change_their_lines(pages):
    pages.visit(PaintedPage(0).html(0, toggles=4))
    with devtools(pages("cdp-url").out) as tab:
        assert assert_no_faults(toggles.compare(tab, runner(pages)))[toggles.MEASURE] == 4


@pytest.mark.parametrize("page", ["golden/hidden", "golden/modal", "wild/read-pinned-grid"])
def test_our_own_pages_read_as_they_are_painted(pages, site, page):
    pages.visit(site.url(f"{page}.html"))
    assert check_text(pages)[READ.value]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["mui", "shoelace"])
def test_component_libraries_read_as_they_are_painted(pages, site, bundles, library):
    page = pages.visit(library_page(library, site, bundles))
    assert check_text(pages)[READ.value] > 8
    pages.act("click", page.number(">(?i:Publish)"))
    assert check_text(pages)[UNREAD.value] > 8


def test_the_oracle_sees_lost_leaked_and_misplaced_text(pages):
    pages.visit("<p>Upper<p>Lower<p>Kept<p style='color: #fff'>Secret")
    with devtools(pages("cdp-url").out) as tab:
        texts = ink.measure(tab)

        def faults(*lines):
            found = pixels.judge(tab, texts, "\n".join(["[Start of page]", *lines]))
            return [one.measure for one in found.faults]

        assert faults("Upper", "Lower", "Kept") == []
        assert faults("Upper", "Lower", "Kept [1]<button>Secret /> (image: Secret)") == []
        assert faults("Upper", "Lower") == [READ.value]
        assert faults("Upper", "Lower", "Kept", "· Secret") == [UNREAD.value]
        assert faults("Lower", "Upper", "Kept") == ["texts in order"]


def test_the_oracle_sees_a_line_that_ignores_a_tick(pages):
    pages.visit("<label><input type=checkbox>Gift</label> <p><button>Idle</button>")
    frozen = runner(pages)("snapshot", "--all")

    def run(*words):
        return frozen if words[0] == "snapshot" else runner(pages)(*words)

    with devtools(pages("cdp-url").out) as tab:
        [fault] = toggles.compare(tab, run).faults
    assert "Gift" in fault.detail


def test_the_oracle_gives_each_kind_of_text_its_verdict(pages):
    pages.visit("""<div style="color: #fff; text-shadow: 0 0 2px #000">shadow</div>
      <div style="background: linear-gradient(red, blue) text; color: transparent">gradient</div>
      <div style="position: relative">under<span style="position: absolute; left: 0; color: transparent">ghost</span></div>
      <div style="color: #fbfbfb">pale</div> <div style="font-size: 2px">small</div> <div inert>still</div>
      <div style="position: relative">beneath<div style="position: absolute; inset: 0; background: red"></div></div>
      <div style="height: 20px; overflow: auto"><p style="margin-top: 90px">pane</div>
      <div style="height: 20px; overflow: hidden"><p style="margin-top: 90px">clipped</div>
      <div style="width: 20px; overflow: hidden">truncated</div>
      <div style="width: 90px; overflow: hidden"><table><tr><td style="min-width: 200px">near<td>cell</table></div>
      <canvas height=30>held</canvas><div style="margin-top: -30px; color: transparent">layer</div>
      <div id=late style="margin-top: 2000px; opacity: 0; transition: opacity 9s">late</div>
      <script>new IntersectionObserver(([one]) => late.style.opacity = +one.isIntersecting).observe(late)</script>""")
    with devtools(pages("cdp-url").out) as tab:
        texts = ink.measure(tab)
        pixels.judge(tab, texts, "[Start of page]\n… 1 block appears on scrolling")
    assert {text.data: (text.verdict.name, text.rule) for text in texts} == {
        "shadow": ("READ", ""),
        "gradient": ("READ", ""),
        "under": ("READ", ""),
        "ghost": ("UNREAD", ""),
        "pale": ("UNREAD", "faint"),
        "small": ("UNREAD", "tiny"),
        "still": ("UNREAD", "inert"),
        "beneath": ("READ", "covered"),
        "pane": ("READ", ""),
        "clipped": ("UNREAD", ""),
        "truncated": ("READ", "partly_visible"),
        "near": ("READ", ""),
        "cell": ("READ", "cell_clipped_sideways"),
        "held": ("EITHER", "held_by_canvas"),
        "layer": ("READ", "over_canvas"),
        "late": ("EITHER", "fades_in_on_scrolling"),
    }
