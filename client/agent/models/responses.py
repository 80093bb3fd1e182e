"""OpenAI's Responses, with nothing stored at the server."""

import json
from collections.abc import Sequence
from typing import Any

import openai

from ..conversation import Message, ModelError, Reply, Stop, Tool
from .served import Json, Served, arguments_of, base64_of, call_of, openai_usage


class Responses(Served):
    sdk = openai

    def connect(self, **options: Any) -> Any:
        return openai.OpenAI(base_url=self.endpoint.base_url, **options)

    def _items(self, message: Message) -> list[Json]:
        if message.role == "tool":
            output: str | list[Json] = message.text
            if message.png:
                output = [
                    {"type": "input_text", "text": message.text},
                    {
                        "type": "input_image",
                        "image_url": f"data:image/png;base64,{base64_of(message)}",
                    },
                ]
            return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
        spoken = [{"type": "message", "role": message.role, "content": message.text}]
        calls = [
            {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": json.dumps(arguments_of(call), ensure_ascii=False),
            }
            for call in message.calls
        ]
        return [*(self.kept(message) or []), *spoken * bool(message.text), *calls]

    def exchange(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        effort = self.choice.effort
        options = {
            "instructions": "\n\n".join(one.text for one in messages if one.role == "system"),
            "tools": [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    "strict": False,
                }
                for tool in tools
            ],
            "reasoning": effort and {"effort": effort},
            "include": effort and ["reasoning.encrypted_content"],
            "max_output_tokens": self.choice.max_tokens,
        }
        reply = self.client.responses.create(
            model=self.endpoint.model,
            input=[item for one in messages if one.role != "system" for item in self._items(one)],
            store=False,
            **{name: value for name, value in options.items() if value},
        ).to_dict(warnings=False)
        if reply.get("error") or reply.get("status") in ("failed", "cancelled"):
            raise ModelError(f"answered with an error: {json.dumps(reply.get('error'))}")
        output, usage = reply["output"], reply.get("usage") or {}
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        cut = (reply.get("incomplete_details") or {}).get("reason")
        stop: Stop = "max_tokens" if cut or reply.get("status") == "incomplete" else "end"
        if cut == "content_filter" or any(part["type"] == "refusal" for part in parts):
            stop = "refusal"
        return Reply(
            "".join(part.get("text") or part.get("refusal") or "" for part in parts),
            [
                call_of(item.get("call_id"), item.get("name"), item.get("arguments"))
                for item in output
                if item["type"] == "function_call"
            ],
            stop,
            openai_usage(
                usage.get("input_tokens"),
                usage.get("output_tokens"),
                usage.get("input_tokens_details"),
            ),
            self.keeping([item for item in output if item.get("encrypted_content")]),
        )
