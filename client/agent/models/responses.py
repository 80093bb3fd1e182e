"""A model that is called through OpenAI's Responses API, with nothing stored at the server."""

import json
from collections.abc import Sequence
from typing import Any

import openai

from ..conversation import Message, ModelError, Reply, Stop, Tool
from .served import HttpModel, Json, arguments_of, base64_of, body_of, call_of, openai_usage


def _text_of(item: Json) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])


def _can_go_back(output: list[Json]) -> bool:
    """Returns whether a server that has stored nothing can take this output as its input.

    It refuses reasoning that is only an id, and other items' ids without their reasoning.
    """
    return all(
        item.get("encrypted_content") or item.get("content")
        for item in output
        if item["type"] == "reasoning"
    )


class Responses(HttpModel):
    sdk = openai

    def connect(self, **options: Any) -> Any:
        return openai.OpenAI(base_url=self.endpoint.base_url, **options)

    def _items(self, message: Message) -> list[Json]:
        """Returns a message as the API's input items."""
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
        texts = [{"content": message.text}] if message.text else []
        texts = (self.lasting_data(message) or {}).get("texts") or texts
        text_items = [{"type": "message", "role": message.role} | text for text in texts]
        calls = [
            {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": json.dumps(arguments_of(call), ensure_ascii=False),
            }
            for call in message.calls
        ]
        saved = self.private_data(message) or []
        # The output is gone if the message is old. Up to release 0.2.0, only reasoning was saved.
        if not any(item["type"] in ("message", "function_call") for item in saved):
            return [*saved, *text_items, *calls]
        # A call's id, name or arguments may have been mended since it came.
        return [item | calls.pop(0) if item["type"] == "function_call" else item for item in saved]

    def request_reply(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Sends the conversation and the tools to the server, and returns its reply."""
        effort = self.choice.effort
        options = {
            "instructions": "\n\n".join(
                message.text for message in messages if message.role == "system"
            ),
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
        raw = self.client.responses.with_raw_response.create(
            model=self.endpoint.model,
            input=[
                item
                for message in messages
                if message.role != "system"
                for item in self._items(message)
            ],
            store=False,
            **{name: value for name, value in options.items() if value},
        )
        reply = body_of(raw)
        if reply.get("status") in ("failed", "cancelled"):
            raise ModelError(f"broke its reply off (status {reply['status']})")
        output, usage = reply["output"], reply.get("usage") or {}
        spoken = [item for item in output if item["type"] == "message"]
        parts = [part for item in spoken for part in item["content"]]
        answers = [item for item in spoken if item.get("phase") == "final_answer"]
        # A model that is not told which of its messages were commentary may stop early.
        texts = [
            {"content": _text_of(item), "phase": item["phase"]}
            for item in spoken
            if item.get("phase")
        ]
        incomplete_reason = (reply.get("incomplete_details") or {}).get("reason")
        stop: Stop = (
            "max_tokens" if incomplete_reason or reply.get("status") == "incomplete" else "end"
        )
        if incomplete_reason == "content_filter" or any(
            part["type"] == "refusal" for part in parts
        ):
            stop = "refusal"
        return Reply(
            "".join(map(_text_of, answers or spoken)),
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
            self.as_private(output if _can_go_back(output) else [], {"texts": texts}),
        )
