"""The manual's examples do what it says, and its links lead somewhere."""

import contextlib
import json
import re
import sqlite3
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from support import apps
from support.cli import BIN, Cli
from support.installs import copy_checkout, install
from support.people import assert_accessible, persons_browser
from support.site import ROOT, Site

PASSWORD = "c0rrect-horse"
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def shell(cli, site, script, password=PASSWORD):
    """What the script prints, as it would be with the site on port 8000."""
    done = subprocess.run(
        ["sh", "-c", script.replace(":8000", f":{site.port}")],
        cwd=cli.folder,
        env=cli.environment
        | {
            "PATH": f"{BIN}:{cli.environment['PATH']}",
            "PASSWORD": password,
            "TMPDIR": str(cli.home.parent),
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return done.returncode, done.stdout.replace(f":{site.port}", ":8000")


@pytest.fixture
def examples():
    site = Site(ROOT / "examples")
    yield site
    site.close()


def test_the_tutorial_prints_what_it_shows(fresh, examples):
    transcript = "".join(blocks("docs/tutorial.md", "console"))
    exchanges = re.findall(r"(?ms)^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", transcript)
    assert len(exchanges) > 10
    for command, shown in exchanges:
        assert shell(fresh, examples, command)[1].strip() == shown.strip(), command


def test_the_recipes(fresh, examples):
    *recipes, in_ci = blocks("docs/recipes.md", "sh")
    results = [shell(fresh, examples, f"set -e\n{recipe}") for recipe in [*recipes, in_ci]]
    assert [code for code, _ in results] == [0] * 5, results
    profile, state, _, app, ci = (printed for _, printed in results)
    assert "Signed in as ada" in profile.partition("ended default")[2]
    assert "Signed in as ada" in state and "+ 0 left." in app and "Order placed for Jo Ng" in ci
    assert json.loads((fresh.folder / "orders.json").read_text())[2] == [
        "A-2",
        "Ivy Quinn",
        "40.00",
    ]


def test_the_recipes_for_writes_on_a_real_app(fresh, tmp_path):
    def rows():
        with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            return {line for line in database.iterdump() if line.startswith('INSERT INTO "shop_')}

    reading, approving = blocks("docs/recipes.md", "bash")
    *asking, waiting = approving.splitlines()
    with apps.shop(tmp_path) as url, persons_browser() as browser:
        app, before = SimpleNamespace(port=url.rpartition(":")[2]), rows()
        code, printed = shell(fresh, app, f"set -e\n{reading}", apps.PASSWORD)
        assert code == 0 and all(f"ORD-000{n}" in printed for n in range(5)), printed
        assert "write refused: POST /admin/shop/order/1/change/" in printed
        fresh("end", "--all")

        _, printed = shell(fresh, app, "\n".join(asking))
        assert "write 1 is held" in printed and rows() == before, printed
        person = browser.new_page()
        person.goto(printed.split()[-1])
        expect(person).to_have_title("Your help is needed | browserd")
        expect(person.get_by_role("group", name="Write 1")).to_contain_text("name=Zoe+Lund")
        assert_accessible(person, "held-write")
        person.get_by_role("button", name="Approve").click()
        assert shell(fresh, app, waiting)[0] == 0
        expect(person).to_have_title("browserd")
        assert ["Zoe Lund" in row for row in rows() ^ before] == [True]
    fresh("view", "--stop")


def test_a_verb_is_added_as_contributing_says(fresh, site, tmp_path):
    copy = copy_checkout(tmp_path / "copy")
    message, declaration, handler = [
        block.split("\n", 1)
        for language in ("proto", "python")
        for block in blocks("CONTRIBUTING.md", language)
    ]
    for (heading, code), after in [
        (message, "  oneof verb {\n"),
        (declaration, "        return self._perform(Step(message))\n\n"),
    ]:
        path = copy / heading.split()[1]
        path.write_text(path.read_text().replace(after, after + code))
    (copy / handler[0].split()[1]).write_text(handler[1])
    protoc = sys.executable, "-m", "grpc_tools.protoc", "-Iproto", "--python_out=proto"
    subprocess.run([*protoc, "proto/browserd/v1/act.proto"], cwd=copy, check=True)

    cli = Cli(fresh.home, tmp_path, install(copy))
    page = cli(
        "start", "--url", site.page("<button oncontextmenu='this.after(`Menu`)'>File</button>")
    )
    assert "Menu" in cli.act("rightclick", page.number("File"))
    assert "Click with the right button." in cli.act("--help")
    program = "import browserd; print(browserd.session().rightclick('css=button').text)"
    assert "ok right-clicked" in cli("-c", program, program="python")


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
