"""Which tools the server offers, and what it tells a client of their effects."""

from mcp.types import Tool, ToolAnnotations

from ..core.tools import catalogue

_READS = ToolAnnotations(read_only_hint=True)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True)

OFFERS = (
    (
        catalogue.START,
        ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True),
    ),
    (catalogue.SNAPSHOT, _READS),
    (catalogue.act("--env fills in a secret from the server's environment."), _CHANGES),
    (catalogue.EVAL, _CHANGES),
    (catalogue.INSPECT, _READS),
    (catalogue.SCREENSHOT, _READS),
    (catalogue.CLIPBOARD, _CHANGES),
    (catalogue.EMULATE, _CHANGES),
    (
        catalogue.END,
        ToolAnnotations(
            read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False
        ),
    ),
    (catalogue.LIST, ToolAnnotations(read_only_hint=True, open_world_hint=False)),
)


def describe(tool: catalogue.Tool, annotations: ToolAnnotations) -> Tool:
    session = {} if tool is catalogue.LIST else {"session": {"type": "string"}}
    return Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema(**session),
        annotations=annotations,
    )
