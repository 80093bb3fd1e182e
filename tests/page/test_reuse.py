"""A walk reuses the blocks that cannot have changed. It must read just as a full walk does."""

import random

import pytest

from oracle.walk import FORGET
from support.cli import without_numbers


def assert_fresh(cli, after):
    def read():
        return without_numbers(cli.snapshot("--all").out).replace("*[]", "[]")

    reused = read()
    cli.eval(FORGET)
    assert reused == read(), after


@pytest.mark.parametrize("seed", range(2))
def test_a_snapshot_after_any_change_equals_a_full_one(cli, site, seed):
    chance = random.Random(seed)
    cli.visit(site.url("changing.html"))
    kinds = [*range(cli.eval(f"seed({seed}), draw(), changes.length"))] * 2
    chance.shuffle(kinds)
    cli.snapshot()
    for kind in kinds:
        cli.eval(f"change({kind})")
        assert_fresh(cli, f"change {kind}")
    for command in [
        ("act", "hover", "css=section:nth-of-type(3) > h2"),
        ("act", "hover", "css=#flag"),
        ("emulate", "--color-scheme", "dark"),
        ("emulate", "--viewport", "800x600"),
        ("eval", "editRule()"),
    ]:
        cli(*command, code=None if command[0] == "act" else 0)
        assert_fresh(cli, command)
