"""The tools that a tab's documents offer by WebMCP. All that they say is the page's own data."""

from dataclasses import dataclass

import orjson

from browserd.v1.snapshot_pb2 import PageTool

from ...cdp.connection import Channel, Json
from ..reporting.grammar import count, head, inline, quoted, size_of
from ..reporting.secrets import Secrets

_MOST_TOOLS = 500
_MOST_ANSWERS = 20
_HEADING = "[Tools of the page, in its own words: session act call NAME JSON]"


@dataclass(frozen=True)
class Offer:
    channel: Channel
    # CDP's Tool.
    tool: Json


def _parameters(schema: object) -> str:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not (isinstance(schema, dict) and isinstance(properties, dict)):
        return ""
    required = schema["required"] if isinstance(schema.get("required"), list) else []

    def kind(one: object) -> str:
        if not isinstance(one, dict):
            return "any"
        choices = one.get("enum")
        return (
            "|".join(map(str, choices))
            if isinstance(choices, list)
            else str(one.get("type", "any"))
        )

    return ", ".join(
        f"{name}{'?' * (name not in required)}: {kind(one)}" for name, one in properties.items()
    )


class PageTools:
    def __init__(self) -> None:
        # By frame and name.
        self._offers: dict[tuple[str, str], Offer] = {}
        # CDP's toolResponded, by invocation.
        self.answers: dict[str, Json] = {}

    def on_event(self, channel: Channel, method: str, params: Json) -> None:
        if method == "WebMCP.toolResponded":
            self.answers = dict([*self.answers.items()][-_MOST_ANSWERS:])
            self.answers[params["invocationId"]] = params
        for tool in params.get("tools", ()):
            self._offers.pop(key := (tool["frameId"], tool["name"]), None)
            if method == "WebMCP.toolsAdded" and len(self._offers) < _MOST_TOOLS:
                self._offers[key] = Offer(channel, tool)

    def forget(self, frame_id: str | None) -> None:
        """Those of one frame, or of all."""
        self._offers = {
            key: one for key, one in self._offers.items() if frame_id not in (None, key[0])
        }

    def names(self) -> list[str]:
        return [name for _, name in self._offers]

    def named(self, name: str) -> list[Offer]:
        return [offer for offer in self._offers.values() if offer.tool["name"] == name]

    def listing(self, secrets: Secrets, room: int) -> tuple[list[str], list[PageTool]]:
        """Lines for a snapshot, within `room` bytes if that is not 0, and the tools in them."""
        lines, listed = [_HEADING] * bool(self._offers), list[PageTool]()
        for offer in self._offers.values():
            name, about = (secrets.mask(offer.tool[key]) for key in ("name", "description"))
            schema = offer.tool.get("inputSchema", {})
            parameters = inline(secrets.mask(_parameters(schema)), 300 if room else 4000)
            line = f"  {inline(name, 130)} {{{parameters}}}: {quoted(about, 200 if room else 2000)}"
            if room and size_of([*lines, line]) > room - 50:
                rest = count(len(self._offers) - len(listed), "more tool")
                return [*lines, f"… {rest}: session snapshot --all"], listed
            lines.append(line)
            encoded = orjson.dumps(schema).decode()
            listed.append(
                PageTool(
                    name=name,
                    description=head(about, 2000),
                    input_schema_json=head(encoded, 16_000),
                )
            )
        return lines, listed
