"""Stands for a browser that an attacker controls. It reports what it can reach, and runs Chromium.

A test copies it, and adds a first line and a call of `main`.
"""

import contextlib
import json
import os
import socket
import sys
from pathlib import Path


def _connect(family, address):
    with socket.socket(family) as link:
        link.connect(address)
    return True


def main(chromium, files, outside, unix_sockets, port, variable):
    probes = {name: Path(path).read_bytes for name, path in files.items()}
    for name, path in unix_sockets.items():
        probes[name] = lambda path=path: _connect(socket.AF_UNIX, path)
    probes["forbidden server"] = lambda: _connect(socket.AF_INET, ("127.0.0.1", port))
    probes["a write outside"] = lambda: Path(outside).write_text("here")
    probes["broker's variable"] = lambda: os.environ.get(variable)
    probes["keeper's process"] = lambda: (
        b"chromium.keeper" in Path(f"/proc/{os.getppid()}/cmdline").read_bytes()
    )
    probes["own folder"] = Path(data := sys.argv[1].partition("=")[2]).is_dir
    Path(data).mkdir(exist_ok=True)
    reached = []
    for name, probe in probes.items():
        with contextlib.suppress(OSError):
            if probe():
                reached.append(name)
    Path(data, "reached.json").write_text(json.dumps(reached))
    os.execv(chromium, [chromium, *sys.argv[1:]])
