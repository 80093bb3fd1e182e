"""hibernate, state and profile."""

import json
import os
import tempfile
from pathlib import Path

import click

from browserd.v1 import session_pb2, state_pb2

from ..connection import connect
from ..errors import FileFailed, Usage
from ..home import Home
from ..invocation import Invocation
from ..program import Group, as_dict, json_option, require_name, session_option, show
from .common import broker_of_session, command, warn_of

_MOST_STATE_BYTES = 15 << 20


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
    crashed = reply.session.state == session_pb2.SESSION_STATE_CRASHED
    name = reply.session.name
    show(
        invocation,
        reply,
        f"the browser of {name} had died already" if crashed else f"hibernated {name}",
    )


def _counts(cookies: int, origins: int) -> str:
    storage = f"the local storage of {origins} origin{'s' * (origins != 1)}"
    return f"{cookies} cookie{'s' * (cookies != 1)} and {storage}"


@command("save", "session state save login.json")
@click.argument("file")
def save(invocation: Invocation, file: str) -> None:
    """Write the cookies and local storage to FILE, which only you can read."""
    broker = broker_of_session(invocation)
    request = state_pb2.SaveStateRequest(
        session=invocation.session, timeout_ms=invocation.timeout_ms
    )
    pieces = list(broker.stream(broker.browser.SaveState, request))
    data, path = b"".join(piece.json for piece in pieces), invocation.folder / file
    try:
        _replace(path, data)
    except OSError as error:
        raise FileFailed("write", path, error, "Nothing was saved. Name another file.") from error
    warn_of(invocation, pieces[0].events)
    counts = {key: len(listed) for key, listed in json.loads(data).items()}
    facts = {"path": str(path), **counts, "events": list(map(as_dict, pieces[0].events))}
    invocation.print(
        json.dumps(facts) if invocation.json else f"saved {_counts(**counts)} to {path}"
    )


def _replace(path: Path, data: bytes) -> None:
    """A state that was there is kept if the new one cannot be written whole."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


@command("load", "session state load login.json")
@click.argument("file")
def load(invocation: Invocation, file: str) -> None:
    """Add the cookies and local storage in FILE. Open pages are not reloaded."""
    try:
        with (invocation.folder / file).open("rb") as state:
            data = state.read(_MOST_STATE_BYTES + 1)
    except OSError as error:
        raise FileFailed("read", file, error, "Nothing was loaded.") from error
    if len(data) > _MOST_STATE_BYTES:
        raise Usage(
            f"{file} is over the limit of {_MOST_STATE_BYTES >> 20} MiB. Nothing was loaded."
        )
    broker = broker_of_session(invocation)
    request = state_pb2.LoadStateRequest(
        session=invocation.session, json=data, timeout_ms=invocation.timeout_ms
    )
    reply = broker.call(broker.browser.LoadState, request)
    notes = [f"<sys>{event.text}</sys>" for event in reply.events]
    show(invocation, reply, "\n".join([f"loaded {_counts(reply.cookies, reply.origins)}", *notes]))


@click.group(
    cls=Group,
    epilog="session state save login.json\nsession state load login.json",
    commands=[save, load],
)
@session_option
@json_option
def state() -> None:
    """Save or load logins, in Playwright's storage-state format."""


@command("list", "session profile list")
def list_profiles(invocation: Invocation) -> None:
    """List the profiles, with the session that holds each."""
    reply = state_pb2.ListProfilesResponse()
    if Home.of(invocation).has_profiles():
        broker = connect(invocation, start=True)
        reply = broker.all_pages(broker.browser.ListProfiles, state_pb2.ListProfilesRequest())
    lines = [
        one.name + (f" held by {one.session}" if one.session else "") for one in reply.profiles
    ]
    show(invocation, reply, "\n".join(lines))


@command("delete", "session profile delete work")
@click.argument("name")
def delete(invocation: Invocation, name: str) -> None:
    """Delete a profile, with its logins."""
    request = state_pb2.DeleteProfileRequest(profile=require_name(name, "profile"))
    broker = connect(invocation, start=True)
    show(invocation, broker.call(broker.browser.DeleteProfile, request), f"deleted {name}")


@click.group(
    cls=Group,
    epilog="session profile list\nsession profile delete work",
    commands=[list_profiles, delete],
)
@session_option
@json_option
def profile() -> None:
    """List or delete the profiles that `start --profile` makes."""
