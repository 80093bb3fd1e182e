"""Starts the browser on a pair of pipes, and ends it with all that it started."""

import fcntl
import os
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_REAP_SECONDS = 3


class Child:
    def __init__(self, pid: int, commands: int, replies: int) -> None:
        self.pid = pid
        self.commands = commands
        self.replies = replies


def spawn(command: list[str], listener: int) -> Child:
    os.set_inheritable(listener, False)
    its_input, commands = os.pipe()
    replies, its_output = os.pipe()
    # Chromium wants them as 3 and 4, which they might overwrite on the way there.
    ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (its_input, its_output)]
    pid = os.posix_spawn(
        command[0],
        command,
        os.environ,
        file_actions=[
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, ends[0], 3),
            (os.POSIX_SPAWN_DUP2, ends[1], 4),
        ],
        setpgroup=0,
        setsigmask=[],
        setsigdef=[signal.SIGPIPE],
    )
    for end in (its_input, its_output, *ends):
        os.close(end)
    return Child(pid, commands, replies)


def end(child: Child) -> None:
    """The child has not been reaped yet, so its id still names its own process group."""
    if sys.platform == "linux":
        import ctypes

        # Orphans then come here to be reaped: in a container there may be no init to do it.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        os.killpg(child.pid, signal.SIGKILL)
        deadline = time.monotonic() + _REAP_SECONDS
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.002)
    except (ChildProcessError, ProcessLookupError, PermissionError):
        pass  # None is left. macOS says "not permitted" of a group of zombies.
