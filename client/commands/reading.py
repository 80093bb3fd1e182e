"""snapshot."""

import click

from browserd.v1 import snapshot_pb2

from ..invocation import Invocation
from ..program import show
from .common import ElementNumber, broker_of_session, command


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
        text_only=not invocation.wants_data,
    )
    broker = broker_of_session(invocation)
    reply = broker.call(broker.browser.Snapshot, request)
    show(invocation, reply, reply.text)
