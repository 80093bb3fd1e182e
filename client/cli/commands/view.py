"""Declares the commands view and handoff."""

import contextlib
import json

import click

from ...core import handoffs, live_view
from ...transport.connection import connect
from ...transport.errors import NoBroker
from ...transport.invocation import Invocation
from ..declaring import command
from ..output import show


@command(
    "view",
    """session view
    session view --port 8765 --public-url https://view.example.com
    session view --stop""",
)
@click.option("--stop", is_flag=True, help="Stop serving it.")
@click.option(
    "--port", type=click.IntRange(1, 65_535), metavar="N", help="Listen on this port of 127.0.0.1."
)
@click.option(
    "--public-url", metavar="URL", help="The address of the tunnel or proxy in front of it."
)
def view(invocation: Invocation, stop: bool, port: int | None, public_url: str | None) -> None:
    """Print the URL of a page on which a person can watch your sessions, and take over.

    The URL holds a secret. It is served in the background, until nobody has used it for 30 minutes.
    """
    if stop:
        stopped = live_view.stop(invocation)
        text = "stopped the view" if stopped else "no view was running"
        return invocation.print(json.dumps({"stopped": stopped}) if invocation.json else text)
    # This starts a broker if the home has sessions and none is running, which the view never does.
    with contextlib.suppress(NoBroker):
        connect(invocation)
    fragment = f"#{invocation.chosen_session}" if invocation.chosen_session else ""
    url = live_view.url_of(invocation, port, public_url) + fragment
    invocation.print(json.dumps({"url": url}) if invocation.json else url)


@command("handoff", "session handoff 'Please solve the CAPTCHA'")
@click.argument("reason")
def handoff(invocation: Invocation, reason: str) -> None:
    """Ask a person for help in the live view, and print their answer and what changed.

    It prints a link to this session alone on stderr, and waits ten minutes, or --timeout, for Done.
    """

    def show_url(url: str) -> None:
        invocation.warn(f"<sys>waiting for a person at {url}</sys>")

    show(invocation, handoffs.handoff(invocation, reason, show_url))
