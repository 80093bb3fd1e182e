"""What the wire formats have in common: the connection, the key, and how a call fails."""

import abc
import base64
import contextlib
import dataclasses
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import httpx2

from ..conversation import (
    FEW_RETRIES,
    LASTING,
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
from .error_answers import ErrorAnswer, error_in

Json = dict[str, Any]

# The request headers that hold no credentials. All others are removed. The SDKs read the last one
# back, to know that a raw response is wanted.
_PLAIN_HEADERS = re.compile(
    r"host|accept.*|content-.*|connection|user-agent|anthropic-version|x-stainless-raw-response"
)
# Both Anthropic and OpenAI accept such an id for a call.
_PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.A)


def arguments_of(call: ToolCall) -> Json:
    """Returns a call's arguments as an object, or {} if they are malformed.

    Servers refuse a history with malformed arguments. The call's result says that they were.
    """
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(call.arguments), dict):
            # This raises ValueError for NaN or a lone surrogate, neither of which can be sent.
            json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
            return given
    return {}


def call_of(call_id: object, name: object, arguments: object) -> ToolCall:
    """Builds a ToolCall from a server's fields, which may be missing or of any type."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return ToolCall(str(call_id or ""), str(name or ""), written)


def base64_of(message: Message) -> str:
    return base64.b64encode(message.png).decode()


def openai_usage(prompt: object, output: object, details: Json | None) -> Usage:
    """Returns the Usage for OpenAI's counts, whose prompt count includes what was cached."""
    read, written = (
        int((details or {}).get(key) or 0) for key in ("cached_tokens", "cache_write_tokens")
    )
    prompt_tokens, output_tokens = (int(str(count or 0)) for count in (prompt, output))
    return Usage(max(0, prompt_tokens - read - written), output_tokens, read, written)


def body_of(raw: Any) -> Any:
    """Returns the JSON of an SDK's raw response, or raises ErrorAnswer if that holds an error."""
    body = raw.http_response.json()
    if error_in(body):
        raise ErrorAnswer(raw.http_response)
    return body


class HttpModel(abc.ABC):
    """A model behind an HTTP API. Each subclass speaks one wire format."""

    # The SDK's module. Both SDKs give their errors the same names.
    sdk: Any

    def __init__(self, endpoint: Endpoint, choice: Choice, timeout_ms: int) -> None:
        self.endpoint = endpoint
        self.choice = choice
        http = httpx2.Client(
            # A redirect or a proxy could take the key somewhere else.
            follow_redirects=False,
            trust_env=not endpoint.is_loopback and endpoint.base_url.lower().startswith("https:"),
            event_hooks={"request": [self._set_auth_headers]},
        )
        timeout = httpx2.Timeout(timeout_ms / 1000, connect=10)
        self.client = self.connect(
            api_key="unused", http_client=http, timeout=timeout, max_retries=0
        )
        self.http = http
        # A warning that the user is shown once.
        self.caution = ""

    def __str__(self) -> str:
        return f"{self.endpoint.model} at {self.endpoint.base_url}".removeprefix(" at ")

    def _set_auth_headers(self, request: httpx2.Request) -> None:
        """Replaces the SDK's credential headers with the endpoint's own key.

        The SDKs would otherwise send whatever their own variables hold, to any server.
        """
        for name in [name for name in request.headers if not _PLAIN_HEADERS.fullmatch(name)]:
            del request.headers[name]
        if (key := self.endpoint.key) and self.endpoint.api == "messages":
            request.headers["x-api-key"] = key
        elif key:
            request.headers["authorization"] = f"Bearer {key}"

    @property
    def _private_key(self) -> str:
        return f"{self.endpoint.api} {self}"

    def private_data(self, message: Message) -> Any:
        """Returns the provider's data, such as reasoning, that this model gave with the message."""
        return message.private.get(self._private_key)

    def lasting_data(self, message: Message) -> Any:
        """Returns the data that stays when the message is old, or None if another model gave it."""
        return message.private.get(LASTING, {}).get(self._private_key)

    def as_private(self, value: Any, lasting: Json | None = None) -> Json:
        """Wraps both kinds of data for `Reply.private`, under a key that only this model reads."""
        return {self._private_key: value, LASTING: {self._private_key: lasting or {}}}

    def _with_portable_ids(self, messages: Sequence[Message]) -> list[Message]:
        """Returns the messages with new ids for another model's calls, if theirs are unusual."""
        ids = {
            call.id: f"call_{hashlib.sha256(call.id.encode()).hexdigest()[:24]}"
            for message in messages
            for call in message.calls
            if self.lasting_data(message) is None and not _PORTABLE_ID.fullmatch(call.id)
        }
        return [
            dataclasses.replace(
                message,
                calls=tuple(
                    dataclasses.replace(call, id=ids.get(call.id, call.id))
                    for call in message.calls
                ),
                call_id=ids.get(message.call_id, message.call_id),
            )
            for message in messages
        ]

    @contextlib.contextmanager
    def _raising_error_answers(self) -> Iterator[None]:
        """Turns the SDK's error for a status into ErrorAnswer."""
        try:
            yield
        except self.sdk.APIStatusError as error:
            raise ErrorAnswer(error.response) from None

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turns the SDK's errors into ModelBusy or ModelError, with the key masked."""
        retries, retry_after = 0, None
        try:
            yield
            return
        except ErrorAnswer as error:
            if error.is_temporary:
                retries, retry_after = MANY_RETRIES, error.retry_after
            problem = str(error)
            if error.status in (401, 403) and not self.endpoint.key:
                problem = f"answered {error.status}, and was sent no key. See --api-key-env"
        except self.sdk.APITimeoutError:
            problem, retries = "gave no reply in time (--model-timeout)", FEW_RETRIES
        except self.sdk.APIError as error:
            problem, retries = f"cannot be reached: {error.__cause__ or error}", FEW_RETRIES
        except ModelBusy as error:
            problem, retries = str(error), error.max_retries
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
        """Returns the model's reply, whose stop is "context_limit" if the prompt is too long."""
        with self._translating_errors():
            try:
                with self._raising_error_answers():
                    reply = self.request_reply(self._with_portable_ids(messages), tools)
            except ErrorAnswer as error:
                if error.is_prompt_too_long:
                    return Reply(stop="context_limit")
                raise
        return reply

    def list_models(self) -> list[str]:
        with self._translating_errors(), self._raising_error_answers():
            ids = sorted(str(model.id) for model in self.client.models.list())
        return ids

    @abc.abstractmethod
    def connect(self, **options: Any) -> Any:
        """Returns the SDK's client, made with these options."""

    @abc.abstractmethod
    def request_reply(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Makes one request in the subclass's wire format. It may raise the SDK's errors."""
