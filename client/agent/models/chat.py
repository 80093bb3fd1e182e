"""OpenAI's Chat Completions, which most other servers speak too."""

import json
from collections.abc import Sequence
from typing import Any

import openai

from ..conversation import Message, ModelError, Reply, Stop, Tool
from .served import Json, Served, arguments_of, base64_of, call_of, openai_usage

_STOPS: dict[str, Stop] = {
    "length": "max_tokens",
    "model_length": "max_tokens",
    "content_filter": "refusal",
}
# Some servers refuse the next call unless these come back.
_REASONING = ("reasoning_content", "reasoning_details")


class Chat(Served):
    sdk = openai

    def connect(self, **options: Any) -> Any:
        return openai.OpenAI(base_url=self.endpoint.base_url, **options)

    def _assistant(self, message: Message) -> Json:
        kept = dict(self.kept(message) or {})
        extras = kept.pop("calls", {})
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(arguments_of(call), ensure_ascii=False),
                },
            }
            | extras.get(str(at), {})
            for at, call in enumerate(message.calls)
        ]
        return {"role": "assistant", "content": message.text, **kept} | (
            {"tool_calls": calls} if calls else {}
        )

    def _wire(self, messages: Sequence[Message]) -> list[Json]:
        wire: list[Json] = []
        pictures: list[Json] = []
        for at, message in enumerate(messages, 1):
            if message.role == "assistant":
                wire.append(self._assistant(message))
            elif message.role == "tool":
                wire.append(
                    {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
                )
            else:
                wire.append({"role": message.role, "content": message.text})
            if message.png:
                url = f"data:image/png;base64,{base64_of(message)}"
                pictures.append({"type": "image_url", "image_url": {"url": url}})
            # A result can hold no picture, and nothing may come between the results of one turn.
            if pictures and not (at < len(messages) and messages[at].role == "tool"):
                wire.append({"role": "user", "content": pictures})
                pictures = []
        return wire

    def exchange(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in tools
        ]
        options = {
            "tools": [{"type": "function", "function": one} for one in functions],
            "reasoning_effort": self.choice.effort,
            "max_completion_tokens"
            if self.endpoint.is_openai
            else "max_tokens": self.choice.max_tokens,
        }
        reply = self.client.chat.completions.create(
            model=self.endpoint.model,
            messages=self._wire(messages),
            **{name: value for name, value in options.items() if value},
        ).to_dict(warnings=False)
        if reply.get("error"):
            raise ModelError(f"answered with an error: {json.dumps(reply['error'])}")
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice["message"]
        calls, text = message.get("tool_calls") or [], message.get("content") or ""
        finish = choice.get("finish_reason")
        if finish in ("error", "abort") or (finish == "tool_calls" and not calls):
            raise ModelError(f"broke its reply off (finish_reason {finish})")
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text)
        kept = {name: message[name] for name in _REASONING if message.get(name)}
        if extras := {
            str(at): {"extra_content": call["extra_content"]}
            for at, call in enumerate(calls)
            if call.get("extra_content")
        }:
            kept["calls"] = extras
        named = [(call.get("id"), call.get("function") or {}) for call in calls]
        return Reply(
            str(message.get("refusal") or text),
            [call_of(call_id, one.get("name"), one.get("arguments")) for call_id, one in named],
            "refusal" if message.get("refusal") else _STOPS.get(finish, "end"),
            openai_usage(
                usage.get("prompt_tokens"),
                usage.get("completion_tokens"),
                usage.get("prompt_tokens_details"),
            ),
            self.keeping(kept),
        )
