"""Starts a keeper with its browser in a session's folder, and ends them."""

import contextlib
import functools
import json
import os
import re
import secrets
import socket
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from .. import untrusted_files
from ..cgroups import OWNERS_CGROUP, Cgroup, browser_variables
from ..confined_folders import INNER_DATA, ConfinedFolders
from ..errors import LaunchFailed, NoBrowser
from ..policy import NetworkRules
from ..polling import poll
from .advice import Fault, fault_in, fix_for
from .command import Command, own_environment
from .keeper.confinement import PROXY_PORTS
from .walls import Walls

_KEEPER_MODULE = "browserd.broker.chromium.keeper"
LOG = "browser.log"
# The browser's own folder, within that of a session or a profile.
DATA = "chromium"
_MAX_LOG_BYTES = 1 << 20
_EXIT_SECONDS = 5


@dataclass(frozen=True)
class Process:
    """Identifies a process by its id, start time and boot, since ids are reused."""

    pid: int
    started: float
    boot: str

    @classmethod
    def of(cls, pid: int) -> "Process":
        return cls(pid, _start_time(psutil.Process(pid)), boot_id())

    def find(self) -> psutil.Process | None:
        """Returns the process if it is still running, or else None."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            # Linux counts start times in ticks of 10 ms, so one tick of difference is allowed.
            same = self.boot == boot_id() and abs(_start_time(process) - self.started) < 0.015
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def require_process_list() -> None:
    """Raises NoBrowser if the system does not let the broker inspect processes."""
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
    """Returns whether a process has exited.

    It is quicker than `Process.find`, and wrong only if the id has been reused already.
    """
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return True


@functools.cache
def boot_id() -> str:
    """Returns Linux's id for the machine's current boot, or "" on any other system."""
    return (
        Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        if sys.platform == "linux"
        else ""
    )


def _start_time(process: psutil.Process) -> float:
    """Returns when a process started, in a form that setting the clock does not change."""
    if sys.platform == "darwin":
        # The kernel's own figure. psutil's public one is shifted whenever the clock has been set.
        return float(process._proc.create_time(monotonic=True))
    # Linux counts from boot, and its idea of when that was moves whenever the clock is set.
    return process.create_time() - psutil.boot_time()


@dataclass(frozen=True)
class Keeper:
    """What a broker needs to find a running keeper and connect to it."""

    process: Process
    port: int
    broker_secret: str
    guest_secret: str
    # The fingerprint of the network rules that the keeper enforces.
    rules: str = ""
    # Whether the keeper's proxy refuses processes other than its browser. The keeper of an earlier
    # release does not.
    checks_peers: bool = False
    # Whether its browser runs within walls.
    is_confined: bool = False

    def host_pid(self, pid: int) -> int:
        """Returns our id for a process that the browser names by its own, or 0 if it has none."""
        return _host_pid(self.process, pid) if self.is_confined else pid

    @property
    def cdp_url(self) -> str:
        return f"ws://127.0.0.1:{self.port}/{self.guest_secret}"


@functools.lru_cache(maxsize=4096)
def _host_pid(keeper: Process, inner_pid: int) -> int:
    """Returns the id of the keeper's descendant that has `inner_pid` within the walls, or 0."""
    level = len(_pids_by_namespace(keeper.pid))
    for pid in psutil.pids():
        with contextlib.suppress(OSError):
            # The keeper leads a session, and asking for that is far quicker than reading a parent.
            is_descendant = os.getsid(pid) == keeper.pid
            if is_descendant and _pids_by_namespace(pid)[level : level + 1] == [inner_pid]:
                return pid
    return 0


def _pids_by_namespace(pid: int) -> list[int]:
    """Returns a process's id in each PID namespace from ours inwards, or none if it has gone."""
    with contextlib.suppress(OSError):
        if found := re.search(rb"(?m)^NSpid:(.*)", Path(f"/proc/{pid}/status").read_bytes()):
            return [*map(int, found[1].split())]
    return []


# Our own children, which must be reaped.
_children: list[subprocess.Popen[bytes]] = []


def launch(
    command: Command,
    folder: Path,
    data: Path,
    rules: NetworkRules,
    walls: Walls | None,
    first_write: int = 1,
    cgroup: Cgroup = OWNERS_CGROUP,
) -> Keeper:
    """Starts a keeper with its browser, within `walls` if there are any, and returns at once.

    The port is already listening, and calls wait there for the browser.

    The keeper leaves if `folder` is deleted. No other Chromium may be using `data`. The keeper
    numbers the writes that it holds from `first_write`.
    """
    unlock(data, was_confined=bool(walls))
    # If there is a proxy, it has one listener for `http:` URLs and one for the rest. A gate on
    # writes needs a third, for WebSockets.
    listeners = 3 if rules.gates_writes else 2 if walls or rules.encode() else 0
    with contextlib.ExitStack() as opened:
        if walls:
            # The keeper makes the listeners itself, in the browser's own network.
            line = walls.prepare(command.line(INNER_DATA, PROXY_PORTS[:listeners]), folder, data)
            inherited_fds = []
        else:
            proxies = [opened.enter_context(_listener()) for _ in range(listeners)]
            line = command.line(data, [proxy.getsockname()[1] for proxy in proxies])
            inherited_fds = [proxy.fileno() for proxy in proxies]
        last_line = " ".join(map(str, [first_write, listeners if walls else 0, *inherited_fds]))
        environment = command.environment | browser_variables()
        keeper = _start_keeper(folder, line, environment, rules, last_line, inherited_fds, cgroup)
    return replace(keeper, is_confined=bool(walls))


def attach(
    url: str,
    headers: dict[str, str],
    folder: Path,
    rules: NetworkRules,
    unhook_script: str,
    cgroup: Cgroup,
) -> Keeper:
    """Starts a keeper that connects to a browser which is already running, and returns at once.

    As it leaves, the keeper runs `unhook_script` in every frame that it is attached to.
    """
    last_line = json.dumps([url, headers, unhook_script])
    return _start_keeper(folder, [], own_environment(), rules, last_line, [], cgroup)


def _listener() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0))


def _start_keeper(
    folder: Path,
    browser: list[str],
    environment: dict[str, str],
    rules: NetworkRules,
    last_line: str,
    inherited_fds: list[int],
    cgroup: Cgroup,
) -> Keeper:
    """Starts the keeper's process, and writes its secrets, rules and `last_line` to its input.

    `browser` is the command line to launch, and is empty for attaching. `last_line` gives the
    first write's id and the proxy's listeners, or else says how to reach the browser to attach to.
    """
    tokens = secrets.token_hex(16), secrets.token_hex(16)
    with _listener() as listener, (folder / LOG).open("ab") as log:
        log.truncate(0)
        child = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                _KEEPER_MODULE,
                str(folder),
                str(listener.fileno()),
                *browser,
            ],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno(), *inherited_fds],
            cwd="/",
            env=environment,
            start_new_session=True,
        )
        _children.append(child)
        assert child.stdin
        try:
            # The keeper starts nothing until it has its input, so its browser will follow it.
            cgroup.add(child.pid)
        except NoBrowser:
            child.kill()
            child.communicate()
            raise
        with contextlib.suppress(BrokenPipeError), child.stdin:
            child.stdin.write("\n".join([*tokens, rules.encode(), last_line, ""]).encode())
        port = listener.getsockname()[1]
        return Keeper(Process.of(child.pid), port, *tokens, rules.fingerprint(), checks_peers=True)


def cause_in_log(folder: Path, fallback: str) -> str:
    """Returns the line of the log that best explains why there is no browser, or `fallback`."""
    lines = (folder / LOG).read_text(errors="replace").splitlines()
    # Chromium's complaints about D-Bus and netlink are harmless.
    lines = [line for line in lines if not re.search("dbus|NETLINK|udev", line)]
    # It begins each line with a `[...]` prefix.
    messages = [re.sub(r"^\[[^]]*\] ?", "", line).strip() for line in lines]
    last_message = next(filter(None, reversed(messages)), fallback)
    return next(filter(fault_in, messages), last_message)[:160].rstrip(".")


def failure(command: Command, folder: Path, fallback: str) -> LaunchFailed:
    """Returns the error for a browser that did not start, with its cause and a fix."""
    cause = cause_in_log(folder, fallback)
    error = LaunchFailed(browser=command.browser, cause=cause, fix=fix_for(command.browser, cause))
    error.is_sandbox_failure = fault_in(cause) is Fault.SANDBOX
    return error


async def end(keeper: Process, browser: Process | None) -> None:
    """Ends a keeper, which ends its browser, and then kills whatever is left of either."""
    with contextlib.suppress(psutil.NoSuchProcess):
        if process := keeper.find():
            process.terminate()
            # A process that has been stopped handles SIGTERM only once it is resumed.
            process.resume()
    await wait_for_exit([keeper])
    survivors = [process for known in (keeper, browser) if known and (process := known.find())]
    family = []
    for process in survivors:
        with contextlib.suppress(psutil.NoSuchProcess):
            family += [process, *process.children(recursive=True)]
    killed = []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            killed.append(Process.of(process.pid))
            process.kill()
    await wait_for_exit(killed)
    _children[:] = [child for child in _children if child.poll() is None]


async def wait_for_exit(processes: list[Process]) -> None:
    """Waits for the processes to exit, and gives up silently after `_EXIT_SECONDS`."""

    async def have_exited(is_last: bool) -> bool | None:
        return None if any(process.find() for process in processes) else True

    await poll(have_exited, pause=0.005, seconds=_EXIT_SECONDS)


def unlock(data: Path, was_confined: bool) -> None:
    """Removes the lock and the temporary folder that a killed Chromium leaves behind.

    A confined browser has no folder outside the session's, and its link could lead anywhere.
    """
    if not was_confined:
        with contextlib.suppress(OSError):
            temporary = (data / "SingletonSocket").readlink().parent
            for name in ("SingletonSocket", "SingletonCookie"):
                (temporary / name).unlink(missing_ok=True)
            temporary.rmdir()
    for link in data.glob("Singleton*"):
        untrusted_files.remove(link, ignore_errors=True)


def remove_files(folder: Path) -> None:
    """Deletes a session's or a spare's folder, and what a killed Chromium has left outside it."""
    unlock(folder / DATA, ConfinedFolders(folder).exist())
    untrusted_files.remove(folder, ignore_errors=True)


def trim_log(folder: Path) -> None:
    """Empties the browser's log if it has grown too large."""
    with contextlib.suppress(OSError):
        if (folder / LOG).stat().st_size > _MAX_LOG_BYTES:
            os.truncate(folder / LOG, 0)
