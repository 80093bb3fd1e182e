"""Which commands are tools. None is offered a parameter that names a file to write."""

import click
from mcp.types import Tool, ToolAnnotations

from ..tools import offers
from ..tools.offers import Offer

_READS = ToolAnnotations(read_only_hint=True)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True)

OFFERS = (
    (
        Offer(
            "start",
            ("url", "viewport", "profile", "headed", "timeout"),
            "Launch a browser, and return its first snapshot. If the session is already there, "
            "attach to it and leave its page as it is.",
        ),
        ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True),
    ),
    (offers.SNAPSHOT, _READS),
    (offers.act_offer("--env fills in a secret from the server's environment."), _CHANGES),
    (offers.EVAL, _CHANGES),
    (offers.INSPECT, _READS),
    (offers.SCREENSHOT, _READS),
    (
        Offer(
            "end",
            (),
            "Close the browser, and delete its data. Downloads and a named profile are kept.",
        ),
        ToolAnnotations(
            read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False
        ),
    ),
    (Offer("list", ()), ToolAnnotations(read_only_hint=True, open_world_hint=False)),
)


def describe(offer: Offer, annotations: ToolAnnotations, command: click.Command) -> Tool:
    session = {} if offer.name == "list" else {"session": {"type": "string"}}
    return Tool(
        name=offer.name,
        description=offers.description_of(offer, command),
        input_schema=offers.schema_of(offer, command, **session),
        annotations=annotations,
    )
