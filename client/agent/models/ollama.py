"""A model that is served by Ollama, with a check that the prompt fitted its context.

Ollama silently drops what does not fit, and its Chat Completions API cannot set the context size.
"""

import contextlib
import json
from collections.abc import Sequence

import httpx2

from ..conversation import Message, ModelError, Reply, Tool
from ..transcript import size_of
from .chat import Chat

_MIN_CONTEXT_TOKENS = 32_768
# Few texts have more characters per token, so a prompt that seems too long really is.
_CHARACTERS_PER_TOKEN = 4
_FIX = f"Start it with OLLAMA_CONTEXT_LENGTH={_MIN_CONTEXT_TOKENS} or more"


class Ollama(Chat):
    def _context_tokens(self) -> int:
        """Returns the loaded model's context size in tokens, or 0 if the server does not say."""
        name, url = self.endpoint.model, f"{self.endpoint.base_url.removesuffix('/v1')}/api/ps"
        with contextlib.suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            for loaded in self.http.get(url).json()["models"]:
                if loaded["name"] in (name, f"{name}:latest"):
                    return int(loaded["context_length"])
        return 0

    def request_reply(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Returns the reply, unless Ollama must have cut the prompt to fit its context.

        If it did, a large context gives the stop "context_limit", so that the caller can shorten
        the prompt, and a small one raises ModelError. A small or unknown context that cut nothing
        sets `caution`, a warning for the user.
        """
        reply, context = super().request_reply(messages, tools), self._context_tokens()
        tool_characters = sum(len(tool.description + json.dumps(tool.parameters)) for tool in tools)
        is_cut = 0 < context < (size_of([*messages]) + tool_characters) / _CHARACTERS_PER_TOKEN
        if context >= _MIN_CONTEXT_TOKENS:
            return Reply(stop="context_limit", usage=reply.usage) if is_cut else reply
        if is_cut:
            raise ModelError(f"cut the prompt to its context of {context} tokens. {_FIX}")
        size = f"{context} tokens" if context else "4096 tokens unless it is set"
        self.caution = f"Ollama's context is {size}, and it cuts a longer prompt. {_FIX}."
        return reply
