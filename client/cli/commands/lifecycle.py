"""Declares the commands start, end, list and cdp-url."""

import re
from typing import Any

import click

from browserd.v1 import session_pb2 as api

from ...core import lifecycle
from ...core.values import require_name
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given
from ..output import show


def _choose_session(invocation: Invocation, name: str | None) -> None:
    """Makes the NAME argument the invocation's session, unless -s names another."""
    if name is not None and invocation.chosen_session not in (None, name):
        raise Usage("NAME and -s name different sessions. Nothing was done. Give one of them.")
    if name is not None:
        invocation.chosen_session = name
    require_name(invocation.session)


@command(
    "start",
    """session start --url example.com
    session start shop --url localhost:8000/admin --viewport 1440x900
    session start --attach chrome --url example.com""",
)
@click.argument("name", required=False)
@flags_of(lifecycle.StartOptions)
def start(invocation: Invocation, name: str | None, **flags: Any) -> None:
    """Launch a browser, and print its first snapshot.

    If NAME is already there, attach to it and leave its page as it is. With no NAME, the session
    is `default`, or one for this project if another project started that.
    """
    if name and re.match(r"https?://|www\.|localhost:", name):
        raise Usage(
            "the argument is the session's name. Nothing was started. Give a page by --url."
        )
    _choose_session(invocation, name)
    show(invocation, lifecycle.start(invocation, lifecycle.start_request(invocation, given(flags))))


@command("end", "session end\nsession end --all")
@click.argument("name", required=False)
@click.option("--all", "every", is_flag=True, help="End every session.")
def end(invocation: Invocation, name: str | None, every: bool) -> None:
    """Close the browser, and delete its data.

    Finished downloads, and a profile named by --profile, are kept.
    """
    if every and name:
        raise Usage("NAME and --all do not go together. Nothing was ended.")
    _choose_session(invocation, name)
    show(invocation, lifecycle.end_all(invocation) if every else lifecycle.end(invocation))


@command("list", "session list\nsession list --json")
def list_sessions(invocation: Invocation) -> None:
    """List the sessions, with the page that each is on."""
    show(invocation, lifecycle.list_sessions(invocation))


@command("cdp-url", "session cdp-url")
def cdp_url(invocation: Invocation) -> None:
    """Print the address at which Playwright or Puppeteer can attach.

    It holds a secret that gives full control of the browser.
    """
    broker = lifecycle.broker_of_session(invocation)
    reply = broker.call(broker.browser.GetCdpUrl, api.GetCdpUrlRequest(session=invocation.session))
    show(invocation, reply, reply.url)
