"""Tells whether browsers can be confined here, and whether one is, without asking browserd."""

import os
import shutil
import subprocess

import pytest

_TRIAL = "bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"
CAN_CONFINE = bool(shutil.which("bwrap")) and not subprocess.call(_TRIAL, stderr=subprocess.DEVNULL)
needs_walls = pytest.mark.skipif(not CAN_CONFINE, reason="bubblewrap does not work here")


def is_confined(cli):
    """Whether the session's browser has mounts, processes and a network that are not ours."""
    pid = cli.browser_pid()
    return all(
        os.readlink(f"/proc/{pid}/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")
        for kind in ("mnt", "pid", "net")
    )
