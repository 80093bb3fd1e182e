"""Runs other people's programs on loopback, for as long as a test needs them."""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import ssl
import subprocess

import pytest

from .cli import BROWSER_ARGS, BROWSERS
from .site import Site
from .waiting import until


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(*command, port=None, **options):
    if not shutil.which(command[0] or ""):
        pytest.skip(f"needs {command[0]}")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*map(str, command)], start_new_session=True, **quiet | options
    ) as process:
        try:
            until(lambda: not port or listens(port))
            yield process
        finally:
            # A wrapper script would leave its program behind.
            os.killpg(process.pid, signal.SIGTERM)


@contextlib.contextmanager
def display():
    """Gives the variable that names it."""
    flags = "-displayfd", 1, "-nolisten", "tcp"
    with running("Xvfb", *flags, stdout=subprocess.PIPE, text=True) as screen:
        yield {"DISPLAY": f":{screen.stdout.readline().strip()}"}


@contextlib.contextmanager
def their_browser(folder, url, *flags, browser=BROWSERS["full"], variables=None):
    flags = *flags, *shlex.split(BROWSER_ARGS), "--no-first-run", "--no-sandbox"
    environment = os.environ | {"HOME": str(folder)} | (variables or {})
    with running(browser, f"--user-data-dir={folder}", *flags, url, env=environment) as process:
        yield process


def signed_site(authority, name="127.0.0.1"):
    """`authority` is one of trustme's."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    return contextlib.closing(Site(tls=context))
