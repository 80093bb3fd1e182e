"""start, end, list and cdp-url."""

import re
from typing import Any

import click

from browserd.v1 import session_pb2 as api

from ..connection import connect
from ..errors import NoBroker, Usage
from ..invocation import Invocation
from ..program import require_name, show
from ..starting import start_session
from .common import broker_of_session, command
from .start_flags import start_options, start_request


def _choose(invocation: Invocation, name: str | None) -> None:
    if name is not None and invocation.chosen_session not in (None, name):
        raise Usage("NAME and -s name different sessions. Nothing was done. Give one of them.")
    invocation.chosen_session = require_name(invocation.session if name is None else name)


@command(
    "start",
    """session start --url example.com
    session start shop --url localhost:8000/admin --viewport 1440x900""",
)
@click.argument("name", required=False)
@start_options
def start(invocation: Invocation, name: str | None, **flags: Any) -> None:
    """Launch a browser, and print its first snapshot.

    If NAME is already there, attach to it and leave its page as it is.
    """
    if name and re.match(r"https?://|www\.|localhost:", name):
        raise Usage(
            "the argument is the session's name. Nothing was started. Give a page by --url."
        )
    _choose(invocation, name)
    request = start_request(**flags)
    request.session, request.timeout_ms = invocation.session, invocation.timeout_ms
    request.text_only = not invocation.wants_data
    reply = start_session(invocation, request)
    show(invocation, reply, reply.text)


@command("end", "session end\nsession end --all")
@click.argument("name", required=False)
@click.option("--all", "every", is_flag=True, help="End every session.")
def end(invocation: Invocation, name: str | None, every: bool) -> None:
    """Close the browser, and delete its data.

    Finished downloads, and a profile named by --profile, are kept.
    """
    if every and name:
        raise Usage("NAME and --all do not go together. Nothing was ended.")
    _choose(invocation, name)
    request = api.EndSessionRequest(all=every, session="" if every else invocation.session)
    try:
        broker = connect(invocation) if every else broker_of_session(invocation)
        reply = broker.call(broker.browser.EndSession, request)
    except NoBroker:
        reply = api.EndSessionResponse()
    show(invocation, reply, "\n".join(f"ended {ended}" for ended in reply.ended_sessions))


@command("list", "session list\nsession list --json")
def list_sessions(invocation: Invocation) -> None:
    """List the sessions, with the page that each is on."""
    try:
        broker = connect(invocation)
    except NoBroker:
        return show(invocation, api.ListSessionsResponse(), "")
    reply = broker.all_pages(broker.browser.ListSessions, api.ListSessionsRequest())
    show(invocation, reply, "\n".join(map(_line, reply.sessions)))


def _line(session: api.Session) -> str:
    state = api.SessionState.Name(session.state).removeprefix("SESSION_STATE_").lower()
    page = f"{session.title[:80]} | {session.url[:200]}" if session.url else ""
    return f"{session.name} {state} {''.join(filter(str.isprintable, page))}".strip()


@command("cdp-url", "session cdp-url")
def cdp_url(invocation: Invocation) -> None:
    """Print the address at which Playwright or Puppeteer can attach.

    It holds a secret that gives full control of the browser.
    """
    broker = broker_of_session(invocation)
    reply = broker.call(broker.browser.GetCdpUrl, api.GetCdpUrlRequest(session=invocation.session))
    show(invocation, reply, reply.url)
