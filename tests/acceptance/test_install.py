"""The package works once installed, away from the checkout."""

import shutil
import subprocess
import sys
import venv

import pytest

from support.cli import Cli
from support.installs import copy_checkout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_loop_runs_from_an_install(fresh, tmp_path, site, source):
    def run(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, check=True)

    copy = copy_checkout(tmp_path / "copy")
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", copy)
        [package] = (tmp_path / "dist").glob("*.whl")
    else:
        run("git", "init", "-q", cwd=copy)
        run("git", "add", ".", cwd=copy)
        run(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@localhost",
            "commit",
            "-qm",
            "Copy",
            cwd=copy,
        )
        package = f"git+file://{copy}"
    home = tmp_path / "a venv"
    venv.create(home)
    run(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "-q", package)
    shutil.rmtree(copy)

    (tmp_path / "links").mkdir()
    (tmp_path / "links/session").symlink_to(home / "bin/session")
    cli = Cli(fresh.home, tmp_path, tmp_path / "links")
    page = cli("start", "--url", site.page("<button onclick='this.after(`Saved`)'>Save</button>"))
    assert "Saved" in cli.act("click", page.number("Save"))
    assert cli.processes("browserd.broker serve")[0].cmdline()[0].startswith(str(home))
    cli("end")
    assert "session act" in cli("guide") and "[mcp]" in cli("mcp", code=None)
    [packages] = home.glob("lib/*/site-packages")
    assert (packages / "browserd/v1/browser.proto").exists()
    joining = "serve", "--listen", "127.0.0.1:0", "--etcd", "http://127.0.0.1:1"
    assert "[cluster]" in Cli(fresh.home, tmp_path, home / "bin").admin(*joining, code=3)
    assert "[agent]" in cli("exec", "Greet", "--model", "ollama/any", code=3)
    assert not {"mcp", "openai", "pydantic", "starlette", "etcd3gw", "obstore"} & {
        path.name for path in packages.iterdir()
    }
