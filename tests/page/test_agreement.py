"""Snapshots against Chromium's own accessibility tree and layout, and clicks against its hit test."""

import pytest

from oracle import agreement
from oracle.devtools import devtools
from support.checks import assert_agrees, assert_usable
from support.random_pages import RandomPage
from support.site import PAGES


@pytest.mark.parametrize("seed", range(4))
def test_random_controls_have_chromiums_names_and_states(pages, seed):
    pages.visit(RandomPage(seed).html(250))
    found = assert_agrees(pages)
    assert found.checked["names"] > 200 and found.checked["words"] > 400
    assert sum(one.rule == "spacing" for one in found.differences) < 0.03 * found.checked["names"]


def test_random_controls_can_be_clicked(cli):
    cli.visit(RandomPage(0).html(40))
    assert_usable(cli)


@pytest.mark.parametrize("folder", ["golden", "hard", "wild"])
def test_our_own_pages_agree_and_can_be_used(cli, site, folder, long):
    for page in sorted((PAGES / folder).glob("*.html")):
        if page.name == "never-quiet.html":
            continue
        print(page.name)
        cli.visit(site.url(f"{folder}/{page.name}"))
        assert_agrees(cli)
        if "repeated" not in page.name:
            assert_usable(cli, every=1 if long else 2)


def test_the_oracle_sees_a_wrong_name_a_lost_control_and_a_lost_word(cli):

    cli.visit("<button>Pay</button> <a href=#>Help</a> <input type=checkbox checked> <p>Total due")
    reply = cli.snapshot("--all", "--json").json
    pay, _, box = reply["snapshot"]["elements"]
    reply["snapshot"]["elements"] = [pay | {"name": "Play"}, box | {"states": {"guessed": ""}}]
    reply["text"] = reply["text"].replace("due", "")
    with devtools(cli("cdp-url").out) as tab:
        faults = agreement.compare(tab, reply).faults
    assert [one.measure for one in faults] == ["names", "controls", "states", "words"]
