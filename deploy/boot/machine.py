"""Packs a root into a disk, boots it under qemu with no KVM and no network, and runs commands."""

import contextlib
import json
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from debian_root import CHECKOUT

# The guest finds the files of guest/ in this folder, and the checkout's units in its systemd/.
TRIAL_FILES = "/opt/trial"
_GUEST = Path(__file__).with_name("guest")
_ANSWER_SECONDS = 900
_KERNEL_OPTIONS = "root=/dev/vda rw console=ttyS0 quiet mitigations=off"


class Failed(Exception):
    """The guest did not do what a trial expects. The message says what was seen."""


def pack(root: Path, disk: Path) -> None:
    """Adds the trials' own files to the root, and writes it to a disk image."""
    files = root / TRIAL_FILES.lstrip("/")
    shutil.rmtree(files, ignore_errors=True)
    shutil.copytree(_GUEST, files)
    shutil.copytree(CHECKOUT / "systemd", files / "systemd")
    for unit in _GUEST.glob("*.service"):
        shutil.copy(unit, root / "etc/systemd/system")
        link = root / "etc/systemd/system/multi-user.target.wants" / unit.name
        link.unlink(missing_ok=True)
        link.symlink_to(f"../{unit.name}")
    disk.unlink(missing_ok=True)
    command = ["mke2fs", "-q", "-t", "ext4", "-d", str(root), str(disk), "4G"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


class Machine:
    """A running guest, which is reached through guest/agent.py."""

    def __init__(self, port: socket.socket) -> None:
        port.settimeout(_ANSWER_SECONDS)
        self._port = port.makefile("rw", encoding="utf-8")
        self._read_line()

    def _read_line(self) -> str:
        with contextlib.suppress(OSError):
            if line := self._port.readline():
                return line
        raise Failed("the guest does not answer")

    def call(
        self, command: list[str], user: str, variables: dict[str, str]
    ) -> tuple[int, str, str]:
        """Returns a command's exit code, and what it printed to stdout and to stderr."""
        print(json.dumps([command, user, variables]), file=self._port, flush=True)
        code, out, err = json.loads(self._read_line())
        return code, out, err

    def reboot(self) -> None:
        """Has systemd shut the guest down, and waits until it is up again."""
        # The delay lets the agent answer first.
        Shell(self)("systemd-run", "--on-active=1", "--timer-property=AccuracySec=1", "reboot")
        self._read_line()


@dataclass(frozen=True)
class Shell:
    """Runs commands in the guest as one user, with some variables."""

    machine: Machine
    user: str = "root"
    variables: dict[str, str] = field(default_factory=dict)

    def __call__(self, *command: str, may_fail: bool = False) -> str:
        """Returns what the command printed. It raises Failed if that fails, unless it may."""
        code, out, err = self.machine.call(list(command), self.user, self.variables)
        if code and not may_fail:
            raise Failed(f"`{' '.join(command)}` exited with {code}:\n{out}{err}")
        return (out + err if code else out).strip()

    def session(self, *words: str) -> str:
        """Runs `session`, with time enough for an emulated processor."""
        return self("session", "--timeout", "120000", *words)


def expect(claim: str, holds: object, seen: object) -> None:
    """Prints a claim that holds, or raises Failed with what was seen."""
    if not holds:
        raise Failed(f"it is not so that {claim}:\n{seen}")
    print(f"ok  {claim}", flush=True)


def expect_text(claim: str, text: str, *parts: str) -> None:
    expect(claim, all(part in text for part in parts), text)


def until(what: str, condition: Callable[[], object]) -> None:
    ends = time.monotonic() + _ANSWER_SECONDS
    while not condition():
        if time.monotonic() > ends:
            raise Failed(f"{what} did not happen")
        time.sleep(2)


@contextlib.contextmanager
def booted(root: Path, disk: Path, console: Path) -> Iterator[Machine]:
    """Boots the disk, whose changes last only for the block. The console goes to a file."""
    ours, theirs = socket.socketpair()
    kernel, initrd = (max(root.glob(f"boot/{name}-*")) for name in ("vmlinuz", "initrd.img"))
    options = {
        "-accel": "tcg",
        "-cpu": "Nehalem",
        "-m": "3G",
        # The guest's clock counts its instructions, so a slow or busy host causes no timeouts.
        "-icount": "shift=0",
        "-nic": "none",
        "-display": "none",
        "-serial": f"file:{console}",
        "-kernel": str(kernel),
        "-initrd": str(initrd),
        "-append": _KERNEL_OPTIONS,
        "-drive": f"file={str(disk).replace(',', ',,')},format=raw,if=virtio,snapshot=on",
        "-chardev": f"socket,id=trial,fd={theirs.fileno()}",
    }
    devices = ["virtio-rng", "virtio-serial", "virtserialport,chardev=trial,name=trial"]
    pairs = [*options.items(), *(("-device", device) for device in devices)]
    command = ["qemu-system-x86_64", "-nodefaults", *(word for pair in pairs for word in pair)]
    with ours, subprocess.Popen(command, pass_fds=[theirs.fileno()]) as qemu:
        theirs.close()
        try:
            yield Machine(ours)
        finally:
            qemu.kill()
