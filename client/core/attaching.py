"""Finds the browser that `--attach` names, and says when it is asking its user for consent."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from browserd.v1.session_pb2 import GetSessionRequest, StartSessionRequest

from ..transport.connection import Broker
from ..transport.errors import Abandoned, Exit, Failure, Usage
from ..transport.invocation import Invocation
from ..transport.remote import Remote
from . import debugging_ports

# Each browser's user-data folder: on Linux, and on macOS.
_FOLDERS = {
    "chrome": ("google-chrome", "Google/Chrome"),
    "chromium": ("chromium", "Chromium"),
    "edge": ("microsoft-edge", "Microsoft Edge"),
    "brave": ("BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser"),
}
_POLL_SECONDS = 0.4
_CONSENT_NOTICE = (
    "<sys>the browser is asking its user whether to allow remote debugging: "
    "click Allow in its window</sys>"
)


def _user_data_folders(invocation: Invocation, where: str) -> list[Path]:
    """Returns the user-data folders to look in, for a browser's name or a path."""
    if where.lower() not in _FOLDERS:
        return [invocation.folder / os.path.expanduser(where)]
    home = Path(invocation.environment.get("HOME") or Path.home())
    # People call any of these browsers `chrome`, so that name searches all their folders.
    names = [*_FOLDERS.values()] if where.lower() == "chrome" else [_FOLDERS[where.lower()]]
    if sys.platform == "darwin":
        return [home / "Library/Application Support" / name for _, name in names]
    settings = Path(invocation.environment.get("XDG_CONFIG_HOME") or home / ".config")
    return [settings / name for name, _ in names]


def url_of(invocation: Invocation, where: str) -> str:
    """Returns the debugging URL for --attach: a URL, a port, a browser's name or its folder."""
    where = where.strip()
    if not (where and where.isprintable()):
        raise Usage("--attach takes chrome, a folder, a port or a URL. Nothing was started.")
    if "://" in where:
        return where
    if re.fullmatch(r"[\w.-]+:\d+", where, re.A):
        return f"http://{where}"
    if Remote.of(invocation):
        raise Usage("a shared broker attaches only to a URL. Nothing was started.")
    if re.fullmatch(r"\d+", where, re.A):
        return f"http://127.0.0.1:{where}"
    folders = _user_data_folders(invocation, where)
    if url := debugging_ports.url_for(folders):
        return url
    message = (
        f"no browser with remote debugging on is using {' or '.join(map(str, folders))}. Nothing "
        "was started. Start that browser, and switch it on at chrome://inspect/#remote-debugging."
    )
    raise Failure("ATTACH_FAILED", message, Exit.UNAVAILABLE)


@contextlib.contextmanager
def announcing_consent_prompt(
    invocation: Invocation, broker: Broker, request: StartSessionRequest
) -> Iterator[None]:
    """Warns, while the block runs, if the browser is asking its user to allow debugging."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            with contextlib.suppress(Failure, Abandoned):
                status_request = GetSessionRequest(session=request.session)
                if broker.call(broker.browser.GetSession, status_request).session.awaits_consent:
                    return invocation.warn(_CONSENT_NOTICE)

    watcher = threading.Thread(target=watch, daemon=True)
    if request.HasField("attach"):
        watcher.start()
    try:
        yield
    finally:
        done.set()
        if watcher.is_alive():
            watcher.join()
