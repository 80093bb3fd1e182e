"""Which tools the server offers, and what it tells a client of their effects."""

from mcp.types import Tool, ToolAnnotations

from ..core.tools import catalogue
from ..core.tools.schemas import Schema, portable

_READS = ToolAnnotations(read_only_hint=True)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True)


def offers(secrets: tuple[str, ...]) -> list[tuple[catalogue.Tool, ToolAnnotations]]:
    """Returns each tool with its hints. `secrets` are the variables that the model may fill in."""
    usable = f"--env takes {', '.join(secrets)}." if secrets else "No --env."
    return [
        (
            catalogue.START,
            ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True),
        ),
        (catalogue.SNAPSHOT, _READS),
        (catalogue.act(usable), _CHANGES),
        (catalogue.EVAL, _CHANGES),
        (catalogue.INSPECT, _READS),
        (catalogue.SCREENSHOT, _READS),
        (catalogue.CLIPBOARD, _CHANGES),
        (catalogue.EMULATE, _CHANGES),
        (catalogue.RECORD, _CHANGES),
        (catalogue.RECHECK, _CHANGES),
        (
            catalogue.END,
            ToolAnnotations(
                read_only_hint=False,
                destructive_hint=True,
                idempotent_hint=True,
                open_world_hint=False,
            ),
        ),
        (catalogue.LIST, ToolAnnotations(read_only_hint=True, open_world_hint=False)),
    ]


# `portable` strips the arguments' descriptions, so these notes on them are added to the tools'.
_NOTES = {
    "start": "`url` may be ./page.html; `viewport` is WxH; a `profile` keeps logins; times are ms.",
    "snapshot": "`in` is an element; `find` a regex; `text` drops numbers; `as` needs `in`.",
    "act": "\nSTATE: checked, !disabled, value=T, text=T, gone. `until` waits for a text; `why` "
    "lists the code that ran.",
    "inspect": "network: `number` gives one request whole; `status` may be 5xx or failed. "
    "download_text: `name`, and for a PDF `page` or `find`. element: `target`.",
    "screenshot": "`full` page, or `in` an element; `marks` draws numbers.",
}


def schema_of(tool: catalogue.Tool) -> Schema:
    """Returns a tool's full schema, with the `session` argument that all but `list` take."""
    return tool.schema(**{} if tool is catalogue.LIST else {"session": {"type": "string"}})


def describe(tool: catalogue.Tool, annotations: ToolAnnotations) -> Tool:
    """Returns a tool as the server lists it, with its portable schema."""
    return Tool(
        name=tool.name,
        description=f"{tool.description} {_NOTES.get(tool.name, '')}".rstrip(),
        input_schema=portable(schema_of(tool)),
        annotations=annotations,
    )
