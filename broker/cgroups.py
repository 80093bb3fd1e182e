"""Puts browsers in a systemd unit of their own, with a control group (cgroup) for each tenant.

The broker's unit names that unit in a variable, and systemd delegates its cgroup to the broker's
user. Without the variable, browsers stay in the broker's cgroup, and nothing here has any effect.
"""

import contextlib
import functools
import logging
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

from .errors import NoBrowser

UNIT_VARIABLE = "BROWSERD_BROWSERS_UNIT"
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# The unit's main process only keeps it active. It is moved to this cgroup, since the kernel allows
# no process in a cgroup that shares its memory and CPU out among others.
_PLACEHOLDER = "placeholder"
_CPU_PERIOD_MICROSECONDS = 100_000

log = logging.getLogger(__name__)


def browser_variables() -> dict[str, str]:
    """Returns the variables that keep a browser in its cgroup, if the broker runs as a unit.

    Over a session bus, Chromium would have systemd move it to a scope of its own. That has no
    quotas, and a shutdown stops it before the broker has saved the browser.
    """
    return {"DBUS_SESSION_BUS_ADDRESS": "disabled:"} if UNIT_VARIABLE in os.environ else {}


class SystemdError(OSError):
    """The browsers' unit cannot be used. The message says why."""


def _ask_systemd(program: str, *arguments: str) -> str:
    """Runs `systemctl` or `busctl` against the manager that runs the broker. Returns its output."""
    # Only a user's manager sets this variable.
    manager = "--user" if "MANAGERPID" in os.environ else "--system"
    done = subprocess.run([program, manager, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemdError(f"{program} failed: {done.stderr.strip().rstrip('.')}")
    return done.stdout.strip()


@dataclass(frozen=True)
class BrowsersUnit:
    """The unit that holds the browsers, and the folder of its cgroup."""

    name: str
    folder: Path

    @property
    def controllers(self) -> set[str]:
        """Those of the controllers `cpu` and `memory` that systemd has delegated to the unit."""
        return {"cpu", "memory"} & set((self.folder / "cgroup.controllers").read_text().split())

    def enable_controllers(self) -> None:
        """Lets the cgroups within the unit have limits. It does no harm to do that again."""
        (self.folder / _PLACEHOLDER).mkdir(exist_ok=True)
        for pid in _processes_in(self.folder):
            self.move(pid, _PLACEHOLDER)
        for controller in self.controllers:
            (self.folder / "cgroup.subtree_control").write_text(f"+{controller}")

    def move(self, pid: int, cgroup: str) -> None:
        """Moves one process into a cgroup of the unit, unless it has exited."""
        try:
            (self.folder / cgroup / "cgroup.procs").write_text(str(pid))
        except ProcessLookupError:
            pass
        except PermissionError:
            # The kernel lets a user move a process only within what was delegated to that user.
            # systemd moves the user's other processes on request.
            manager = ["org.freedesktop.systemd1", "/org/freedesktop/systemd1"]
            method = ["org.freedesktop.systemd1.Manager", "AttachProcessesToUnit"]
            arguments = ["ssau", self.name, f"/{cgroup}", "1", str(pid)]
            try:
                _ask_systemd("busctl", "call", *manager, *method, *arguments)
            except SystemdError:
                if psutil.pid_exists(pid):
                    raise

    def stop(self) -> None:
        """Ends the unit's main process, after which systemd kills whatever else is in the unit."""
        with contextlib.suppress(OSError):
            for pid in _processes_in(self.folder / _PLACEHOLDER):
                os.kill(pid, signal.SIGTERM)


def _processes_in(cgroup: Path) -> list[int]:
    return [int(pid) for pid in (cgroup / "cgroup.procs").read_text().split()]


@functools.cache
def browsers_unit() -> BrowsersUnit | None:
    """Returns the browsers' unit, or None if the broker was given none.

    The first call makes the unit ready for use, or raises OSError.
    """
    if not (name := os.environ.get(UNIT_VARIABLE)):
        return None
    if not (_CGROUP_ROOT / "cgroup.controllers").exists():
        raise SystemdError("this machine does not use version 2 of cgroups")
    path = _ask_systemd("systemctl", "show", "--property=ControlGroup", "--value", "--", name)
    if not path:
        raise SystemdError(f"{name} is not running")
    unit = BrowsersUnit(name, _CGROUP_ROOT / path.lstrip("/"))
    unit.enable_controllers()
    return unit


@dataclass(frozen=True)
class Cgroup:
    """The cgroup of one tenant's browsers, with its limits. A limit of 0 means none.

    The tenant's name is empty for the user who runs the broker.
    """

    tenant: str = ""
    memory_mb: int = 0
    cpu_percent: int = 0

    @property
    def _name(self) -> str:
        return f"tenant-{self.tenant}" if self.tenant else "owner"

    def _create(self, unit: BrowsersUnit) -> None:
        """Creates the cgroup if it is missing, and sets its limits."""
        if not (folder := unit.folder / self._name).exists():
            # systemd makes the unit's cgroup afresh whenever it restarts that unit.
            unit.enable_controllers()
            folder.mkdir()
        cpu_microseconds = self.cpu_percent * _CPU_PERIOD_MICROSECONDS // 100
        limits = {
            "memory.max": self.memory_mb << 20 or "max",
            # Swap would otherwise let a tenant grow without bound.
            "memory.swap.max": 0 if self.memory_mb else "max",
            "cpu.max": f"{cpu_microseconds or 'max'} {_CPU_PERIOD_MICROSECONDS}",
        }
        for name, value in limits.items():
            # The file is missing where the kernel has no swap, or its controller is not delegated.
            if (folder / name).exists():
                (folder / name).write_text(str(value))

    def add(self, pid: int) -> None:
        """Moves in a process that has no children yet, or raises NoBrowser."""
        if unit := browsers_unit():
            try:
                self._create(unit)
                unit.move(pid, self._name)
            except OSError as error:
                raise NoBrowser(
                    problem=f"the browser could not be put in {unit.name}: {error}",
                    fix="The broker's operator can check that unit, and restart the broker.",
                ) from None

    def adopt(self, pid: int) -> None:
        """Moves in a running process with all its descendants, and logs a failure.

        The memory that they already have stays charged to the cgroup that they were in.
        """
        if not (unit := browsers_unit()):
            return
        moved: set[int] = set()
        try:
            self._create(unit)
            if pid in _processes_in(unit.folder / self._name):
                return
            # A process that has not been moved yet may start another meanwhile.
            while remaining := _family_of(pid) - moved:
                for member in remaining:
                    unit.move(member, self._name)
                moved |= remaining
        except OSError as error:
            log.warning("a browser could not be put in its cgroup", extra={"cause": str(error)})

    def oom_kills(self) -> int:
        """Returns how many of the tenant's processes the kernel has killed for lack of memory."""
        if unit := browsers_unit():
            with contextlib.suppress(OSError):
                lines = (unit.folder / self._name / "memory.events").read_text().splitlines()
                return int(dict(line.split() for line in lines)["oom_kill"])
        return 0


# This is the cgroup of the broker's own user. The spare browser waits in it too.
OWNERS_CGROUP = Cgroup()


def _family_of(pid: int) -> set[int]:
    """Returns the ids of a process and its descendants, or none if it has exited."""
    try:
        return {pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))}
    except psutil.NoSuchProcess:
        return set()
