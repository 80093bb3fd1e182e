"""Finds the bugs that are planted in a real Vite and React app, as docs/building.md does."""

import shutil
import subprocess

import pytest

from local_fleet import free_port
from support.programs import running
from support.site import ROOT
from support.waiting import until

VITE = ROOT / "node_modules/.bin/vite"
PIN = {"PIN": "c0rrect-horse"}


@pytest.fixture(params=["dev", "preview"])
def app(request, tmp_path):
    """Gives its URL, and a function that edits a source file."""
    folder = shutil.copytree(ROOT / "tests/apps/cart", tmp_path / "cart")
    (folder / "node_modules").symlink_to(ROOT / "node_modules")

    def edit(name="src/prices.ts", old="", new=""):
        (folder / name).write_text((folder / name).read_text().replace(old, new))
        if request.param == "preview":
            subprocess.run([VITE, "build", "--logLevel", "error"], cwd=folder, check=True)

    edit()
    flags = "--host", "127.0.0.1", "--port", (port := free_port())
    with running(VITE, request.param, *flags, port=port, cwd=folder):
        yield f"http://127.0.0.1:{port}/", edit


@pytest.mark.slow
def test_six_bugs(cli, app, request):
    url, edit = app
    cli("start", "--url", url)
    thrown = cli.act("click", "text=Apply coupon")
    assert "(reading 'percent') at src/Cart.tsx:28</sys>" in thrown
    assert "frames in libraries" in cli("inspect", "console", "--level", "error")

    assert "<sys>no handler ran" in cli.act("click", "text=Save for later", "--why")
    ran = cli.act("click", "text=Add tea", "--why")
    assert " src/Cart.tsx:23" in ran and " src/prices.ts:4" in ran
    # The build has put the function in the place where it is used, and dropped its name.
    assert "addTea" in ran or "preview" in request.node.name
    assert "Cart.tsx:10" not in ran and "react" not in ran
    assert ": GET /?order, 200</sys>" in cli.act("click", "text=Place order", "--why")

    assert "failed: GET ws://127.0.0.1:1/stock" in cli.act("click", "text=Watch stock")

    [label] = cli("inspect", "a11y").lines
    assert label.startswith("label: []<input")
    assert cli("inspect", "layout").lines == ["(no findings)"]
    cli("emulate", "--device", "iPhone 15")
    [overflow] = cli("inspect", "layout").lines
    assert overflow.startswith("overflow: []<p>Free delivery on Fridays /> sticks out by 215 px")

    cli.act("fill", "text=PIN", "--env", "PIN", ",", "click", "text=Add tea", env=PIN)
    assert "needs its secret in the variable PIN" in cli("recheck", code=2)
    for _ in range(request.config.getoption("--rechecks")):
        same = cli("recheck", env=PIN)
        assert "repeats the real actions" in same.err and same.out == "no difference in 9 steps\n"
    edit(old="sum + item.price", new="sum + item.price + 1")
    differs = cli("recheck", env=PIN, code=1)
    assert "step 4 (clicked <button>Add tea />) differs" in differs
    assert "no longer shows `Total: 4`; the page now shows `Total: 5`" in differs
    assert "recheck-" not in cli("list")

    if "dev" in request.node.name:
        edit(old="export function", new="export funktion")
        until(lambda: "page error: the dev server shows" in cli.snapshot())
        assert "prices.ts" in cli("inspect", "console", "--level", "error").lines[-1]
