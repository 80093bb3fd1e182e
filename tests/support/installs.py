"""Installs other versions of browserd beside the checkout's."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from .site import ROOT

LAST_RELEASE = (ROOT / "RELEASED").read_text().strip()
# Whatever any of these has stored must still open.
RELEASES = ["afe1254beeb4554ed02417323f0c326876ac70f5", LAST_RELEASE]


def copy_checkout(to):
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    return shutil.copytree(ROOT, to, ignore=shutil.ignore_patterns(".git", *ignored))


def copy_release(commit, to):
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    assert not archive.returncode, f"run `git fetch --unshallow`: {archive.stderr.decode()}"
    to.mkdir()
    subprocess.run(["tar", "-x", "-C", to], input=archive.stdout, check=True)
    return to


def install(source, home=None):
    """Gives the folder of its programs. It shares this environment's packages, and pip adds those
    that only this version needs."""
    venv.create(home := home or source.with_name("venv"))
    [packages] = home.glob("lib/*/site-packages")
    # Python reads no .pth file in a folder that one names, so the checkout stays out of reach.
    Path(packages, "shared.pth").write_text(sysconfig.get_path("purelib"))
    pip_install(home, source)
    return home / "bin"


def pip_install(home, *arguments):
    """Modules are compiled only as they are imported, since most of them never are."""
    pip = sys.executable, "-m", "pip", "--python", home / "bin/python"
    subprocess.run([*pip, "install", "-q", "--no-compile", *arguments], check=True)
