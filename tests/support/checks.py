"""The oracle's checks, on the page that a session is showing."""

from oracle import agreement, usable
from oracle.devtools import devtools


def assert_agrees(cli):
    reply = cli.snapshot("--all", "--json").json
    with devtools(cli("cdp-url").out) as tab:
        found = agreement.compare(tab, reply)
    assert not found.faults, "\n".join(f"{one.measure}: {one.detail}" for one in found.faults)
    return found


def assert_usable(cli, every=1):
    """Clicks one control in `every`. The page takes no more clicks afterwards."""

    def click(number):
        return cli.act("click", number, "--quiet", "--json", code=None).json

    controls = usable.usable_controls(cli.snapshot("--all", "--json").json)[::every]
    with devtools(cli("cdp-url").out) as tab:
        untrue = usable.untrue_clicks(tab, controls, click)
    assert not untrue, "\n".join(untrue)
