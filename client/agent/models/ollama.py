"""Ollama, which silently drops what does not fit its context, and takes no size in this format."""

import contextlib
import json
from collections.abc import Sequence

import httpx2

from ..conversation import Message, ModelError, Reply, Tool
from ..transcript import size_of
from .chat import Chat

_ENOUGH_TOKENS = 32_768
# Few texts have more, so a prompt that seems too long is.
_CHARACTERS_A_TOKEN = 4
_FIX = f"Start it with OLLAMA_CONTEXT_LENGTH={_ENOUGH_TOKENS} or more"


class Ollama(Chat):
    def _context(self) -> int:
        """Of the model as it is loaded; 0 if the server does not say."""
        name, url = self.endpoint.model, f"{self.endpoint.base_url.removesuffix('/v1')}/api/ps"
        with contextlib.suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            for loaded in self.http.get(url).json()["models"]:
                if loaded["name"] in (name, f"{name}:latest"):
                    return int(loaded["context_length"])
        return 0

    def exchange(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        reply, context = super().exchange(messages, tools), self._context()
        offered = sum(len(one.description + json.dumps(one.parameters)) for one in tools)
        is_cut = 0 < context < (size_of([*messages]) + offered) / _CHARACTERS_A_TOKEN
        if context >= _ENOUGH_TOKENS:
            return Reply(stop="context_limit", usage=reply.usage) if is_cut else reply
        if is_cut:
            raise ModelError(f"cut the prompt to its context of {context} tokens. {_FIX}")
        size = f"{context} tokens" if context else "4096 tokens unless it is set"
        self.caution = f"Ollama's context is {size}, and it cuts a longer prompt. {_FIX}."
        return reply
