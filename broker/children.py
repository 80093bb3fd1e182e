"""Runs Python in a child process, for work that is too heavy or too risky for the broker's own."""

import asyncio
import contextlib
import sys
from collections.abc import Mapping


async def run_python(
    *arguments: str | bytes, stdin: bytes = b"", environment: Mapping[str, str] | None = None
) -> bytes | None:
    """Runs this interpreter, and returns what it printed, or None if it failed.

    The child has no variables but `environment`, and is killed if the caller is cancelled.
    """
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", *arguments),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=environment or {},
    )
    try:
        printed, _ = await child.communicate(stdin)
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
    return None if child.returncode else printed
