"""Runs in the guest, and prints the cgroup of each process of a keeper, bubblewrap or Chromium."""

import contextlib
from pathlib import Path

for process in Path("/proc").glob("[0-9]*"):
    # The process may exit meanwhile.
    with contextlib.suppress(OSError):
        if b"chromium" in (process / "cmdline").read_bytes():
            print((process / "cgroup").read_text().strip().removeprefix("0::"))
