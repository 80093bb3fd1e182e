"""start, end, list and cdp-url."""

import re

import click

from browserd.v1 import session_pb2 as api

from .. import values
from ..connection import connect, local_environment
from ..errors import Failure, NoBroker, Usage
from ..invocation import Invocation
from ..program import require_name, show
from .common import broker_of_session, command

_START_ATTEMPTS = 3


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
@click.option("--url", default="", metavar="URL", help="The page to open.")
@click.option("--headed", is_flag=True, help="Show the browser's window.")
@click.option("--viewport", metavar="WxH", help="The size of the page. Default: 1280x720.")
@click.option(
    "--profile", metavar="P", help="Keep logins and site data under this name, beyond the session."
)
@click.option(
    "--idle",
    metavar="TIME",
    help="Hibernate after this long without a command, such as 90s, 2h or never. Default: 30m.",
)
@click.option("--expire", metavar="TIME", help="End after this long in hibernation. Default: 30d.")
@click.option(
    "--allow-host",
    multiple=True,
    metavar="H",
    help="Let pages reach only these, such as '*.example.com' or localhost:8000. Repeatable.",
)
@click.option(
    "--block-private-network", is_flag=True, help="Keep pages from loopback and private addresses."
)
@click.option(
    "--scripts",
    type=click.Choice([*values.SCRIPTS]),
    help="What your own scripts may do. Default: any.",
)
@click.option(
    "--downloads",
    type=click.Choice([*values.DOWNLOADS]),
    help="With ask, files are held for `session downloads approve`. Default: allow.",
)
def start(
    invocation: Invocation,
    name: str | None,
    url: str,
    headed: bool,
    viewport: str | None,
    profile: str | None,
    idle: str | None,
    expire: str | None,
    allow_host: tuple[str, ...],
    block_private_network: bool,
    scripts: str | None,
    downloads: str | None,
) -> None:
    """Launch a browser, and print its first snapshot.

    If NAME is already there, attach to it and leave its page as it is.
    """
    if name and re.match(r"https?://|www\.|localhost:", name):
        raise Usage(
            "the argument is the session's name. Nothing was started. Give a page by --url."
        )
    _choose(invocation, name)
    if not all(host.isprintable() for host in allow_host):
        raise Usage("--allow-host takes a host such as example.com. Nothing was started.")
    request = api.StartSessionRequest(
        session=invocation.session,
        url=url,
        headed=headed,
        viewport=values.viewport(viewport),
        profile="" if profile is None else require_name(profile, "profile"),
        idle_seconds=values.seconds("--idle", idle),
        expire_seconds=values.seconds("--expire", expire),
        policy=values.policy(allow_host, block_private_network, scripts, downloads),
        environment=local_environment(invocation),
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.json,
    )
    for attempts_left in reversed(range(_START_ATTEMPTS)):
        try:
            broker = connect(invocation, start=True)
            reply = broker.call(broker.browser.StartSession, request)
            return show(invocation, reply, reply.text)
        except Failure as failure:
            # An idle broker may have been on its way out. A second start at worst attaches.
            leaving = isinstance(failure, NoBroker) or failure.reason in (
                "BROKER_STOPPING",
                "BROKER_LOST",
            )
            if not (leaving and attempts_left):
                raise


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
