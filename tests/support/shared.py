"""A broker that serves tenants over TCP."""

import urllib.request

from .cli import Cli
from .waiting import until
from .walls import CAN_CONFINE

# The browser's resolver rules do not apply behind a proxy, so only a list keeps tests on loopback.
LOOPBACK = {"allow_hosts": '["127.0.0.1", "localhost"]', "exempt_addresses": '["127.0.0.1", "::1"]'}
# A test that waits on a condition calls as fast as it can.
_POLLING = {"calls_per_second": 0}


def metrics(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(f"http://127.0.0.1:{port}/metrics").read().decode()


class SharedBroker:
    """`operator` is the Cli of the user who runs it."""

    def __init__(self, operator):
        self.operator = operator
        self.address = "127.0.0.1:0"
        self._process = None

    def serve(self, toml="", **defaults):
        """`defaults` are keys of that table, each with its value in TOML. It may be served again."""
        if "cdp" in defaults and not (toml or CAN_CONFINE):
            toml = "[host]\ncdp_without_walls = true"
        lines = [
            toml,
            "[defaults]",
            *(f"{key} = {value}" for key, value in (LOOPBACK | _POLLING | defaults).items()),
        ]
        (self.operator.folder / "browserd.toml").write_text("\n".join(lines))
        self.stop()
        self._log = (self.operator.folder / "serve.log").open("a+")
        flags = "--listen", self.address, "--config", "browserd.toml"
        self._process = self.operator.spawn(
            "serve", *flags, program="browserd", stdout=self._log, stderr=self._log
        )

        def listening():
            assert self._process.poll() is None, self.log()
            return self.operator.admin("status", "--json", code=None).json.get("listen")

        until(listening)
        self.address = listening()
        return self

    def token(self, tenant, *flags):
        return self.operator.admin("token", "create", tenant, *flags).out.strip()

    def tenant(self, name, *flags, **variables):
        """A Cli with a new token, and with a home and a working folder of its own."""
        token = self.token(name, *flags)
        (folder := self.operator.folder / token[:21]).mkdir()
        home = self.operator.home.with_name(token[9:21])
        return Cli(home, folder, BROWSERD_ADDRESS=self.address, BROWSERD_TOKEN=token, **variables)

    def log(self):
        return (self.operator.folder / "serve.log").read_text()

    def stop(self, *flags):
        if self._process:
            self.operator.admin("stop", *flags)
            self._process.wait(30)
            self._process = None
            self._log.close()
            assert '"stack"' not in self.log() and "Traceback" not in self.log(), self.log()
