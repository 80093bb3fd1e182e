"""snapshot."""

from typing import Any

from ...core import reading
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given
from ..output import show, warn_of


@command(
    "snapshot",
    """session snapshot
    session snapshot --find 'total|subtotal'
    session snapshot --in 40 --text
    session snapshot --in table=Orders --as csv > orders.csv""",
)
@flags_of(reading.snapshot)
def snapshot(invocation: Invocation, **flags: Any) -> None:
    """Print the page as text, with a number on whatever can be acted on."""
    reply = reading.snapshot(invocation, **given(flags))
    if flags["format"] != "text" or invocation.json:
        return show(invocation, reply)
    warn_of(invocation, reply.events)
    invocation.print(reply.text, end="")
