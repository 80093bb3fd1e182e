"""Declares `session inspect` and its subcommands."""

from collections.abc import Callable
from typing import Any

import click

from browserd.v1.inspect_pb2 import ExportHarRequest, InspectResponse

from ...core import inspecting
from ...core.lifecycle import broker_of_session
from ...transport import saving
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given, group
from ..output import show, show_saved


@command("console", "session inspect console --level error,warning")
@flags_of(inspecting.console)
def console(invocation: Invocation, **flags: Any) -> None:
    """Print what pages and workers have logged or thrown."""
    show(invocation, inspecting.console(invocation, **given(flags)))


@command(
    "network",
    """session inspect network --type xhr,fetch --status failed
    session inspect network 15
    session inspect network --har visit.har""",
)
@flags_of(inspecting.network)
@click.option("--har", metavar="FILE", help="Save them as HAR 1.2, with their bodies.")
def network(
    invocation: Invocation, har: str | None, reveal: bool, max_bytes: int | None, **query: Any
) -> None:
    """List requests, or print one with its headers and bodies."""
    if har is None:
        reply = inspecting.network(
            invocation, reveal=reveal, max_bytes=max_bytes or 0, **given(query)
        )
        return show(invocation, reply)
    request = ExportHarRequest(
        session=invocation.session,
        query=inspecting.network_query(**given(query)),
        reveal=reveal,
        timeout_ms=invocation.timeout_ms,
    )
    broker = broker_of_session(invocation)
    pieces = list(broker.stream(broker.browser.ExportHar, request))
    saving.save(invocation, invocation.folder / har, (piece.har for piece in pieces), private=True)
    show_saved(invocation, invocation.folder / har, pieces[0].events)


@command(
    "downloads",
    """session inspect downloads
    session inspect downloads report.csv -o out.csv
    session inspect downloads terms.pdf --text --find refund""",
)
@click.argument("name", required=False)
@click.option(
    "-o", "--output", metavar="PATH", help="Where NAME goes. Default: the working folder."
)
@click.option("--text", is_flag=True, help="Print NAME, a PDF or text file, as text.")
@click.option("--page", "pages", metavar="N", help="Of a PDF: a page, or a range such as 3-5.")
@click.option("--find", metavar="REGEX", help="Of a PDF: the lines that match.")
@flags_of(inspecting.downloads)
def downloads(
    invocation: Invocation, name: str | None, output: str | None, text: bool, **flags: Any
) -> None:
    """List the downloaded files, or read or copy the one named here."""
    is_read = text or flags["pages"] is not None or flags["find"] is not None
    if name is None and (is_read or output is not None):
        option = "--text" if is_read else "-o"
        raise Usage(f"{option} needs the NAME of a download. See `session inspect downloads`.")
    if name is None:
        show(invocation, inspecting.downloads(invocation, **given(flags)))
    elif not is_read:
        show_saved(invocation, inspecting.copy_download(invocation, name, output or ""), [])
    elif output is None:
        show(invocation, inspecting.read_download(invocation, name, **given(flags)))
    else:
        raise Usage("-o copies a file, and does not go with --text. Nothing was done.")


@command("cookies", "session inspect cookies")
@flags_of(inspecting.cookies)
def cookies(invocation: Invocation, **flags: Any) -> None:
    """List the cookies."""
    show(invocation, inspecting.cookies(invocation, **given(flags)))


@command("storage", "session inspect storage")
@flags_of(inspecting.storage)
def storage(invocation: Invocation, **flags: Any) -> None:
    """List the page's local and session storage."""
    show(invocation, inspecting.storage(invocation, **given(flags)))


@command("element", "session inspect element 12")
@flags_of(inspecting.element)
def element(invocation: Invocation, **flags: Any) -> None:
    """Print an element's Playwright locator, box, attributes and styles."""
    show(invocation, inspecting.element(invocation, **given(flags)))


def _audit_command(operation: Callable[..., InspectResponse]) -> click.Command:
    """Returns a subcommand for an audit, with the operation's name, flags and docstring."""

    def audit(invocation: Invocation, **flags: Any) -> None:
        show(invocation, operation(invocation, **given(flags)))

    audit.__doc__, name = operation.__doc__, operation.__name__
    return command(name, f"session inspect {name}")(flags_of(operation)(audit))


inspect = group(
    "inspect",
    "Read the console, network or site data, or check the page for faults.",
    [
        *(console, network, downloads, cookies, storage, element),
        *map(_audit_command, (inspecting.layout, inspecting.a11y, inspecting.performance)),
    ],
)
