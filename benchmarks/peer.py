"""Runs agent-browser, on the same Chromium and with a state folder of its own."""

import contextlib
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import OFFLINE, Tool


@contextlib.contextmanager
def private_peer(package: Path, chromium: str) -> Iterator[Tool]:
    """Its own binary is run directly, without the Node.js wrapper that npm puts on PATH."""
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    binary = package / f"bin/agent-browser-{sys.platform}-{machine}"
    binary.chmod(0o755)
    flags = [*OFFLINE, *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        peer = Tool(
            binary,
            HOME=folder,
            AGENT_BROWSER_SOCKET_DIR=folder,
            AGENT_BROWSER_EXECUTABLE_PATH=chromium,
            AGENT_BROWSER_ARGS="\n".join(flags),
        )
        try:
            yield peer
        finally:
            peer("close", "--all")
