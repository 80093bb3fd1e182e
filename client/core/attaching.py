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

# Each browser's user-data folder: on Linux, and on macOS.
_FOLDERS = {
    "chrome": ("google-chrome", "Google/Chrome"),
    "chromium": ("chromium", "Chromium"),
    "edge": ("microsoft-edge", "Microsoft Edge"),
    "brave": ("BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser"),
}
_PORT_FILE = "DevToolsActivePort"
_LOOK_SECONDS = 0.4
_ASKING = (
    "<sys>the browser is asking its user whether to allow remote debugging: "
    "click Allow in its window</sys>"
)


def _folders(invocation: Invocation, where: str) -> list[Path]:
    if where.lower() not in _FOLDERS:
        return [invocation.folder / os.path.expanduser(where)]
    home = Path(invocation.environment.get("HOME") or Path.home())
    # People say `chrome` of any of them.
    names = [*_FOLDERS.values()] if where.lower() == "chrome" else [_FOLDERS[where.lower()]]
    if sys.platform == "darwin":
        return [home / "Library/Application Support" / name for _, name in names]
    settings = Path(invocation.environment.get("XDG_CONFIG_HOME") or home / ".config")
    return [settings / name for name, _ in names]


def url_of(invocation: Invocation, where: str) -> str:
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
    folders = _folders(invocation, where)
    for folder in folders:
        with contextlib.suppress(OSError):
            told = (folder / _PORT_FILE).read_text(errors="replace")
            if found := re.match(r"(\d+)\s+(/[!-~]*)", told):
                return f"ws://127.0.0.1:{found[1]}{found[2]}"
    message = (
        f"remote debugging is not on: {folders[0]} has no {_PORT_FILE}. Nothing was started. "
        "Start that browser, and switch it on at chrome://inspect/#remote-debugging."
    )
    raise Failure("ATTACH_FAILED", message, Exit.UNAVAILABLE)


@contextlib.contextmanager
def telling(invocation: Invocation, broker: Broker, request: StartSessionRequest) -> Iterator[None]:
    """For as long as the session is starting."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_LOOK_SECONDS):
            with contextlib.suppress(Failure, Abandoned):
                asked = GetSessionRequest(session=request.session)
                if broker.call(broker.browser.GetSession, asked).session.awaits_consent:
                    return invocation.warn(_ASKING)

    watcher = threading.Thread(target=watch, daemon=True)
    if request.HasField("attach"):
        watcher.start()
    try:
        yield
    finally:
        done.set()
        if watcher.is_alive():
            watcher.join()
