"""snapshot, screenshot, eval and inspect."""

import itertools
import json
import os
import time
from pathlib import Path

import click

from browserd.v1 import files_pb2, inspect_pb2, run_pb2, snapshot_pb2

from ..errors import FileFailed, Usage
from ..invocation import Invocation
from ..program import as_dict, show
from .common import ElementNumber, broker_of_session, command, request_id_option, warn_of

_LONGEST_SCRIPT_SECONDS = 120


@command(
    "snapshot",
    """session snapshot
    session snapshot --find 'total|subtotal'
    session snapshot --in 40 --text""",
)
@click.option("--all", "whole", is_flag=True, help="Cut nothing.")
@click.option("--in", "within", type=ElementNumber(), help="Only what is inside N, unfolded.")
@click.option(
    "--find",
    metavar="REGEX",
    help="Only the lines that match, ignoring case, each with its row or heading.",
)
@click.option("--text", is_flag=True, help="The readable text, with no numbers.")
@click.option("--urls", is_flag=True, help="Add where each link goes.")
@click.option(
    "--max-bytes",
    metavar="B",
    type=click.IntRange(1, 1 << 30),
    help="The budget, from 500. Default: 8000, or none with --all or --in.",
)
def snapshot(
    invocation: Invocation,
    whole: bool,
    within: int | None,
    find: str | None,
    text: bool,
    urls: bool,
    max_bytes: int | None,
) -> None:
    """Print the page as text, with a number on whatever can be acted on."""
    request = snapshot_pb2.SnapshotRequest(
        session=invocation.session,
        all=whole,
        within=within,
        find=find,
        readable_text=text,
        urls=urls,
        max_bytes=max_bytes or 0,
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.json,
    )
    broker = broker_of_session(invocation)
    reply = broker.call(broker.browser.Snapshot, request)
    show(invocation, reply, reply.text)


@command("screenshot", "session screenshot\nsession screenshot cart.png")
@click.argument("file", required=False)
def screenshot(invocation: Invocation, file: str | None) -> None:
    """Save a PNG of the viewport, and print its path.

    With no FILE, it gets a new name in the working folder.
    """
    broker = broker_of_session(invocation)
    request = files_pb2.ScreenshotRequest(
        session=invocation.session, timeout_ms=invocation.timeout_ms
    )
    pieces = list(broker.stream(broker.browser.Screenshot, request))
    path = invocation.folder / file if file else _unused_name(invocation)

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags, 0o666 & ~invocation.umask)

    try:
        with open(path, "wb", opener=opener) as picture:
            picture.writelines(piece.png for piece in pieces)
    except OSError as error:
        raise FileFailed("write", path, error, "Nothing was saved. Name another file.") from error
    warn_of(invocation, pieces[0].events)
    facts = {"path": str(path), "events": list(map(as_dict, pieces[0].events))}
    invocation.print(json.dumps(facts, ensure_ascii=False) if invocation.json else str(path))


def _unused_name(invocation: Invocation) -> Path:
    stem = f"{invocation.session}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (f"{stem}{f'-{n}' if n > 1 else ''}.png" for n in itertools.count(1))
    return next(path for name in names if not (path := invocation.folder / name).exists())


@command(
    "eval",
    """session eval document.title
    session eval '(link) => link.href' 31""",
)
@click.argument("script", metavar="JS")
@click.argument("elements", metavar="[N]...", nargs=-1, type=ElementNumber())
@request_id_option
def evaluate(
    invocation: Invocation, script: str, elements: tuple[int, ...], request_id: str
) -> None:
    """Run JavaScript in the page, and print its value as JSON.

    JS is an expression or a function, and is awaited. A function gets the elements N.
    """
    if not script.strip():
        raise Usage("the script is empty. Nothing was done.")
    request = run_pb2.RunRequest(
        session=invocation.session,
        source=script,
        elements=elements,
        request_id=request_id,
        timeout_ms=invocation.timeout_ms,
    )
    broker = broker_of_session(invocation)
    pieces = list(broker.stream(broker.browser.Run, request, _LONGEST_SCRIPT_SECONDS))
    reply = run_pb2.RunResponse(
        json="".join(piece.json for piece in pieces), events=pieces[0].events
    )
    warn_of(invocation, reply.events)
    show(invocation, reply, reply.json)


@command("inspect", "session inspect console\nsession inspect network")
@click.argument("subject", type=click.Choice(["console", "network"]))
def inspect(invocation: Invocation, subject: str) -> None:
    """Print what the session's pages have logged, or requested."""
    request = inspect_pb2.InspectRequest(session=invocation.session)
    getattr(request, subject).SetInParent()
    broker = broker_of_session(invocation)
    reply = broker.call(broker.browser.Inspect, request)
    show(invocation, reply, reply.text)
