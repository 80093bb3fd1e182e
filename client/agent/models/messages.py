"""A model that is called through Anthropic's Messages API."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import anthropic

from ..conversation import Message, Reply, Stop, Tool, Usage
from .served import HttpModel, Json, arguments_of, base64_of, body_of, call_of

# The default for `max_tokens`, which the API requires.
_MAX_TOKENS = 16_000
_STOPS: dict[str, Stop] = {
    "max_tokens": "max_tokens",
    "refusal": "refusal",
    "model_context_window_exceeded": "context_limit",
}
_USAGE_FIELDS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_CACHED = {"cache_control": {"type": "ephemeral"}}


class Messages(HttpModel):
    sdk = anthropic

    def connect(self, **options: Any) -> Any:
        return anthropic.Anthropic(base_url=self.endpoint.base_url.removesuffix("/v1"), **options)

    def _blocks(self, message: Message) -> list[Json]:
        """Returns a message's content as the API's blocks."""
        blocks: list[Json] = []
        if message.text.strip():
            blocks.append({"type": "text", "text": message.text})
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

    def _blocks_as_received(self, message: Message, prefix: str) -> list[Json]:
        """Returns a message's blocks, in the order in which this model gave them if it did.

        Claude refuses a thinking block once anything before it has changed, as by compaction. So
        thinking is left out unless `prefix`, the hash of the prompt before it, is still the same.
        """
        blocks, saved = self._blocks(message), self.private_data(message)
        if not isinstance(saved, dict):
            return blocks
        # Up to release 0.2.0, only the thinking was saved.
        content = saved["content"] if "content" in saved else [*saved["thinking"], *blocks]
        # A call's id, name or input may have been mended since it came.
        calls = iter([block for block in blocks if block["type"] == "tool_use"])
        return [
            block | next(calls) if block["type"] == "tool_use" else block
            for block in content
            if saved["prefix"] == prefix or not block["type"].endswith("thinking")
            # The API gives empty texts, but does not take them.
            if block.get("text") != ""
        ]

    def request_reply(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Sends the conversation and the tools to the server, and returns its reply."""
        tool_definitions = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in tools
        ]
        system: list[Json] = []
        turns: list[Json] = []
        prefix = hashlib.sha256(json.dumps(tool_definitions).encode())
        for message in messages:
            role = "assistant" if message.role == "assistant" else "user"
            blocks = self._blocks_as_received(message, prefix.hexdigest())
            prefix.update(json.dumps([message.role, blocks], sort_keys=True).encode())
            if message.role == "system":
                system += blocks
            elif turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        # The system prompt and the last turn are marked for the prompt cache. A call with no tools
        # is not, since writing to the cache costs extra and no later call would read it.
        for blocks in (system, turns[-1]["content"]) if tools else ():
            blocks[-1:] = [block | _CACHED for block in blocks[-1:]]
        effort = "low" if self.choice.effort in ("none", "minimal") else self.choice.effort
        options = {
            "system": system,
            "tools": tool_definitions,
            "output_config": effort and {"effort": effort},
        }
        raw = self.client.messages.with_raw_response.create(
            model=self.endpoint.model,
            messages=turns,
            max_tokens=self.choice.max_tokens or _MAX_TOKENS,
            **{name: value for name, value in options.items() if value},
        )
        reply = body_of(raw)
        content, usage = reply["content"], reply.get("usage") or {}
        return Reply(
            "".join(block["text"] for block in content if block["type"] == "text"),
            [
                call_of(block.get("id"), block.get("name"), block.get("input"))
                for block in content
                if block["type"] == "tool_use"
            ],
            _STOPS.get(reply.get("stop_reason"), "end"),
            Usage(*(int(usage.get(name) or 0) for name in _USAGE_FIELDS)),
            self.as_private({"prefix": prefix.hexdigest(), "content": content}),
        )
