"""OpenAI's Chat Completions, which most other servers speak too."""

import json
from collections.abc import Sequence
from typing import Any

import openai

from ..conversation import FEW_RETRIES, Message, ModelBusy, Reply, Stop, Tool
from .served import HttpModel, Json, arguments_of, base64_of, body_of, call_of, openai_usage

_STOPS: dict[str, Stop] = {
    "length": "max_tokens",
    "model_length": "max_tokens",
    "content_filter": "refusal",
}
# Some servers refuse the next call unless these fields are sent back.
_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")
# OpenRouter, vLLM and DeepSeek end a reply with these when the server, and not the model, stopped.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


def _lasting_data(message: Json) -> Json:
    """Returns what a server requires of an assistant's message however old it is."""
    lasting: Json = {}
    # DeepSeek and Kimi refuse a call without this field, and Kimi one in which it was emptied.
    if (reasoning := message.get("reasoning_content")) is not None:
        lasting["reasoning_content"] = reasoning and " "
    # Gemini refuses a call without the signature in its `extra_content`.
    if extras := {
        str(index): {"extra_content": call["extra_content"]}
        for index, call in enumerate(message.get("tool_calls") or [])
        if call.get("extra_content")
    }:
        lasting["calls"] = extras
    return lasting


class Chat(HttpModel):
    sdk = openai

    def connect(self, **options: Any) -> Any:
        return openai.OpenAI(base_url=self.endpoint.base_url, **options)

    def _encode_assistant(self, message: Message) -> Json:
        """Returns an assistant's message in the wire format, with its provider data restored."""
        private_data = (self.lasting_data(message) or {}) | (self.private_data(message) or {})
        extras = private_data.pop("calls", {})
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(arguments_of(call), ensure_ascii=False),
                },
            }
            | extras.get(str(index), {})
            for index, call in enumerate(message.calls)
        ]
        return {"role": "assistant", "content": message.text, **private_data} | (
            {"tool_calls": calls} if calls else {}
        )

    def _encode_messages(self, messages: Sequence[Message]) -> list[Json]:
        """Returns the conversation in the wire format."""
        wire: list[Json] = []
        pictures: list[Json] = []
        for index, message in enumerate(messages, 1):
            if message.role == "assistant":
                wire.append(self._encode_assistant(message))
            elif message.role == "tool":
                wire.append(
                    {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
                )
            else:
                wire.append({"role": message.role, "content": message.text})
            if message.png:
                url = f"data:image/png;base64,{base64_of(message)}"
                pictures.append({"type": "image_url", "image_url": {"url": url}})
            # This API allows no image in a tool's result, and no other message between one turn's
            # results. So the images follow the last result, in a user message.
            if pictures and not (index < len(messages) and messages[index].role == "tool"):
                wire.append({"role": "user", "content": pictures})
                pictures = []
        return wire

    def request_reply(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Sends the conversation and the tools to the server, and returns its reply."""
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in tools
        ]
        limit_option = "max_completion_tokens" if self.endpoint.is_openai else "max_tokens"
        options = {
            "tools": [{"type": "function", "function": function} for function in functions],
            "reasoning_effort": self.choice.effort,
            limit_option: self.choice.max_tokens,
        }
        raw = self.client.chat.completions.with_raw_response.create(
            model=self.endpoint.model,
            messages=self._encode_messages(messages),
            **{name: value for name, value in options.items() if value},
        )
        reply = body_of(raw)
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice["message"]
        calls, text = message.get("tool_calls") or [], message.get("content") or ""
        finish = choice.get("finish_reason")
        if finish in _BROKEN_OFF or (finish == "tool_calls" and not calls):
            raise ModelBusy(f"broke its reply off (finish_reason {finish})", FEW_RETRIES)
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text)
        reasoning = {name: message[name] for name in _REASONING_FIELDS if message.get(name)}
        named = [(call.get("id"), call.get("function") or {}) for call in calls]
        return Reply(
            str(message.get("refusal") or text),
            [
                call_of(call_id, called.get("name"), called.get("arguments"))
                for call_id, called in named
            ],
            "refusal" if message.get("refusal") else _STOPS.get(finish, "end"),
            openai_usage(
                usage.get("prompt_tokens"),
                usage.get("completion_tokens"),
                usage.get("prompt_tokens_details"),
            ),
            self.as_private(reasoning, _lasting_data(message)),
        )
