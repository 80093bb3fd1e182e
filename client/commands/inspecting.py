"""inspect."""

from pathlib import Path
from typing import Any

import click

from browserd.v1 import inspect_pb2 as api
from browserd.v1.act_pb2 import NoArguments, Target
from browserd.v1.files_pb2 import FetchDownloadRequest

from .. import saving
from ..errors import Usage
from ..invocation import Invocation
from .common import ElementTarget, broker_of_session, command, group, show_saved, show_with_events

_DOWNLOAD_SECONDS = 3600

budget_option = click.option(
    "--max-bytes",
    metavar="B",
    type=click.IntRange(1, 1 << 30),
    help="The budget, from 500. Default: 8000.",
)
reveal_option = click.option("--reveal", is_flag=True, help="Show cookies and credentials.")


def _listed(given: tuple[str, ...]) -> list[str]:
    return [word for words in given for word in words.replace(",", " ").split()]


def _inspect(invocation: Invocation, **fields: Any) -> None:
    request = api.InspectRequest(
        session=invocation.session, timeout_ms=invocation.timeout_ms, **fields
    )
    broker = broker_of_session(invocation)
    show_with_events(invocation, broker.call(broker.browser.Inspect, request))


@command("console", "session inspect console --level error,warning")
@click.option(
    "--level", metavar="L,...", multiple=True, help="Any of debug, log, info, warning, error."
)
@budget_option
def console(invocation: Invocation, level: tuple[str, ...], max_bytes: int | None) -> None:
    """Print what pages and workers have logged or thrown."""
    _inspect(invocation, console=api.ConsoleQuery(levels=_listed(level)), max_bytes=max_bytes)


@command(
    "network",
    """session inspect network --type xhr,fetch --status failed
    session inspect network 15
    session inspect network --har visit.har""",
)
@click.argument("number", metavar="[ID]", type=click.IntRange(1, (1 << 32) - 1), required=False)
@click.option(
    "--type", "types", metavar="T,...", multiple=True, help="Such as xhr,fetch or document."
)
@click.option(
    "--status", metavar="S,...", multiple=True, help="Such as 404, 5xx, failed or pending."
)
@click.option("--url", default="", metavar="TEXT", help="Part of the URL; * stands for anything.")
@click.option("--har", metavar="FILE", help="Save them as HAR 1.2, with their bodies.")
@reveal_option
@budget_option
def network(
    invocation: Invocation,
    number: int | None,
    types: tuple[str, ...],
    status: tuple[str, ...],
    url: str,
    har: str | None,
    reveal: bool,
    max_bytes: int | None,
) -> None:
    """List requests, or print one with its headers and bodies."""
    query = api.NetworkQuery(id=number, types=_listed(types), statuses=_listed(status), url=url)
    if har is None:
        return _inspect(invocation, network=query, reveal=reveal, max_bytes=max_bytes)
    request = api.ExportHarRequest(
        session=invocation.session, query=query, reveal=reveal, timeout_ms=invocation.timeout_ms
    )
    broker = broker_of_session(invocation)
    pieces = list(broker.stream(broker.browser.ExportHar, request))
    saving.save(invocation, invocation.folder / har, (piece.har for piece in pieces), private=True)
    show_saved(invocation, invocation.folder / har, pieces[0].events)


@command("downloads", "session inspect downloads\nsession inspect downloads report.csv -o out.csv")
@click.argument("name", required=False)
@click.option(
    "-o", "--output", metavar="PATH", help="Where NAME goes. Default: the working folder."
)
@budget_option
def downloads(
    invocation: Invocation, name: str | None, output: str | None, max_bytes: int | None
) -> None:
    """List the downloaded files, or copy the one named here."""
    if name is None and output is not None:
        raise Usage("-o needs the NAME of a download. See `session inspect downloads`.")
    if name is None:
        return _inspect(invocation, downloads=NoArguments(), max_bytes=max_bytes)
    path = invocation.folder / (output or "")
    if path.is_dir() and (path := path / Path(name).name).exists():
        raise Usage(f"{path} is there already. Nothing was saved. Name it with -o to replace it.")
    broker = broker_of_session(invocation)
    request = FetchDownloadRequest(session=invocation.session, name=name)
    pieces = broker.stream(broker.browser.FetchDownload, request, _DOWNLOAD_SECONDS)
    saving.save(invocation, path, (piece.data for piece in pieces))
    show_saved(invocation, path, [])


@command("cookies", "session inspect cookies")
@reveal_option
@budget_option
def cookies(invocation: Invocation, reveal: bool, max_bytes: int | None) -> None:
    """List the cookies."""
    _inspect(invocation, cookies=NoArguments(), reveal=reveal, max_bytes=max_bytes)


@command("storage", "session inspect storage")
@reveal_option
@budget_option
def storage(invocation: Invocation, reveal: bool, max_bytes: int | None) -> None:
    """List the page's local and session storage."""
    _inspect(invocation, storage=NoArguments(), reveal=reveal, max_bytes=max_bytes)


@command("element", "session inspect element 12")
@click.argument("target", metavar="N", type=ElementTarget())
@budget_option
def element(invocation: Invocation, target: Target, max_bytes: int | None) -> None:
    """Print an element's Playwright locator, box, attributes and styles."""
    _inspect(invocation, element=target, max_bytes=max_bytes)


inspect = group(
    "inspect",
    "Read the console, network, downloads, cookies, storage or one element.",
    [console, network, downloads, cookies, storage, element],
)
