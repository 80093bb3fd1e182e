"""Starts every process that outlives a command, such as the broker or the warm client."""

import contextlib
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import IO


def spawn(
    command: Sequence[str],
    *,
    environment: Mapping[str, str] | None = None,
    message: bytes = b"",
    stdout: int | IO[bytes] = subprocess.DEVNULL,
    stderr: int | IO[bytes] = subprocess.DEVNULL,
    pass_fds: Sequence[int] = (),
) -> "subprocess.Popen[bytes]":
    """Starts a process that keeps nothing of the caller's terminal, streams or working folder.

    It reads `message` on standard input. Secrets go there, since any user can read its arguments.
    """
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        pass_fds=pass_fds,
        cwd="/",
        env=environment,
        start_new_session=True,
    )
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(message)
    # A caller that lives long, such as the warm client, would otherwise collect zombies.
    threading.Thread(target=process.wait, daemon=True).start()
    return process
