"""Which session a command with no name means, and what a start says of one that is there."""

import subprocess
import sys

from support.cli import Cli


def project(home, name):
    (folder := home.folder / name).mkdir(parents=True, exist_ok=True)
    return Cli(home.home, folder)


def test_each_project_has_its_own_session(fresh, site):
    first, second, visitor = (project(fresh, name) for name in ("a", "my shop", "c"))
    first.write({".git/HEAD": ""})
    second.write({".git": "gitdir: elsewhere", "page.html": "Second"})
    first("start", "--url", site.page("First"))
    assert "already there" in project(fresh, "a/src")("start")
    assert "NAVIGATION_FAILED" in second("start", "--url", "http://127.0.0.1:1", code=1)
    second("end", code=3)
    started = second("start", "--url", "./page.html")
    assert "Second" in started and "commands from this project go to my-shop-" in started
    assert "Second" in project(fresh, "my shop/src").snapshot()
    assert "attached to my-shop-" in second("start")
    for reply in first.snapshot(), visitor.snapshot(), second("-s", "default", "snapshot"):
        assert "First" in reply
    assert "attached to default" in second("start", "default")
    fresh.admin("stop")
    assert "ended my-shop-" in second("end")
    second("end", code=3)
    assert first("end").lines == ["ended default"]

    assert "another project" not in second("start", "--url", "./page.html")
    first("end", code=3)
    assert second("end").lines == ["ended default"]


def test_two_projects_that_start_at_once_get_a_session_each(fresh, site):
    projects = [project(fresh, name) for name in "ab"]
    starts = [one.spawn("start", "--url", site.page(f"In {one.folder.name}")) for one in projects]
    for one, start in zip(projects, starts, strict=True):
        assert f"In {one.folder.name}" in one.finish(start)
    for one in projects:
        assert f"In {one.folder.name}" in one.snapshot()


def test_the_sdk_keeps_to_the_project_in_which_its_session_was_made(fresh, site):
    fresh("start", "--url", site.page("First"))
    other = project(fresh, "b")
    other.write({"a.html": "", "data.txt": "Shared"})
    program = """if True:
        import browserd, os
        with browserd.session(url="./a.html", share_folder=True) as s:
            os.chdir("..")
            print(s.name, s.eval("fetch('data.txt').then((got) => got.text())"))"""
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=other.folder, env=other.environment, text=True
    )
    assert printed.startswith("b-") and "Shared" in printed
    assert [line.split()[0] for line in fresh("list").lines] == ["default"]


def test_a_start_says_which_options_it_did_not_apply(cli):
    same = "--viewport", "800x600", "--idle", "2h", "--expire", "never"
    cli("start", *same)
    assert "not applied" not in cli("start", *same)
    assert "--viewport was not applied" in cli("start", "--viewport", "900x600")
    others = cli("start", "--headed", "--idle", "1h", "--expire", "1d")
    assert "--headed, --idle, --expire were not applied" in others
    cli("emulate", "--viewport", "900x600")
    assert "--viewport was not applied" in cli("start", *same)
