"""Each page in pages/hard sets one trap, and titles itself PASS when its task was really done."""

import json
import re

import pytest

from support.site import PAGES

CASES = json.loads((PAGES / "hard/cases.json").read_text())


def solve(cli, site, case):
    (cli.folder / "note.txt").write_text("a note")
    first = cli.visit(site.url(f"hard/{case['page']}"))
    for pattern in case.get("snapshot_has", []):
        assert re.search(pattern, first.out)
    for pattern in case.get("snapshot_lacks", []):
        assert not re.search(pattern, first.out)

    def argument(word):
        if word.startswith("@@"):
            return first.number(word[2:])
        return cli.find(word[1:]) if word.startswith("@") else word.replace("FILE", "note.txt")

    for index, step in enumerate(case["steps"]):
        # Replies wait for the page, so the pauses that the cases allow are not needed.
        if step[0] != "sleep":
            cli.act(*map(argument, step), code=int(index == case.get("must_refuse")))


@pytest.mark.parametrize("case", CASES, ids=[case["page"] for case in CASES])
def test_hard_page(each_browser, site, case):
    solve(each_browser, site, case)
    assert each_browser.eval("document.title") == "PASS"
