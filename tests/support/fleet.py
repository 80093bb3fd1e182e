"""A fleet on loopback, with its tenants and its faults."""

import contextlib
import shutil
import signal
import tempfile
from pathlib import Path

import psutil
import pytest

from local_fleet import LocalFleet

from .cli import Cli
from .faults import kill
from .shared import LOOPBACK

needs_fleet = pytest.mark.skipif(
    not (shutil.which("etcd") and shutil.which("haproxy")), reason="needs etcd and haproxy"
)


class Fleet(LocalFleet):
    def __init__(self, folder, size):
        super().__init__(folder, Cli(folder / "none", folder).environment, size)
        self._clients = []

    def configure(self, settings="", store="store", **defaults):
        limits = LOOPBACK | {"calls_per_second": 0, "cdp": "true"} | defaults
        lines = [settings, "[defaults]", *(f"{key} = {value}" for key, value in limits.items())]
        super().configure("\n".join(lines), store)

    def operator(self, broker):
        return Cli(broker.home, broker.folder)

    def tenant(self, name, *flags):
        """A Cli that calls HAProxy, or else the first broker. Its `via` calls one broker."""
        token = self.operator(self.brokers[0]).admin("token", "create", name, *flags).out.strip()
        (folder := self.folder / token[9:21]).mkdir()

        def via(part):
            variables = {"BROWSERD_ADDRESS": part.address, "BROWSERD_TOKEN": token}
            return Cli(folder / "home", folder, **variables)

        cli = via(self.haproxy if self.haproxy.process else self.brokers[0])
        cli.via, cli.token = via, token
        self._clients.append(cli)
        return cli

    def owner(self, cli, name="default"):
        return next((one for one in self.brokers if one.id == listed(cli)[name]["broker"]), None)

    def stranger(self, cli, name="default"):
        """A running broker that does not own the session."""
        owner = self.owner(cli, name)
        return next(one for one in self.brokers if one is not owner and one.process.poll() is None)

    def browsers(self, broker):
        """With their keepers."""
        return self.operator(broker).processes("/tenants/")

    def kill_host(self, broker):
        family = [psutil.Process(broker.process.pid), *self.browsers(broker)]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        kill(*family)
        broker.process.wait()

    @contextlib.contextmanager
    def frozen(self, broker):
        broker.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            broker.process.send_signal(signal.SIGCONT)

    def close(self):
        for cli in self._clients:
            cli.admin("stop")
        self.stop()
        for broker in self.brokers:
            kill(*self.operator(broker).processes())
        for broker in self.brokers:
            log = broker.log() if broker.process else ""
            assert '"stack"' not in log and "Traceback" not in log, log


@contextlib.contextmanager
def new_fleet(size=3):
    """With nothing started."""
    with tempfile.TemporaryDirectory(dir=Path("/tmp").resolve()) as folder:
        fleet = Fleet(Path(folder), size)
        try:
            yield fleet
        finally:
            fleet.close()


def listed(cli):
    return {one["name"]: one for one in cli("list", "--json").json["sessions"]}


def log_in(cli, site, name="default", *flags, page=""):
    """With a cookie that only the server sets, once, and with a token in storage."""
    headers = {"Set-Cookie": f"sid={name}-cookie; HttpOnly; Path=/"}
    url = site.page(f"<label>City <input></label><button>Save</button>{page}", headers=headers)
    reply = cli("start", name, "--url", url, *flags)
    site.pages[url.partition(str(site.port))[2]][1].pop("Set-Cookie")
    cli("-s", name, "eval", f"void (localStorage.token = '{name}-token')")
    return reply


def require_login(cli, name="default", of=None):
    """Gives the reply, whose `err` has any word of a recovery."""
    script = "fetch('/cookies').then(async (reply) => [await reply.text(), localStorage.token])"
    reply = cli("-s", name, "eval", script, "--timeout", 90_000)
    assert reply.json == [f"sid={of or name}-cookie", f"{of or name}-token"], reply
    return reply
