"""What the wire formats have in common: the connection, the key, and how a call fails."""

import abc
import base64
import contextlib
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from ..conversation import (
    FEW_RETRIES,
    MANY_RETRIES,
    Message,
    ModelBusy,
    ModelError,
    Reply,
    Tool,
    ToolCall,
    Usage,
)
from .choosing import Choice, Endpoint

Json = dict[str, Any]

_PASSING = (408, 409, 429)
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


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The standard header holds those, or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, ""), re.A):
            return float(headers[name]) * unit
    with contextlib.suppress(LookupError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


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
            api_key="unused", http_client=http, timeout=timeout, max_retries=0
        )
        self.http = http
        # What the user should be told, once.
        self.caution = ""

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
        retries, retry_after = 0, None
        try:
            yield
            return
        except self.sdk.APIStatusError as error:
            is_passing = error.status_code in _PASSING or error.status_code >= 500
            # OpenAI answers 429 to an account with no credit, too.
            if is_passing and "insufficient_quota" not in error.response.text:
                retries, retry_after = MANY_RETRIES, _retry_after(error.response.headers)
            problem = f"answered {error.status_code}: {error.response.text[:5000]}"
            if error.status_code in (401, 403) and not self.endpoint.key:
                problem = f"answered {error.status_code}, and was sent no key. See --api-key-env"
        except self.sdk.APITimeoutError:
            problem, retries = "gave no reply in time (--model-timeout)", FEW_RETRIES
        except self.sdk.APIError as error:
            problem, retries = f"cannot be reached: {error.__cause__ or error}", FEW_RETRIES
        except ModelError as error:
            problem = str(error)
        except (AttributeError, LookupError, TypeError, ValueError):
            problem = f"did not reply in the {self.endpoint.api} format. See --base-url and --api"
        if key := self.endpoint.key:
            problem = problem.replace(key, "***")
        if retries:
            raise ModelBusy(f"{self} {problem}", retries, retry_after)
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
