"""The tools that a tab's documents offer by WebMCP. All that they say is the page's own data."""

from dataclasses import dataclass

import msgspec

from browserd.v1.snapshot_pb2 import PageTool

from ...cdp.connection import Channel, Json
from ..reporting.grammar import count, head, inline, quoted, size_of
from ..reporting.secrets import Secrets

_MAX_TOOLS = 500
_MAX_ANSWERS = 20
_HEADING = "[Tools of the page, in its own words: session act call NAME JSON]"


@dataclass(frozen=True)
class Offer:
    channel: Channel
    # This is the tool as CDP describes it.
    tool: Json


def _parameters(schema: object) -> str:
    """Returns a JSON schema's properties as a signature, such as `city: string, days?: number`."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not (isinstance(schema, dict) and isinstance(properties, dict)):
        return ""
    required = schema["required"] if isinstance(schema.get("required"), list) else []

    def kind(field: object) -> str:
        if not isinstance(field, dict):
            return "any"
        choices = field.get("enum")
        return (
            "|".join(map(str, choices))
            if isinstance(choices, list)
            else str(field.get("type", "any"))
        )

    return ", ".join(
        f"{name}{'' if name in required else '?'}: {kind(field)}"
        for name, field in properties.items()
    )


class PageTools:
    def __init__(self) -> None:
        # These are the tools on offer, by frame id and name.
        self._offers: dict[tuple[str, str], Offer] = {}
        # These are the latest `toolResponded` events, by invocation id.
        self.answers: dict[str, Json] = {}

    def on_event(self, channel: Channel, method: str, params: Json) -> None:
        """Records a WebMCP event: tools that were added or removed, or a tool's answer."""
        if method == "WebMCP.toolResponded":
            self.answers = dict([*self.answers.items()][-_MAX_ANSWERS:])
            self.answers[params["invocationId"]] = params
        for tool in params.get("tools", ()):
            self._offers.pop(key := (tool["frameId"], tool["name"]), None)
            if method == "WebMCP.toolsAdded" and len(self._offers) < _MAX_TOOLS:
                self._offers[key] = Offer(channel, tool)

    def forget(self, frame_id: str | None) -> None:
        """Drops the tools of one frame, or of all frames for None."""
        self._offers = {
            key: one for key, one in self._offers.items() if frame_id not in (None, key[0])
        }

    def names(self) -> list[str]:
        return [name for _, name in self._offers]

    def named(self, name: str) -> list[Offer]:
        return [offer for offer in self._offers.values() if offer.tool["name"] == name]

    def listing(self, secrets: Secrets, max_bytes: int) -> tuple[list[str], list[PageTool]]:
        """Returns a snapshot's lines for the tools, within any `max_bytes`, and those tools."""
        lines = [_HEADING] if self._offers else []
        listed: list[PageTool] = []
        for offer in self._offers.values():
            name, description = (secrets.mask(offer.tool[key]) for key in ("name", "description"))
            schema = offer.tool.get("inputSchema", {})
            parameters = inline(secrets.mask(_parameters(schema)), 300 if max_bytes else 4000)
            summary = quoted(description, 200 if max_bytes else 2000)
            line = f"  {inline(name, 130)} {{{parameters}}}: {summary}"
            if max_bytes and size_of([*lines, line]) > max_bytes - 50:
                rest = count(len(self._offers) - len(listed), "more tool")
                return [*lines, f"… {rest}: session snapshot --all"], listed
            lines.append(line)
            encoded = msgspec.json.encode(schema).decode()
            listed.append(
                PageTool(
                    name=name,
                    description=head(description, 2000),
                    input_schema_json=head(encoded, 16_000),
                )
            )
        return lines, listed
