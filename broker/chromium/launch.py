"""Starts a keeper with its browser in a session's folder, and ends them."""

import asyncio
import contextlib
import functools
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from ..errors import LaunchFailed
from ..policy import NetworkRules
from .command import Command

_KEEPER = "browserd.broker.chromium.keeper"
LOG = "browser.log"
# The browser's own folder, within that of a session or a profile.
DATA = "chromium"
_MOST_LOG_BYTES = 1 << 20
_EXIT_SECONDS = 5
_SANDBOX_FIX = (
    "Its sandbox needs unprivileged user namespaces: allow them (on Ubuntu, with an AppArmor "
    "profile for the browser), or install the chromium-sandbox package."
)


@dataclass(frozen=True)
class Process:
    """Ids are reused, so a process is known by its start time too."""

    pid: int
    started: float
    boot: str

    @classmethod
    def of(cls, pid: int) -> "Process":
        return cls(pid, _start_of(psutil.Process(pid)), boot_id())

    def find(self) -> psutil.Process | None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = self.boot == boot_id() and abs(_start_of(process) - self.started) < 0.015
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def is_gone(pid: int) -> bool:
    """Quicker than `Process.find`, and wrong only if the id has been reused already."""
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return True


@functools.cache
def boot_id() -> str:
    return (
        Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        if sys.platform == "linux"
        else ""
    )


def _start_of(process: psutil.Process) -> float:
    # Linux counts from boot, and its idea of when that was moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0)


@dataclass(frozen=True)
class Keeper:
    process: Process
    port: int
    broker_secret: str
    guest_secret: str
    # The fingerprint of the network rules that it enforces.
    rules: str = ""

    @property
    def cdp_url(self) -> str:
        return f"ws://127.0.0.1:{self.port}/{self.guest_secret}"


# Our own children, which must be reaped.
_children: list[subprocess.Popen[bytes]] = []


def launch(command: Command, folder: Path, data: Path, rules: NetworkRules) -> Keeper:
    """Returns at once: the port is already listening, and calls wait there for the browser.

    The keeper leaves if `folder` is deleted. No other Chromium may be using `data`.
    """
    unlock(data)
    tokens = secrets.token_hex(16), secrets.token_hex(16)
    with contextlib.ExitStack() as opened:
        listener = opened.enter_context(socket.create_server(("127.0.0.1", 0)))
        log = opened.enter_context((folder / LOG).open("ab"))
        log.truncate(0)
        told, passed, proxy_port = [*tokens], [listener.fileno()], 0
        if encoded := rules.encode():
            proxy = opened.enter_context(socket.create_server(("127.0.0.1", 0)))
            told += [str(proxy.fileno()), encoded]
            passed.append(proxy.fileno())
            proxy_port = proxy.getsockname()[1]
        keeper = [sys.executable, "-P", "-m", _KEEPER, str(folder), str(listener.fileno())]
        child = subprocess.Popen(
            keeper + command.line(data, proxy_port),
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=passed,
            cwd="/",
            env=command.environment,
            start_new_session=True,
        )
        _children.append(child)
        assert child.stdin
        with contextlib.suppress(BrokenPipeError), child.stdin:
            child.stdin.write("".join(f"{line}\n" for line in told).encode())
        port = listener.getsockname()[1]
        return Keeper(Process.of(child.pid), port, *tokens, rules.fingerprint())


def failure(command: Command, folder: Path, fallback: str) -> LaunchFailed:
    """Why the browser did not come up, by what it printed."""
    lines = (folder / LOG).read_text(errors="replace").splitlines()
    said = [re.sub(r"^\[[^]]*\] ?", "", line).strip() for line in lines if "dbus" not in line]
    telling = [line for line in said if re.search(r"sandbox|error while|Missing X", line, re.I)]
    cause = (telling or [line for line in said if line][-1:] or [fallback])[0][:160].rstrip(".")
    fix = "Check BROWSERD_CHROMIUM and BROWSERD_CHROMIUM_ARGS, and run `session doctor`."
    return LaunchFailed(
        browser=command.browser, cause=cause, fix=_SANDBOX_FIX if "sandbox" in cause else fix
    )


async def end(keeper: Process, browser: Process | None) -> None:
    """The keeper takes its browser with it. The browser is named in case the keeper cannot."""
    with contextlib.suppress(psutil.NoSuchProcess):
        if process := keeper.find():
            process.terminate()
            process.resume()
    await wait_for_exit([keeper])
    left = [process for known in (keeper, browser) if known and (process := known.find())]
    family = []
    for process in left:
        with contextlib.suppress(psutil.NoSuchProcess):
            family += [process, *process.children(recursive=True)]
    doomed = []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            doomed.append(Process.of(process.pid))
            process.kill()
    await wait_for_exit(doomed)
    _children[:] = [child for child in _children if child.poll() is None]


async def wait_for_exit(processes: list[Process]) -> None:
    deadline = time.monotonic() + _EXIT_SECONDS
    while any(process.find() for process in processes) and time.monotonic() < deadline:
        await asyncio.sleep(0.005)


def unlock(data: Path) -> None:
    """Removes the lock and the temporary folder that a killed Chromium leaves behind."""
    with contextlib.suppress(OSError):
        singleton = (data / "SingletonSocket").readlink()
        for name in (singleton.name, "SingletonCookie"):
            singleton.with_name(name).unlink(missing_ok=True)
        singleton.parent.rmdir()
    for link in data.glob("Singleton*"):
        link.unlink(missing_ok=True)


def trim_log(folder: Path) -> None:
    with contextlib.suppress(OSError):
        if (folder / LOG).stat().st_size > _MOST_LOG_BYTES:
            os.truncate(folder / LOG, 0)
