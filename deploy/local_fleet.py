"""Runs etcd, HAProxy and three brokers on loopback, for `scripts/fleet` and the tests."""

import contextlib
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path

_BIN = Path(sys.executable).parent
_reservations: list[socket.socket] = []


def free_port() -> int:
    """Returns a free port below the system's ephemeral range, and above those Chromium refuses.

    The port may be used much later, so the UDP port of that number is held to keep other callers
    off it.
    """
    reservation = socket.socket(type=socket.SOCK_DGRAM)
    _reservations.append(reservation)
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(address := ("127.0.0.1", 11_000 + secrets.randbelow(20_000)))
            reservation.bind(address)
            return address[1]


class Server:
    """One server, which can be started again at the same address."""

    start_seconds = 60

    def __init__(self, name: str, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder = folder / name
        self.folder.mkdir(mode=0o700)
        self.address = f"127.0.0.1:{free_port()}"
        self.environment = dict(environment)
        self.process: subprocess.Popen[bytes] | None = None

    def log(self) -> str:
        return (self.folder / "output.log").read_text(errors="replace")

    def spawn(self, *command: str | Path) -> None:
        with (self.folder / "output.log").open("ab") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        give_up_at = time.monotonic() + self.start_seconds
        while self.process and self.process.poll() is None and time.monotonic() < give_up_at:
            with contextlib.suppress(OSError):
                if is_ready():
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{self.folder.name} did not start:\n{self.log()[-2000:]}")

    def accepts_connections(self) -> bool:
        host, _, port = self.address.rpartition(":")
        with socket.create_connection((host, int(port))):
            return True

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.send_signal(signal.SIGCONT)
            self.process.wait()


class Etcd(Server):
    def __init__(self, name: str, folder: Path, environment: Mapping[str, str]) -> None:
        super().__init__(name, folder, environment)
        self.url = f"http://{self.address}"
        self._peers = f"http://127.0.0.1:{free_port()}"

    def start(self, *flags: str) -> None:
        self.spawn(
            *("etcd", "--data-dir=data", f"--initial-cluster=default={self._peers}", *flags),
            *(f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"),
            *(f"--listen-peer-urls={self._peers}", f"--initial-advertise-peer-urls={self._peers}"),
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.wait_until(
            self.accepts_connections
            if self.url.startswith("https")
            else lambda: direct.open(f"{self.url}/health", timeout=5).read()
        )


class Broker(Server):
    def __init__(self, name: str, folder: Path, environment: Mapping[str, str]) -> None:
        super().__init__(name, folder, environment)
        self.home = self.folder / "home"
        self.environment["BROWSERD_HOME"] = str(self.home)
        # The broker's id, as `browserd status` and `session list --json` give it.
        self.id = ""

    def admin(self, *arguments: str) -> str:
        """Runs a `browserd` command against this broker, and returns what it printed."""
        command = [str(_BIN / "browserd"), *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def spawn_with(self, *flags: str) -> None:
        self.spawn(_BIN / "browserd", "serve", "--listen", self.address, *flags)
        self._log_offset = len(self.log())

    def wait(self) -> None:
        """Waits until the broker is serving, and reads its id."""
        self.wait_until(lambda: '"serving"' in self.log()[self._log_offset :])
        self.id = json.loads(self.admin("status", "--json"))["broker"]


class LocalFleet:
    """The servers of one fleet, which keep their files in `folder`."""

    def __init__(self, folder: Path, environment: Mapping[str, str], size: int = 3) -> None:
        self.folder = folder
        self.etcd = Etcd("etcd", folder, environment)
        self.haproxy = Server("haproxy", folder, environment)
        self.brokers = [Broker(f"broker{n + 1}", folder, environment) for n in range(size)]
        self.config = folder / "browserd.toml"
        (folder / "store.key").write_text(secrets.token_hex(32))

    def configure(self, settings: str = "", store: str = "store") -> None:
        """Writes the brokers' config.

        `settings` are further lines, from within its `[fleet]` table.
        """
        stored = f'store = "{store}"\nstore_key_file = "store.key"\n' if store else ""
        self.config.write_text(f"[fleet]\n{stored}{settings}")

    def start_brokers(self, *brokers: Broker) -> None:
        for broker in brokers:
            broker.spawn_with("--etcd", self.etcd.url, "--config", str(self.config))
        for broker in brokers:
            broker.wait()

    def start_haproxy(self) -> None:
        servers = {f"FLEET_BROKER_{n}": broker.address for n, broker in enumerate(self.brokers, 1)}
        self.haproxy.environment |= servers | {"FLEET_BIND": self.haproxy.address}
        program = shutil.which("haproxy") or "/usr/sbin/haproxy"
        self.haproxy.spawn(program, "-db", "-f", Path(__file__).resolve().with_name("haproxy.cfg"))
        self.haproxy.wait_until(self.haproxy.accepts_connections)

    def start(self) -> None:
        self.etcd.start()
        self.start_brokers(*self.brokers)
        self.start_haproxy()

    def stop(self) -> None:
        self.haproxy.stop()
        for broker in self.brokers:
            if broker.process:
                broker.process.send_signal(signal.SIGCONT)
                broker.admin("stop", "--end-sessions")
                broker.stop()
        self.etcd.stop()


_INSTRUCTIONS = """
A fleet is running in {folder}. In another shell:

  export PATH={bin}:$PATH
  export BROWSERD_ADDRESS={address} BROWSERD_TOKEN={token}
  session start --url example.com
  session list --json        # "broker" names the owner

{brokers}

Drain the owner with `BROWSERD_HOME=ITS_HOME browserd drain`, or kill it, and carry on.
Ctrl-C stops the fleet, and deletes all that it holds."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="browserd-fleet-", dir="/tmp") as folder:
        fleet = LocalFleet(Path(folder).resolve(), os.environ)
        fleet.configure('[defaults]\nexempt_addresses = ["127.0.0.1", "::1"]\n')
        try:
            fleet.start()
            token = fleet.brokers[0].admin("token", "create", "demo").strip()
            brokers = "\n".join(
                f"  broker {broker.id}: pid {broker.process and broker.process.pid}, "
                f"home {broker.home}"
                for broker in fleet.brokers
            )
            facts = {"address": fleet.haproxy.address, "token": token, "brokers": brokers}
            print(_INSTRUCTIONS.format(folder=fleet.folder, bin=_BIN, **facts), flush=True)
            while True:
                signal.pause()
        except KeyboardInterrupt:
            pass
        except RuntimeError as error:
            sys.exit(f"error: {error}")
        finally:
            fleet.stop()


if __name__ == "__main__":
    main()
