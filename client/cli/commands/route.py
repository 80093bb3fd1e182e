"""Declares `session route`."""

import json
import mimetypes
from typing import Any

import click

from browserd.v1.control_pb2 import Mock, Route, UpdateRoutesRequest

from ...core import values
from ...core.lifecycle import broker_of_session
from ...core.rendering import with_events
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, group
from ..output import show

_MAX_BODY_BYTES = 4 << 20


def _update(invocation: Invocation, **change: Any) -> None:
    """Sends a change to the session's routes, if any, and prints the routes."""
    request = UpdateRoutesRequest(
        session=invocation.session, timeout_ms=invocation.timeout_ms, **change
    )
    broker = broker_of_session(invocation)
    reply = broker.call(broker.browser.UpdateRoutes, request)
    show(invocation, reply, with_events(reply))


@command("block", "session route block '*.png'")
@click.argument("pattern")
def block(invocation: Invocation, pattern: str) -> None:
    """Make the requests that match fail."""
    _update(invocation, add=Route(pattern=pattern))


def _guess_content_type(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return "text/html" if text.lstrip().startswith("<") else "text/plain"
    return "application/json"


@command(
    "mock",
    """session route mock '/api/stock*' --body '{"left": 0}'
    session route mock /api/pay --status 503""",
)
@click.argument("pattern")
@click.option("--status", type=click.IntRange(200, 599), metavar="CODE", help="Default: 200.")
@click.option("--body", metavar="TEXT", help="The body: JSON, HTML or plain text.")
@click.option("--file", metavar="FILE", help="The body, from a file whose name gives its type.")
@click.option("--header", multiple=True, metavar="'NAME: VALUE'", help="A header of the answer.")
def mock(
    invocation: Invocation,
    pattern: str,
    status: int | None,
    body: str | None,
    file: str | None,
    header: tuple[str, ...],
) -> None:
    """Answer the requests that match, in place of their server."""
    if file is not None and body is not None:
        raise Usage("--body and --file do not go together. Nothing was done.")
    if file is None:
        data, kind = (body or "").encode(), f"{_guess_content_type(body or '')}; charset=utf-8"
    else:
        data = values.file_content(invocation, file, _MAX_BODY_BYTES)
        kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
    headers = {"content-type": kind} | {k.lower(): v for k, v in values.headers(header).items()}
    _update(
        invocation, add=Route(pattern=pattern, mock=Mock(status=status, headers=headers, body=data))
    )


@command("list", "session route list")
def list_routes(invocation: Invocation) -> None:
    """Print the routes."""
    _update(invocation)


@command("remove", "session route remove --all")
@click.argument("pattern", required=False)
@click.option("--all", "every", is_flag=True, help="Remove every route.")
def remove(invocation: Invocation, pattern: str | None, every: bool) -> None:
    """Remove a route."""
    if every == (pattern is not None):
        raise Usage("give either a PATTERN or --all. Nothing was done.")
    _update(invocation, **({"clear": True} if every else {"remove": pattern}))


route = group(
    "route",
    """Block or mock requests, by their URL.

    In a PATTERN, * stands for anything, and one with no scheme matches the end of a URL, query
    included. Routes hold for every tab until the session ends, and the latest that matches is used.
    """,
    [block, mock, list_routes, remove],
)
