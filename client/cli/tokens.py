"""Declares `browserd token`."""

import contextlib
import datetime
import time
from collections.abc import Iterator

import click

from browserd.v1 import admin_pb2 as api

from ..core import values
from ..core.values import require_name
from ..transport.connection import Broker, connect_locally
from ..transport.errors import NoBroker
from ..transport.home import Home
from ..transport.invocation import Invocation
from ..transport.spawning import wait_for_exit
from .output import show
from .program import Group, json_option


@contextlib.contextmanager
def _broker(invocation: Invocation) -> Iterator[Broker]:
    """Yields the local broker.

    If it had to be started, it is stopped again afterwards, or it would be in the way of `serve`.
    """
    try:
        running = connect_locally(invocation, start=False)
    except NoBroker:
        running = None
    broker = running or connect_locally(invocation, start=True)
    try:
        yield broker
    finally:
        if not running and broker.status().on_demand:
            broker.call(broker.admin.Stop, api.StopRequest())
            wait_for_exit(broker.status().pid)


@click.group(cls=Group, epilog="browserd token create acme --expire 90d\nbrowserd token list")
@json_option
def token() -> None:
    """Create, list or revoke the tokens with which tenants call a shared broker."""


@token.command(epilog="browserd token create acme --expire 90d")
@click.argument("tenant")
@click.option("--expire", metavar="TIME", help="Such as 12h or 90d. Default: never.")
@click.option(
    "--approver", is_flag=True, help="It may decide on held downloads. Give it to no agent."
)
@json_option
@click.pass_obj
def create(invocation: Invocation, tenant: str, expire: str | None, approver: bool) -> None:
    """Print a new token for TENANT. It is not shown again."""
    request = api.CreateTokenRequest(
        tenant=require_name(tenant, "tenant"),
        expire_seconds=values.seconds("--expire", expire),
        approver=approver,
    )
    with _broker(invocation) as broker:
        reply = broker.call(broker.admin.CreateToken, request)
        show(invocation, reply, reply.secret)


def _describe_token(entry: api.Token) -> str:
    """Returns a token's id, tenant, role and expiry as one line."""
    end = f"{datetime.datetime.fromtimestamp(entry.expires, datetime.UTC):%Y-%m-%dT%H:%MZ}"
    expiry = (
        f"{'expired' if entry.expires <= time.time() else 'expires'} {end}" if entry.expires else ""
    )
    return " ".join(
        filter(None, [entry.id, entry.tenant, "approver" if entry.approver else "", expiry])
    )


@token.command("list", epilog="browserd token list")
@json_option
@click.pass_obj
def list_tokens(invocation: Invocation) -> None:
    """List the tokens, by their ids."""
    reply = api.ListTokensResponse()
    if Home.of(invocation).path.exists():
        with _broker(invocation) as broker:
            reply = broker.all_pages(broker.admin.ListTokens, api.ListTokensRequest())
    show(invocation, reply, "\n".join(map(_describe_token, reply.tokens)))


@token.command(epilog="browserd token revoke 5f0c21d7a93e")
@click.argument("token_id", metavar="ID")
@json_option
@click.pass_obj
def revoke(invocation: Invocation, token_id: str) -> None:
    """Delete a token, and end its open calls. The tenant's sessions stay."""
    with _broker(invocation) as broker:
        reply = broker.call(broker.admin.RevokeToken, api.RevokeTokenRequest(id=token_id))
        show(invocation, reply, f"revoked {reply.token.id} of {reply.token.tenant}")
