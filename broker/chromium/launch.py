"""Starts a keeper with its browser in a session's folder, and ends them."""

import asyncio
import contextlib
import functools
import json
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

from ..errors import LaunchFailed, NoBrowser
from ..policy import NetworkRules
from .advice import fix_for
from .command import Command, own_environment

_KEEPER = "browserd.broker.chromium.keeper"
LOG = "browser.log"
# The browser's own folder, within that of a session or a profile.
DATA = "chromium"
_MOST_LOG_BYTES = 1 << 20
_EXIT_SECONDS = 5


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


def require_process_list() -> None:
    try:
        Process.of(os.getpid())
    except (psutil.Error, OSError):
        raise NoBrowser(
            problem="the broker may not look at processes, as in a coding agent's sandbox, and so "
            "could not end a browser",
            fix='Run `browserd stop`. Then in Claude Code, list "session *" in the setting '
            "sandbox.excludedCommands; or run `browserd serve` outside the sandbox.",
        ) from None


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
    if sys.platform == "darwin":
        # The kernel's own figure. psutil's public one is shifted whenever the clock has been set.
        return float(process._proc.create_time(monotonic=True))
    # Linux counts from boot, and its idea of when that was moves whenever the clock is set.
    return process.create_time() - psutil.boot_time()


@dataclass(frozen=True)
class Keeper:
    process: Process
    port: int
    broker_secret: str
    guest_secret: str
    # The fingerprint of the network rules that it enforces.
    rules: str = ""
    # Whether its proxy serves only its browser. That of an earlier release serves any process.
    checks_peers: bool = False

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
    with contextlib.ExitStack() as opened:
        proxies = [opened.enter_context(_listener()) for _ in range(2 if rules.encode() else 0)]
        line = command.line(data, [proxy.getsockname()[1] for proxy in proxies])
        passed = [proxy.fileno() for proxy in proxies]
        told = " ".join(map(str, passed))
        return _start_keeper(folder, line, command.environment, rules, told, passed)


def attach(
    url: str, headers: dict[str, str], folder: Path, rules: NetworkRules, unhook_script: str
) -> Keeper:
    """The same, for a keeper that connects to a browser which is already running.

    As it leaves, the keeper runs `unhook_script` in every frame that it is attached to.
    """
    told = json.dumps([url, headers, unhook_script])
    return _start_keeper(folder, [], own_environment(), rules, told, [])


def _listener() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0))


def _start_keeper(
    folder: Path,
    browser: list[str],
    environment: dict[str, str],
    rules: NetworkRules,
    last_line: str,
    passed: list[int],
) -> Keeper:
    tokens = secrets.token_hex(16), secrets.token_hex(16)
    with _listener() as listener, (folder / LOG).open("ab") as log:
        log.truncate(0)
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", _KEEPER, str(folder), str(listener.fileno()), *browser],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno(), *passed],
            cwd="/",
            env=environment,
            start_new_session=True,
        )
        _children.append(child)
        assert child.stdin
        with contextlib.suppress(BrokenPipeError), child.stdin:
            child.stdin.write("\n".join([*tokens, rules.encode(), last_line, ""]).encode())
        port = listener.getsockname()[1]
        return Keeper(Process.of(child.pid), port, *tokens, rules.fingerprint(), checks_peers=True)


def cause_in_log(folder: Path, fallback: str) -> str:
    """Why there is no browser, by what it or its keeper printed."""
    lines = (folder / LOG).read_text(errors="replace").splitlines()
    said = [re.sub(r"^\[[^]]*\] ?", "", line).strip() for line in lines if "dbus" not in line]
    telling = [line for line in said if re.search(r"sandbox|error while|Missing X", line, re.I)]
    return (telling or [line for line in said if line][-1:] or [fallback])[0][:160].rstrip(".")


def failure(command: Command, folder: Path, fallback: str) -> LaunchFailed:
    cause = cause_in_log(folder, fallback)
    return LaunchFailed(browser=command.browser, cause=cause, fix=fix_for(command.browser, cause))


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
