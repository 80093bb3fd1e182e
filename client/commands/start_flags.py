"""The flags that say how a session is started."""

import click

from browserd.v1.session_pb2 import StartSessionRequest

from .. import values
from ..errors import Usage
from ..program import require_name
from .common import options

start_options = options(
    click.option("--url", default="", metavar="URL", help="The page to open."),
    click.option("--headed", is_flag=True, help="Show the browser's window."),
    click.option("--viewport", metavar="WxH", help="The size of the page. Default: 1280x720."),
    click.option(
        "--profile",
        metavar="P",
        help="Keep logins and site data under this name, beyond the session.",
    ),
    click.option(
        "--idle",
        metavar="TIME",
        help="Hibernate after this long without a command, such as 90s, 2h or never. Default: 30m.",
    ),
    click.option(
        "--expire", metavar="TIME", help="End after this long in hibernation. Default: 30d."
    ),
    click.option(
        "--allow-host",
        multiple=True,
        metavar="H",
        help="Let pages reach only these, such as '*.example.com' or localhost:8000. Repeatable.",
    ),
    click.option(
        "--block-private-network",
        is_flag=True,
        help="Keep pages from loopback and private addresses.",
    ),
    click.option(
        "--scripts",
        type=click.Choice([*values.SCRIPTS]),
        help="What your own scripts may do. Default: any.",
    ),
    click.option(
        "--downloads",
        type=click.Choice([*values.DOWNLOADS]),
        help="With ask, files are held for `session downloads approve`. Default: allow.",
    ),
)


def start_request(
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
) -> StartSessionRequest:
    if not all(host.isprintable() for host in allow_host):
        raise Usage("--allow-host takes a host such as example.com. Nothing was started.")
    return StartSessionRequest(
        url=url,
        headed=headed,
        viewport=values.viewport(viewport),
        profile="" if profile is None else require_name(profile, "profile"),
        idle_seconds=values.seconds("--idle", idle),
        expire_seconds=values.seconds("--expire", expire),
        policy=values.policy(allow_host, block_private_network, scripts, downloads),
    )
