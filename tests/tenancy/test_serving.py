"""Brokers of other versions, systemd, and a short soak."""

import shutil
import signal
import socket
import subprocess
import sys

import psutil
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


def test_the_signal_of_a_stop_saves_and_closes_browsers_whatever_their_pages_do(fresh, site):
    server = fresh.spawn("serve", program="browserd")
    until(lambda: fresh.admin("status", code=None).code == 0)
    page = (
        "<input><button onclick='confirm()'>Ask</button><script>onbeforeunload = () => 1</script>"
    )
    fresh("start", "--url", site.page(page))
    fresh("cookies", "set", "sid", "kept")
    fresh.act("fill", "css=input", "Oslo")
    assert "confirm" in fresh.act("click", "css=button")
    browser = psutil.Process(fresh.browser_pid())
    server.send_signal(signal.SIGUSR1)
    assert server.wait(90) == 0 and not browser.is_running()
    assert "woke from hibernation" in fresh.snapshot()
    assert fresh.eval("document.cookie") == "sid=kept"


def test_a_cpu_quota_that_nothing_would_enforce_is_refused(fresh):
    (config := fresh.folder / "browserd.toml").write_text("[tenants.ada]\ncpu_percent = 50")
    refusal = fresh.admin("serve", "--config", config, "--listen", "127.0.0.1:0", code=2)
    assert "BAD_CONFIG" in refusal and "only the kernel can enforce this" in refusal


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize(
    ("kind", "installed"), [("user", "%h/.local/bin"), ("system", "/opt/browserd/bin")]
)
def test_the_units_are_valid(tmp_path, kind, installed):
    units = [tmp_path / unit.name for unit in (ROOT / "systemd" / kind).iterdir()]
    for unit in units:
        text = (ROOT / "systemd" / kind / unit.name).read_text()
        unit.write_text(text.replace(installed, str(BIN)))
    command = [shutil.which("systemd-analyze"), f"--{kind}", "verify", *units]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env={"XDG_RUNTIME_DIR": str(tmp_path), "HOME": str(tmp_path)},
    )
    assert done.returncode == 0 and "browserd" not in done.stderr, done.stderr


@pytest.mark.slow
def test_a_short_soak(long):
    # With these seeds, both forms kill each kind of process.
    short_form = "--sessions=2 --commands=60 --kills=6 --seed=6"
    flags = "--sessions=3 --commands=150 --kills=12 --seed=1" if long else short_form
    command = [sys.executable, ROOT / "benchmarks/soak.py", *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
