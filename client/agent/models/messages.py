"""Anthropic's Messages."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import anthropic

from ..conversation import Message, Reply, Stop, Tool, Usage
from .served import Json, Served, arguments_of, base64_of, call_of

# The API needs one.
_MAX_TOKENS = 16_000
_STOPS: dict[str, Stop] = {
    "max_tokens": "max_tokens",
    "refusal": "refusal",
    "model_context_window_exceeded": "context_limit",
}
_COUNTS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_CACHED = {"cache_control": {"type": "ephemeral"}}


class Messages(Served):
    sdk = anthropic

    def connect(self, **options: Any) -> Any:
        return anthropic.Anthropic(base_url=self.endpoint.base_url.removesuffix("/v1"), **options)

    def _blocks(self, message: Message) -> list[Json]:
        blocks: list[Json] = [{"type": "text", "text": message.text}] * bool(message.text.strip())
        if message.png:
            source = {"type": "base64", "media_type": "image/png", "data": base64_of(message)}
            blocks.append({"type": "image", "source": source})
        if message.role == "tool":
            result = {"tool_use_id": message.call_id, "content": blocks, "is_error": message.failed}
            return [{"type": "tool_result", **result}]
        calls = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call)}
            for call in message.calls
        ]
        return [*blocks, *calls]

    def exchange(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        offered = [
            {"name": one.name, "description": one.description, "input_schema": one.parameters}
            for one in tools
        ]
        system: list[Json] = []
        turns: list[Json] = []
        # Claude refuses a thinking block once anything before it has changed, as by compaction.
        prefix = hashlib.sha256(json.dumps(offered).encode())
        for message in messages:
            role = "assistant" if message.role == "assistant" else "user"
            blocks, kept = self._blocks(message), self.kept(message)
            if isinstance(kept, dict) and kept.get("prefix") == prefix.hexdigest():
                blocks = [*kept["thinking"], *blocks]
            prefix.update(json.dumps([message.role, blocks], sort_keys=True).encode())
            if message.role == "system":
                system += blocks
            elif turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        # Writing to the cache costs more, and a call with no tools is never followed up.
        for blocks in (system, turns[-1]["content"]) if tools else ():
            blocks[-1:] = [block | _CACHED for block in blocks[-1:]]
        effort = "low" if self.choice.effort in ("none", "minimal") else self.choice.effort
        options = {
            "system": system,
            "tools": offered,
            "output_config": effort and {"effort": effort},
        }
        reply = self.client.messages.create(
            model=self.endpoint.model,
            messages=turns,
            max_tokens=self.choice.max_tokens or _MAX_TOKENS,
            **{name: value for name, value in options.items() if value},
        ).to_dict(warnings=False)
        content, usage = reply["content"], reply.get("usage") or {}
        thinking = [block for block in content if block["type"].endswith("thinking")]
        return Reply(
            "".join(block["text"] for block in content if block["type"] == "text"),
            [
                call_of(block.get("id"), block.get("name"), block.get("input"))
                for block in content
                if block["type"] == "tool_use"
            ],
            _STOPS.get(reply.get("stop_reason"), "end"),
            Usage(*(int(usage.get(name) or 0) for name in _COUNTS)),
            self.keeping(thinking and {"prefix": prefix.hexdigest(), "thinking": thinking}),
        )
