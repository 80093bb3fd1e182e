"""Installs the system's or the user's units as their comments say, and tries them."""

import visits
from machine import TRIAL_FILES, Machine, Shell, expect, expect_text, until

_BROKER, _BROWSERS = "browserd.service", "browserd-browsers.service"
# The Containerfile has made this user, with its id and its home.
_USER, _USER_ID, _HOME = "browserd", 10001, "/data"
_CONFIG = "/etc/browserd.toml"
# These are the quotas of the tenant `hog` in guest/quotas.toml.
_HOG_MEGABYTES, _HOG_CPU_SHARE = 500, 0.5


class UnitTrial:
    """The steps of a trial, in their order. `kind` is "system" or "user"."""

    def __init__(self, machine: Machine, kind: str) -> None:
        self._machine, self._kind = machine, kind
        self._root = Shell(machine)
        variables = {"BROWSERD_HOME": "/var/lib/browserd"}
        if kind == "user":
            variables = {"XDG_RUNTIME_DIR": f"/run/user/{_USER_ID}"}
        self._owner = Shell(machine, _USER, variables)
        # Each name is logged in, in the session of its caller.
        self._callers = {"owner": self._owner}

    def run(self) -> None:
        self._install()
        self._start()
        self._restart()
        self._use_up_quotas()
        self._stop()
        self._reboot()

    def _systemctl(self, *words: str, may_fail: bool = False) -> str:
        manager = self._owner if self._kind == "user" else self._root
        return manager("systemctl", f"--{self._kind}", *words, may_fail=may_fail)

    def _show(self, unit: str, name: str) -> str:
        return self._systemctl("show", "--value", f"--property={name}", unit)

    def _cgroups_of_browsers(self) -> set[str]:
        """Returns the cgroup of every process that is a keeper, bubblewrap or Chromium."""
        return set(self._root("python3", f"{TRIAL_FILES}/browser_cgroups.py").splitlines())

    def _signal(self, name: str, pid: str) -> None:
        self._root("sh", "-c", 'kill -s "$0" "$1"', name, pid)

    def _install(self) -> None:
        self._root("sh", "-c", f"cd {TRIAL_FILES} && cat browserd.toml quotas.toml >{_CONFIG}")
        if self._kind == "user":
            installer, folder = self._owner, f"{_HOME}/.config/systemd/user"
            self._root("loginctl", "enable-linger", _USER)
            self._root("systemctl", "start", f"user@{_USER_ID}")
            installer("mkdir", "-p", ".local/bin")
            installer("ln", "-s", "/opt/browserd/bin/browserd", ".local/bin")
        else:
            installer, folder = self._root, "/etc/systemd/system"
            installer("install", "-d", "-m", "700", "-o", _USER, "/var/lib/browserd")
        installer("mkdir", "-p", f"{folder}/{_BROKER}.d")
        installer("cp", "-rT", f"{TRIAL_FILES}/systemd/{self._kind}", folder)
        serve = f"/opt/browserd/bin/browserd serve --config {_CONFIG}"
        override = f"[Service]\nExecStart=\nExecStart={serve}"
        installer("sh", "-c", 'echo "$0" >"$1"', override, f"{folder}/{_BROKER}.d/override.conf")
        self._systemctl("daemon-reload")

    def _start(self) -> None:
        # The unit must also take over from a broker that `session` has started by itself.
        visits.log_in(self._owner, "owner")
        self._owner.session("act", "fill", "css=input", "typed by owner")
        self._systemctl("enable", "--now", _BROKER)
        report = self._owner.session("doctor")
        expect_text("tenants' browsers are confined", report, "tenants' browsers are confined")
        expect_text("Chromium has its own sandbox", report, "ok sandbox")
        for name in ("ada", "hog"):
            token = self._owner("browserd", "token", "create", name)
            self._callers[name] = visits.tenant(self._machine, name, token)
            visits.log_in(self._callers[name], name)
            self._callers[name].session("act", "fill", "css=input", f"typed by {name}")
        self._expect_cgroups()

    def _expect_cgroups(self) -> None:
        unit, found = self._show(_BROWSERS, "ControlGroup"), self._cgroups_of_browsers()
        wanted = {f"{unit}/{name}" for name in ("owner", "tenant-ada", "tenant-hog")}
        expect(
            "browsers are in their own unit, with a cgroup for each tenant", found == wanted, found
        )

    def _expect_typed_text(self, after: str, *names: str) -> None:
        for name in names:
            page = self._callers[name].session("snapshot")
            expect_text(f"{name}'s typed text is there after {after}", page, f"typed by {name}")

    def _restart(self) -> None:
        first = self._show(_BROKER, "MainPID")
        self._systemctl("restart", _BROKER)
        second = self._show(_BROKER, "MainPID")
        expect("a restart starts a new broker", second not in ("0", first), second)
        self._expect_typed_text("the restart", *self._callers)
        self._signal("KILL", second)
        until(
            "the start of another broker",
            lambda: (
                self._show(_BROKER, "MainPID") != second
                and self._show(_BROKER, "SubState") == "running"
            ),
        )
        self._expect_typed_text("the broker is killed", *self._callers)
        # The quotas must outlast this, which has systemd write its own settings to cgroups again.
        self._systemctl("daemon-reload")

    def _use_up_quotas(self) -> None:
        hog = self._callers["hog"]
        cgroup = f"/sys/fs/cgroup{self._show(_BROWSERS, 'ControlGroup')}/tenant-hog"

        def count(file: str, key: str) -> int:
            return int(
                dict(map(str.split, self._root("cat", f"{cgroup}/{file}").splitlines()))[key]
            )

        def clocks() -> tuple[float, float]:
            uptime = float(self._root("cat", "/proc/uptime").split()[0])
            return uptime, count("cpu.stat", "usage_usec") / 1e6

        hog.session("act", "click", "button=Spin")
        before = clocks()
        self._root("sleep", "5")
        passed, used = (late - early for early, late in zip(before, clocks(), strict=True))
        is_held = 0.7 < used / passed / _HOG_CPU_SHARE < 1.1
        expect("a page that spins gets only its tenant's CPU", is_held, f"{used} s in {passed} s")

        hog.session("act", "reload")
        hog.session("act", "click", "button=Fill memory")
        # A broker that is frozen cannot enforce the quota itself.
        broker = self._show(_BROKER, "MainPID")
        self._signal("STOP", broker)
        self._root("touch", "/run/fill-memory")
        until("a kill by the kernel", lambda: count("memory.events", "oom_kill"))
        self._signal("CONT", broker)
        peak = int(self._root("cat", f"{cgroup}/memory.peak")) >> 20
        expect("the kernel holds a page to its tenant's memory", peak <= _HOG_MEGABYTES, peak)
        page = hog.session("snapshot")
        expect_text("that tenant is told why", page, "lack of memory", f"{_HOG_MEGABYTES} MB")
        expect_text("that tenant is still logged in", page, "Signed in as hog")
        now = self._show(_BROKER, "MainPID")
        expect("the broker goes on", now == broker, now)
        self._expect_typed_text("that", "owner", "ada")

    def _stop(self) -> None:
        self._systemctl("stop", _BROKER)
        left = self._cgroups_of_browsers()
        expect("a stop leaves no browser running", not left, left)
        until("the end of the browsers' unit", lambda: self._show(_BROWSERS, "MainPID") == "0")
        results = [self._show(unit, "Result") for unit in (_BROKER, _BROWSERS)]
        expect("both units have ended well", results == ["success", "success"], results)
        self._systemctl("start", _BROKER)
        for name, caller in self._callers.items():
            visits.expect_hibernated_with_login(caller, name)
        # This time the broker has launched the owner's browser too, and not adopted it.
        self._expect_cgroups()

    def _reboot(self) -> None:
        for name, caller in self._callers.items():
            visits.log_in_again(caller, f"{name}2")
        self._machine.reboot()
        until(
            "the start of the unit at boot",
            lambda: self._systemctl("is-active", _BROKER, may_fail=True) == "active",
        )
        for name, caller in self._callers.items():
            visits.expect_hibernated_with_login(caller, f"{name}2")
        journal = self._root("journalctl", "--output=cat").splitlines()
        stops = sum('"event": "stopped"' in line for line in journal)
        expect("the journal has the restart, the stop and the shutdown", stops == 3, stops)
        signs = ("left-over", "remains running", '"stack"', '"level": "error"', "Traceback")
        faults = [line for line in journal if any(sign in line for sign in signs)]
        expect("it has no left-over process, and no error of the broker's", not faults, faults)
