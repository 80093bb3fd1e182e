"""What the wire formats have in common: the connection, the key, and how a call fails."""

import abc
import base64
import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import httpx2

from ..conversation import Message, ModelError, Reply, Tool, ToolCall, Usage
from .choosing import Choice, Endpoint

Json = dict[str, Any]

# The SDKs wait as a 429 or a 5xx asks them to, and try again this often.
_RETRIES = 3
_PLAIN_HEADERS = re.compile(r"host|accept.*|content-.*|connection|user-agent|anthropic-version")
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|maximum context|request_too_large", re.I
)


def arguments_of(call: ToolCall) -> Json:
    """Servers refuse a history with malformed ones. The call's result says that they were."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(call.arguments), dict):
            json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
            return given
    return {}


def call_of(call_id: object, name: object, arguments: object) -> ToolCall:
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return ToolCall(str(call_id or ""), str(name or ""), written)


def base64_of(message: Message) -> str:
    return base64.b64encode(message.png).decode()


def openai_usage(prompt: object, output: object, details: Json | None) -> Usage:
    """There, the prompt's count includes what was cached."""
    read, written = (
        int((details or {}).get(key) or 0) for key in ("cached_tokens", "cache_write_tokens")
    )
    whole, spoken = (int(str(count or 0)) for count in (prompt, output))
    return Usage(max(0, whole - read - written), spoken, read, written)


class Served(abc.ABC):
    # The module, whose errors both SDKs name alike.
    sdk: Any

    def __init__(self, endpoint: Endpoint, choice: Choice, timeout_ms: int) -> None:
        self.endpoint = endpoint
        self.choice = choice
        http = httpx2.Client(
            # A redirect or a proxy could take the key somewhere else.
            follow_redirects=False,
            trust_env=not endpoint.is_loopback and endpoint.base_url.lower().startswith("https:"),
            event_hooks={"request": [self._sign]},
        )
        timeout = httpx2.Timeout(timeout_ms / 1000, connect=10)
        self.client = self.connect(
            api_key="unused", http_client=http, timeout=timeout, max_retries=_RETRIES
        )

    def __str__(self) -> str:
        return f"{self.endpoint.model} at {self.endpoint.base_url}".removeprefix(" at ")

    def _sign(self, request: httpx2.Request) -> None:
        """The SDKs would also send whatever their own variables hold, to any server."""
        for name in [name for name in request.headers if not _PLAIN_HEADERS.fullmatch(name)]:
            del request.headers[name]
        if (key := self.endpoint.key) and self.endpoint.api == "messages":
            request.headers["x-api-key"] = key
        elif key:
            request.headers["authorization"] = f"Bearer {key}"

    def kept(self, message: Message) -> Any:
        """What this same model asked to have back with its message."""
        return message.private.get(f"{self.endpoint.api} {self}")

    def keeping(self, value: Any) -> Json:
        return {f"{self.endpoint.api} {self}": value} if value else {}

    @contextlib.contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
            return
        except self.sdk.APIStatusError as error:
            problem = f"answered {error.status_code}: {error.response.text[:5000]}"
            if error.status_code in (401, 403) and not self.endpoint.key:
                problem = f"answered {error.status_code}, and was sent no key. See --api-key-env"
        except self.sdk.APITimeoutError:
            problem = "gave no reply in time (--model-timeout)"
        except self.sdk.APIError as error:
            problem = f"cannot be reached: {error.__cause__ or error}"
        except ModelError as error:
            problem = str(error)
        except (AttributeError, LookupError, TypeError, ValueError):
            problem = f"did not reply in the {self.endpoint.api} format. See --base-url and --api"
        if key := self.endpoint.key:
            problem = problem.replace(key, "***")
        raise ModelError(f"{self} {problem}")

    def complete(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        with self._failing():
            try:
                reply = self.exchange(messages, tools)
            except self.sdk.APIStatusError as error:
                if error.status_code in (400, 413) and _TOO_LONG.search(error.response.text):
                    return Reply(stop="context_limit")
                raise
        return reply

    def offered(self) -> list[str]:
        with self._failing():
            ids = sorted(str(one.id) for one in self.client.models.list())
        return ids

    @abc.abstractmethod
    def connect(self, **options: Any) -> Any: ...

    @abc.abstractmethod
    def exchange(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply: ...
