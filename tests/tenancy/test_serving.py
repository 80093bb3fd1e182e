"""Brokers of other versions, systemd, and a short soak."""

import shutil
import socket
import subprocess
import sys

import pytest

from support.cli import BIN
from support.site import ROOT
from support.waiting import until


@pytest.fixture
def older(tmp_path):
    """Variables under which every process takes itself for an earlier release."""
    (tmp_path / "older").mkdir()
    (tmp_path / "older/sitecustomize.py").write_text(
        "import browserd; browserd.__version__ = '0.0.9'"
    )
    return {"PYTHONPATH": str(tmp_path / "older"), "BROWSERD_WARM": "0"}


def test_a_newer_client_replaces_an_older_broker(fresh, site, older):
    page = fresh("start", "--url", site.page("<input aria-label=City>"), env=older)
    fresh.act("fill", page.number("City"), "Oslo", env=older)
    assert fresh.admin("status", "--json").json["version"] == "0.0.9"
    assert 'value="Oslo!"' in fresh.act("type", page.number("City"), "!")
    newer = fresh.admin("status", "--json").json
    assert newer["version"] != "0.0.9"
    fresh.snapshot(env=older)
    assert fresh.broker_pid() == newer["pid"]


def test_a_broker_that_someone_runs_is_not_replaced(fresh, older):
    server = fresh.spawn("serve", program="browserd", env=older)
    until(lambda: fresh.admin("status", code=None).code == 0)
    assert "the broker is version 0.0.9" in fresh("start").err
    assert fresh.broker_pid() == server.pid
    server.terminate()
    fresh.finish(server)


def test_systemd_is_told_when_the_broker_is_ready(fresh):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := str(fresh.home.with_name("notify")))
        manager.settimeout(60)
        server = fresh.spawn("serve", program="browserd", env={"NOTIFY_SOCKET": address})
        assert manager.recv(100) == b"READY=1"
    assert fresh.broker_pid() == server.pid
    server.terminate()
    fresh.finish(server)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize(
    ("kind", "installed"), [("user", "%h/.local/bin"), ("system", "/opt/browserd/bin")]
)
def test_the_units_are_valid(tmp_path, kind, installed):
    unit = tmp_path / "browserd.service"
    unit.write_text((ROOT / "systemd" / kind / unit.name).read_text().replace(installed, str(BIN)))
    command = [shutil.which("systemd-analyze"), f"--{kind}", "verify", unit]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env={"XDG_RUNTIME_DIR": str(tmp_path), "HOME": str(tmp_path)},
    )
    assert done.returncode == 0 and "browserd" not in done.stderr, done.stderr


@pytest.mark.slow
def test_a_short_soak():
    command = [
        sys.executable,
        ROOT / "benchmarks/soak.py",
        "--sessions=3",
        "--commands=150",
        "--kills=12",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
