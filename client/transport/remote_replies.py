"""Replaces the download paths and CDP address in a shared broker's replies with local ones."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from browserd.v1.event_pb2 import EVENT_KIND_DOWNLOAD, Event
from browserd.v1.session_pb2 import GetCdpUrlResponse

from . import background_servers, saving
from .errors import Failure
from .home import Home
from .invocation import Invocation

# A larger file would hold up the reply that tells of it.
_MAX_FETCHED_BYTES = 256 << 20

Fetch = Callable[[str], Iterable[bytes]]


def adapt(invocation: Invocation, session: str, reply: Any, fetch: Fetch) -> None:
    """Gives a reply a local CDP address, and local copies of its downloads.

    `fetch` gives the content of a download, by its name.
    """
    if isinstance(reply, GetCdpUrlResponse):
        reply.url = background_servers.url_of(invocation, "tunnel", session)
    # A login or a hand-off has an Act's reply inside its own.
    reply = getattr(reply, "result", reply)
    for event in getattr(reply, "events", ()):
        if event.kind == EVENT_KIND_DOWNLOAD and "name" in event.facts:
            before = f"<sys>{event.text}</sys>"
            _fetch_download(invocation, session, event, fetch)
            if hasattr(reply, "text"):
                reply.text = reply.text.replace(before, f"<sys>{event.text}</sys>")


def _fetch_download(invocation: Invocation, session: str, event: Event, fetch: Fetch) -> None:
    """Fetches an event's download into the home, and rewrites the event to name the copy."""
    name, size = event.facts["name"], int(event.facts["bytes"])
    # The name comes from another machine, so it is used in a path only if it is a plain file name.
    if size > _MAX_FETCHED_BYTES or not re.fullmatch(r"[\w+@][\w.+@-]*", name):
        event.text += "; `session inspect downloads NAME` fetches it"
        return
    home, file = Home.of(invocation), Path(name)
    folder = home.path / "downloads" / session
    try:
        home.make()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = saving.unused_path(folder, file.stem, file.suffix)
        saving.save(invocation, path, fetch(name), private=True)
    except (Failure, OSError):
        event.text += "; it could not be fetched: try `session inspect downloads NAME`"
    else:
        event.text, event.facts["path"] = f"downloaded: {path} ({size} bytes)", str(path)
        event.text += f"; {event.facts['advice']}" if "advice" in event.facts else ""
