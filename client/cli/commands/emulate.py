"""Declares `session emulate`."""

import click

from browserd.v1.control_pb2 import Emulation, HttpAuth, Place
from browserd.v1.session_pb2 import Viewport

from ...core import controlling, values
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, flags_of
from ..output import show


def _parse_place(text: str | None) -> Place | None:
    """Parses LAT,LON. None leaves the setting alone, and an empty text undoes it."""
    if not text:
        return None if text is None else Place()
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        raise Usage("--place takes LAT,LON, such as 48.86,2.35. Nothing was done.") from None
    return Place(latitude=latitude, longitude=longitude)


def _parse_login(text: str | None, origin: str | None) -> HttpAuth | None:
    """Parses USER:PASSWORD. None leaves the setting alone, and an empty text undoes it."""
    if not text:
        return None if text is None else HttpAuth()
    username, separator, password = text.partition(":")
    if not separator:
        raise Usage("a login is written USER:PASSWORD. Nothing was done.")
    return HttpAuth(username=username, password=password, origin=origin)


def _parse_viewport(text: str | None) -> Viewport | None:
    """Parses WxH. None leaves the setting alone, and an empty text undoes it."""
    if not text:
        return None if text is None else Viewport()
    width, height = values.size(text)
    return Viewport(width=width, height=height)


@command(
    "emulate",
    """session emulate --device 'iPhone 15' --locale de-DE --timezone Europe/Berlin
    session emulate --header 'X-Team: qa' --auth-env STAGING_LOGIN
    session emulate --allow notifications
    session emulate --network slow-3g --cpu 4
    session emulate --reset""",
)
@click.option("--viewport", metavar="WxH", help="The size of the page.")
@click.option("--user-agent", metavar="TEXT", help="The User-Agent.")
@click.option("--locale", metavar="TAG", help="The language, such as de-DE.")
@click.option("--timezone", metavar="ZONE", help="Such as Asia/Tokyo.")
@click.option("--place", metavar="LAT,LON", help="What geolocation gives.")
@click.option("--color-scheme", metavar="light|dark", help="What the page is told to prefer.")
@click.option("--offline/--online", default=None, help="Fail every request, or stop doing so.")
@click.option("--header", multiple=True, metavar="'NAME: VALUE'", help="Send this to one origin.")
@click.option(
    "--header-env", multiple=True, metavar="NAME=VAR", help="The same, with a secret value."
)
@click.option("--auth", metavar="USER:PASSWORD", help="Answer one origin's HTTP authentication.")
@click.option("--auth-env", metavar="VAR", help="The same, from a variable.")
@click.option(
    "--origin",
    metavar="URL|'*'",
    help="Who gets the headers and the login. Default: the tab's origin, or for headers the first "
    "that is opened. '*' sends headers to every host.",
)
@flags_of(controlling.emulate)
@click.option("--reset", is_flag=True, help="First undo all emulation.")
def emulate(
    invocation: Invocation,
    viewport: str | None,
    place: str | None,
    header: tuple[str, ...],
    header_env: tuple[str, ...],
    auth: str | None,
    auth_env: str | None,
    origin: str | None,
    offline: bool | None,
    reset: bool,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    cpu: float | None,
    **texts: str | None,
) -> None:
    """Pretend to be another device, language or place, and print what is in force.

    It holds for every tab until the session ends. An empty value undoes one setting. A page that
    has read a setting already may need `act reload`.
    """
    if origin is not None and not (header or header_env or auth or auth_env):
        raise Usage("--origin goes with a header or a login. Nothing was done.")
    headers = values.headers(header)
    secret_headers = dict(values.secret_header(invocation, text) for text in header_env)
    login = auth if auth_env is None else values.secret(invocation, auth_env)
    if origin == "*" and not (headers or secret_headers):
        raise Usage("a login goes to one origin, so '*' is only for headers. Nothing was done.")
    changes = Emulation(
        viewport=_parse_viewport(viewport),
        place=_parse_place(place),
        offline=offline,
        http_auth=_parse_login(login, None if origin == "*" else origin),
        **texts,  # type: ignore[arg-type]
    )
    for name, value in (headers | secret_headers).items():
        secret = name in secret_headers
        changes.origin_headers.add(origin=origin, name=name, value=value, secret=secret)
    reply = controlling.emulate(
        invocation, allow=allow, deny=deny, cpu=cpu, changes=changes, reset=reset
    )
    show(invocation, reply)
