"""The process group in which a Python script and Playwright's driver run."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator

from ..transport.invocation import Invocation
from .link import Link

# This shell leads the group, and kills it when its stdin ends, which is when this process does. A
# thread in the child could not: a script can hold the interpreter's lock for ever.
_WATCHDOG = ["/bin/sh", "-c", 'read -r _; rm -rf -- "$1"; kill -s KILL 0', "watchdog"]


@contextlib.contextmanager
def process_group(invocation: Invocation, scratch_folder: str) -> Iterator[int]:
    """Yields a new process group that is killed on leaving, or when the invocation is cancelled.

    `scratch_folder` is the caller's to remove, unless this process dies first.
    """
    command = [*_WATCHDOG, scratch_folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as watchdog:

        def kill() -> None:
            # macOS refuses to signal a group of zombies.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(watchdog.pid, signal.SIGKILL)

        with invocation.stop_on_cancel(kill):
            yield watchdog.pid


@contextlib.contextmanager
def script_process(
    invocation: Invocation, scratch_folder: str, output: int
) -> Iterator[tuple["subprocess.Popen[bytes]", Link]]:
    """Starts a script's process in a group of its own, and yields it with its link."""
    # This stops the terminal's spinner, since the script may print.
    if invocation.before_io:
        invocation.before_io()
    # The child is waited for only once its group has been killed.
    with contextlib.ExitStack() as cleanup, process_group(invocation, scratch_folder) as group:
        ours, theirs = socket.socketpair()
        link = cleanup.enter_context(contextlib.closing(Link(ours)))
        with theirs:
            child = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", f"{__package__}.child", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                cwd=invocation.folder,
                env=invocation.environment,
                umask=invocation.umask,
                process_group=group,
            )
        yield cleanup.enter_context(child), link
