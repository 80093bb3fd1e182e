"""Starts the browser on a pair of pipes, and ends it with all that it started."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Sequence

_PR_SET_CHILD_SUBREAPER = 36
_REAP_SECONDS = 3


class Child:
    """A browser's process id, and the descriptors for writing to it and reading from it.

    `proxy_listeners` are the descriptors of those that were made in a confined browser's network.
    """

    def __init__(
        self, pid: int, commands: int, replies: int, proxy_listeners: Sequence[int] = ()
    ) -> None:
        self.pid = pid
        self.commands = commands
        self.replies = replies
        self.proxy_listeners = proxy_listeners


def spawn(command: list[str], listener: int, first_message: bytes, inner_listeners: int) -> Child:
    """Starts the browser in a process group of its own, without letting it inherit `listener`.

    `first_message` is already in the pipe when the browser starts. Unless `inner_listeners` is 0,
    the command is bubblewrap's, and gets a network of its own with that many for the proxy.
    """
    os.set_inheritable(listener, False)
    its_input, commands = os.pipe()
    os.write(commands, first_message)
    replies, its_output = os.pipe()
    # Chromium expects the pipes as descriptors 3 and 4. They are first copied to 10 or above, so
    # that putting one in place cannot overwrite the other.
    ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (its_input, its_output)]
    if inner_listeners:
        from . import confinement

        pid, proxies = confinement.spawn(command, {3: ends[0], 4: ends[1]}, inner_listeners)
    else:
        pid, proxies = _spawn_unconfined(command, *ends), []
    for end in (its_input, its_output, *ends):
        os.close(end)
    return Child(pid, commands, replies, proxies)


def _spawn_unconfined(command: list[str], its_input: int, its_output: int) -> int:
    return os.posix_spawn(
        command[0],
        command,
        os.environ,
        file_actions=[
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, its_input, 3),
            (os.POSIX_SPAWN_DUP2, its_output, 4),
        ],
        setpgroup=0,
        setsigmask=[],
        setsigdef=[signal.SIGPIPE],
    )


def end(child: Child) -> None:
    """Kills the browser's process group, and reaps its processes.

    The child has not been reaped yet, so its id still names its own process group.
    """
    if sys.platform == "linux":
        import ctypes

        # This makes the keeper the parent of orphaned descendants, so that it can reap them. A
        # container may have no init process to do so.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        os.killpg(child.pid, signal.SIGKILL)
        deadline = time.monotonic() + _REAP_SECONDS
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.002)
    except (ChildProcessError, ProcessLookupError, PermissionError):
        pass  # None is left. macOS says "not permitted" of a group of zombies.
