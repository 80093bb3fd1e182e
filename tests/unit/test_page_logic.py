"""Runs the unit tests of the page scripts, which need Node and no browser."""

import subprocess
from pathlib import Path

import pytest

FILES = sorted(Path(__file__).parent.glob("*.test.mjs"))


@pytest.mark.parametrize("path", FILES, ids=[path.name for path in FILES])
def test_in_node(path):
    done = subprocess.run(["node", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
