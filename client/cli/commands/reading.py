"""snapshot."""

from typing import Any

from ...core import reading
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given
from ..output import show


@command(
    "snapshot",
    """session snapshot
    session snapshot --find 'total|subtotal'
    session snapshot --in 40 --text""",
)
@flags_of(reading.snapshot)
def snapshot(invocation: Invocation, **flags: Any) -> None:
    """Print the page as text, with a number on whatever can be acted on."""
    show(invocation, reading.snapshot(invocation, **given(flags)))
