"""Declares `session cookies`."""

import time

import click

from browserd.v1.control_pb2 import ClearCookiesRequest, SetCookieRequest
from browserd.v1.inspect_pb2 import Cookie

from ...core import values
from ...core.lifecycle import broker_of_session
from ...core.rendering import with_events
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, group
from ..output import show


@command("set", "session cookies set theme dark\nsession cookies set sid --env SID --http-only")
@click.argument("name")
@click.argument("value", required=False)
@click.option(
    "--env", "variable", metavar="VAR", help="Take the value from a variable, as a secret."
)
@click.option("--domain", default="", metavar="HOST", help="Default: the current tab's host.")
@click.option("--path", default="", metavar="PATH", help="Default: /.")
@click.option("--expire", metavar="TIME", help="Such as 2h or 30d. Default: with the session.")
@click.option("--http-only", is_flag=True, help="Keep it from scripts.")
@click.option("--secure", is_flag=True, help="Send it only over https.")
@click.option(
    "--same-site", type=click.Choice(["Strict", "Lax", "None"], False), help="Its SameSite."
)
def set_cookie(
    invocation: Invocation,
    name: str,
    value: str | None,
    variable: str | None,
    domain: str,
    path: str,
    expire: str | None,
    http_only: bool,
    secure: bool,
    same_site: str | None,
) -> None:
    """Set a cookie."""
    if (value is None) == (variable is None):
        raise Usage("give either a VALUE or --env. Nothing was done.")
    seconds = values.seconds("--expire", expire)
    cookie = Cookie(
        name=name,
        value=values.secret(invocation, variable) if value is None else value,
        domain=domain,
        path=path,
        expires=time.time() + seconds if seconds else 0,
        http_only=http_only,
        secure=secure,
        same_site=same_site,
    )
    request = SetCookieRequest(
        session=invocation.session,
        cookie=cookie,
        secret=value is None,
        timeout_ms=invocation.timeout_ms,
    )
    broker = broker_of_session(invocation)
    reply = broker.call(broker.browser.SetCookie, request)
    show(invocation, reply, with_events(reply))


@command("clear", "session cookies clear theme\nsession cookies clear --domain example.com")
@click.argument("name", required=False)
@click.option("--domain", metavar="HOST", help="Only those of this domain, and the hosts in it.")
def clear(invocation: Invocation, name: str | None, domain: str | None) -> None:
    """Delete the cookies named NAME, or all of them."""
    if "" in (name, domain):
        raise Usage("the name or domain is empty. Nothing was done. Leave it out to clear all.")
    request = ClearCookiesRequest(
        session=invocation.session, name=name, domain=domain, timeout_ms=invocation.timeout_ms
    )
    broker = broker_of_session(invocation)
    reply = broker.call(broker.browser.ClearCookies, request)
    show(invocation, reply, with_events(reply))


cookies = group(
    "cookies", "Set or delete cookies. `inspect cookies` lists them.", [set_cookie, clear]
)
