"""The package works once installed, away from the checkout."""

import shutil
import subprocess
import sys
import venv

import pytest

from support.cli import Cli
from support.installs import copy_checkout, install, pip_install

pytestmark = pytest.mark.slow


def run_the_loop(fresh, site, home):
    """Gives the commands that it ran the loop with, which are links into the environment `home`."""
    (links := fresh.folder / "links").mkdir()
    (links / "session").symlink_to(home / "bin/session")
    cli = Cli(fresh.home, fresh.folder, links)
    page = cli("start", "--url", site.page("<button onclick='this.after(`Saved`)'>Save</button>"))
    assert "Saved" in cli.act("click", page.number("Save"))
    assert cli.processes("browserd.broker serve")[0].cmdline()[0].startswith(str(home))
    cli("end")
    assert "session act" in cli("guide")
    [packages] = home.glob("lib/*/site-packages")
    assert (packages / "browserd/v1/browser.proto").exists()
    return cli


def test_a_wheel_works_with_only_its_own_dependencies(fresh, tmp_path, site):
    copy, home = copy_checkout(tmp_path / "copy"), tmp_path / "a venv"
    build = sys.executable, "-m", "build", "--outdir", tmp_path / "dist", copy
    subprocess.run(build, cwd=tmp_path, check=True)
    venv.create(home)
    pip_install(home, *(tmp_path / "dist").glob("*.whl"))
    shutil.rmtree(copy)

    cli = run_the_loop(fresh, site, home)
    assert "[mcp]" in cli("mcp", code=None)
    joining = "serve", "--listen", "127.0.0.1:0", "--etcd", "http://127.0.0.1:1"
    assert "[cluster]" in Cli(fresh.home, tmp_path, home / "bin").admin(*joining, code=3)
    assert "[agent]" in cli("exec", "Greet", "--model", "ollama/any", code=3)
    installed = {path.name for path in home.glob("lib/*/site-packages/*")}
    assert not installed & {"mcp", "openai", "pydantic", "starlette", "etcd3gw", "obstore"}


def test_it_installs_from_git(fresh, tmp_path, site):
    """Its dependencies are the wheel's, so they are not installed a second time."""
    copy, home = copy_checkout(tmp_path / "copy"), tmp_path / "a venv"
    git = "git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *words], check=True)
    install(f"git+file://{copy}", home)
    shutil.rmtree(copy)
    run_the_loop(fresh, site, home)
