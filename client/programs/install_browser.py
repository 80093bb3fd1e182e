"""Declares `session install-browser`."""

import json
import subprocess
import sys

from ..cli.declaring import command
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation


@command("install-browser", "session install-browser")
def install_browser(invocation: Invocation) -> None:
    """Download Playwright's Chromium and headless shell, for a machine that has no Chromium."""
    # Playwright's command is not on PATH after pipx or uv. Its progress is no part of the reply.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "playwright", "install", "chromium"],
        env=invocation.environment,
        stdin=subprocess.DEVNULL,
        stdout=invocation.stderr,
        stderr=invocation.stderr,
        check=False,
    )
    if done.returncode:
        message = (
            "the download failed, for the reason above. Set HTTPS_PROXY, or a mirror in "
            "PLAYWRIGHT_DOWNLOAD_HOST; or install Chromium as your system does."
        )
        raise Failure("INSTALL_FAILED", message, Exit.FAILED)
    text = "installed Chromium; `session doctor` checks that it starts"
    invocation.print(json.dumps({"text": text}) if invocation.json else text)
