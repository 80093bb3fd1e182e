"""view and handoff."""

import contextlib
import json

import click

from ...core import acting
from ...transport import background_servers
from ...transport.invocation import Invocation
from ..declaring import command
from ..output import show


@command("view", "session view\nsession view --stop")
@click.option("--stop", is_flag=True, help="Stop serving it.")
def view(invocation: Invocation, stop: bool) -> None:
    """Print the URL of a page on which a person can watch your sessions, and take over.

    The URL holds a secret. It is served in the background, until nobody has used it for 30 minutes.
    """
    if stop:
        url = background_servers.running_url(invocation, "view")
        if url:
            _stop(url)
        said = "stopped the view" if url else "no view was running"
        return invocation.print(json.dumps({"stopped": bool(url)}) if invocation.json else said)
    chosen = f"#{invocation.chosen_session}" if invocation.chosen_session else ""
    url = background_servers.url_of(invocation, "view") + chosen
    invocation.print(json.dumps({"url": url}) if invocation.json else url)


def _stop(url: str) -> None:
    import http.client

    _, _, host, secret, _ = url.split("/")
    with contextlib.closing(http.client.HTTPConnection(host, timeout=10)) as link:
        link.request("POST", f"/{secret}/stop", headers={"Origin": f"http://{host}"})
        link.getresponse().read()


@command("handoff", "session handoff 'Please solve the CAPTCHA'")
@click.argument("reason")
def handoff(invocation: Invocation, reason: str) -> None:
    """Ask a person for help in the live view, and print their answer and what changed.

    It prints the view's URL on stderr, and waits ten minutes, or --timeout, for them to press Done.
    """

    def show_url(url: str) -> None:
        invocation.warn(f"<sys>waiting for a person at {url}</sys>")

    show(invocation, acting.handoff(invocation, reason, show_url))
