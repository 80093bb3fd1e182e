"""Starts and stops the live view's process, and asks it for links."""

import contextlib
import dataclasses
import json
import re
import time
from typing import Any

from ..transport import background_servers
from ..transport.errors import Exit, Failure, Usage
from ..transport.invocation import Invocation

PORT_VARIABLE = "BROWSERD_VIEW_PORT"
_STOP_SECONDS = 5


def _post(url: str, name: str, **request: object) -> dict[str, Any]:
    """Posts a call to the view, and returns its answer, or {} if it refuses or has gone."""
    import http.client

    # The view's URL is http://HOST/SECRET/.
    _, _, host, secret, _ = url.split("/")
    with (
        contextlib.suppress(OSError, ValueError, http.client.HTTPException),
        contextlib.closing(http.client.HTTPConnection(host, timeout=10)) as link,
    ):
        link.request("POST", f"/{secret}/{name}", json.dumps(request), {"Origin": f"http://{host}"})
        return dict(json.load(link.getresponse()))
    return {}


def stop(invocation: Invocation) -> bool:
    """Stops the view and waits for it to exit. Returns whether it was running."""
    if url := background_servers.running_url(invocation, "view"):
        _post(url, "stop")
        deadline = time.monotonic() + _STOP_SECONDS
        while (
            background_servers.running_url(invocation, "view") == url
            and time.monotonic() < deadline
        ):
            time.sleep(0.02)
    return bool(url)


def _request_link(invocation: Invocation, **request: object) -> str:
    """Starts the view if necessary, and returns the link that it gives for this request."""
    if link := _post(background_servers.url_of(invocation, "view"), "link", **request).get("url"):
        return str(link)
    raise Failure("VIEW_FAILED", "the view did not answer. Try again.", Exit.UNAVAILABLE)


def url_of(invocation: Invocation, port: int | None, public_url: str | None) -> str:
    """Returns a link that opens every session, after starting the view if necessary.

    A view that runs on a port other than `port` is restarted. `public_url` is the address of a
    proxy in front of the view, which later links use too. "" clears it, and None leaves it as it
    is.
    """
    if public_url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", public_url, re.A):
        raise Usage("--public-url takes an address such as https://view.example.com, with no path.")
    if port:
        if f":{port}/" not in background_servers.running_url(invocation, "view"):
            stop(invocation)
        variables = invocation.environment | {PORT_VARIABLE: str(port)}
        invocation = dataclasses.replace(invocation, environment=variables)
    return _request_link(invocation, public_url=public_url)


def link_for(invocation: Invocation, handoff_id: str) -> str:
    """Returns a link that opens this session alone, for as long as that hand-off is waiting."""
    link = _request_link(invocation, session=invocation.session, handoff_id=handoff_id)
    return f"{link}#{invocation.session}"
