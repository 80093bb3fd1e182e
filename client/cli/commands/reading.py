"""Declares `session snapshot`."""

from typing import Any

from ...core import reading
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given
from ..output import print_events, show


@command(
    "snapshot",
    """session snapshot
    session snapshot --find 'total|subtotal'
    session snapshot --in 40 --text
    session snapshot --in table=Orders --as csv > orders.csv
    session snapshot --in editor=Letter --as markdown > letter.md""",
)
@flags_of(reading.snapshot)
def snapshot(invocation: Invocation, **flags: Any) -> None:
    """Print the page as text, with a number on whatever can be acted on."""
    reply = reading.snapshot(invocation, **given(flags))
    if flags["format"] != "text" or invocation.json:
        return show(invocation, reply)
    # `--as text` gives a field's exact text, so no newline is added, and events go to stderr.
    print_events(invocation, reply.events)
    invocation.print(reply.text, end="")
