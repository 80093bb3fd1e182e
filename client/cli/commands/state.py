"""Declares the commands hibernate, state and profile."""

import json

import click

from browserd.v1 import session_pb2, state_pb2

from ...core import values
from ...core.lifecycle import broker_of_session
from ...core.rendering import as_dict, sys_lines
from ...core.values import require_name
from ...transport import saving
from ...transport.connection import connect
from ...transport.home import Home
from ...transport.invocation import Invocation
from ...transport.remote import Remote
from ..declaring import command, group
from ..output import print_events, show


@command("hibernate", "session hibernate")
def hibernate(invocation: Invocation) -> None:
    """Close the browser until the next command needs it.

    Cookies, storage and tabs come back. Typed text and numbers do not.
    """
    broker = broker_of_session(invocation)
    request = session_pb2.HibernateSessionRequest(
        session=invocation.session, timeout_ms=invocation.timeout_ms
    )
    reply = broker.call(broker.browser.HibernateSession, request)
    # A browser that was attached with --attach is not ours to close, so it was only disconnected.
    if reply.session.attached_to:
        return show(invocation, reply, f"detached {reply.session.name}, until its next command")
    crashed = reply.session.state == session_pb2.SESSION_STATE_CRASHED
    name = reply.session.name
    outcome = f"the browser of {name} had died already" if crashed else f"hibernated {name}"
    show(invocation, reply, "\n".join([outcome, *sys_lines(reply.events)]))


def _counts(cookies: int, origins: int) -> str:
    """Returns a phrase such as "2 cookies and the local storage of 1 origin"."""
    storage = f"the local storage of {origins} origin{'' if origins == 1 else 's'}"
    return f"{cookies} cookie{'' if cookies == 1 else 's'} and {storage}"


@command("save", "session state save login.json\nsession state save login.json --host example.com")
@click.argument("file")
@click.option(
    "--host", "hosts", multiple=True, metavar="H", help="Only this site and those under it."
)
def save(invocation: Invocation, file: str, hosts: tuple[str, ...]) -> None:
    """Write the cookies, local storage and IndexedDB to FILE, which only you can read."""
    values.require_line(*hosts)
    broker = broker_of_session(invocation)
    request = state_pb2.SaveStateRequest(
        session=invocation.session, hosts=hosts, timeout_ms=invocation.timeout_ms
    )
    pieces = list(broker.stream(broker.browser.SaveState, request))
    data, path = b"".join(piece.json for piece in pieces), invocation.folder / file
    saving.save(invocation, path, [data], private=True)
    print_events(invocation, pieces[0].events)
    counts = {key: len(listed) for key, listed in json.loads(data).items()}
    facts = {"path": str(path), **counts, "events": list(map(as_dict, pieces[0].events))}
    invocation.print(
        json.dumps(facts) if invocation.json else f"saved {_counts(**counts)} to {path}"
    )


@command("load", "session state load login.json")
@click.argument("file")
def load(invocation: Invocation, file: str) -> None:
    """Add the cookies, local storage and IndexedDB in FILE. Open pages are not reloaded."""
    data = values.file_content(invocation, file, values.MAX_STATE_BYTES)
    broker = broker_of_session(invocation)
    request = state_pb2.LoadStateRequest(
        session=invocation.session, json=data, timeout_ms=invocation.timeout_ms
    )
    reply = broker.call(broker.browser.LoadState, request)
    notes = sys_lines(reply.events)
    show(invocation, reply, "\n".join([f"loaded {_counts(reply.cookies, reply.origins)}", *notes]))


@command("list", "session profile list")
def list_profiles(invocation: Invocation) -> None:
    """List the profiles, with the session that holds each."""
    reply = state_pb2.ListProfilesResponse()
    # No local broker is started just to list no profiles.
    if Remote.of(invocation) or Home.of(invocation).has_profiles():
        broker = connect(invocation, start=True)
        reply = broker.all_pages(broker.browser.ListProfiles, state_pb2.ListProfilesRequest())
    lines = [
        entry.name + (f" held by {entry.session}" if entry.session else "")
        for entry in reply.profiles
    ]
    show(invocation, reply, "\n".join(lines))


@command("delete", "session profile delete work")
@click.argument("name")
def delete(invocation: Invocation, name: str) -> None:
    """Delete a profile, with its logins."""
    request = state_pb2.DeleteProfileRequest(profile=require_name(name, "profile"))
    broker = connect(invocation, start=True)
    show(invocation, broker.call(broker.browser.DeleteProfile, request), f"deleted {name}")


state = group("state", "Save or load logins, in Playwright's storage-state format.", [save, load])
profile = group(
    "profile", "List or delete the profiles that `start --profile` makes.", [list_profiles, delete]
)
