"""Reads a server's error: whether a later try may succeed, and whether the prompt was too long."""

import contextlib
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

_RETRYABLE_STATUSES = (408, 409, 429)
# OpenAI and Anthropic name an error by its code or its type. These names stand for a status.
_STATUS_OF_NAME = {
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}
# OpenAI, llama.cpp and Anthropic give these as the code or the type of the error.
_TOO_LONG_NAMES = ("context_length_exceeded", "exceed_context_size_error", "request_too_large")
_TOO_LONG_WORDS = re.compile(
    r"context[ _](length|size|window)|prompt is too long|maximum context|model token limit", re.I
)


def error_in(body: Any) -> Any:
    """Returns the error that a body holds, at its top or in its first choice, or else None."""
    with contextlib.suppress(AttributeError, LookupError, TypeError):
        return body.get("error") or body["choices"][0]["error"]
    return None


class ErrorAnswer(Exception):
    """A server answered with an error.

    A gateway such as OpenRouter sends 200 before the model has begun. The status of a later error
    is then in the body.
    """

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._names: list[str] = []
        with contextlib.suppress(AttributeError, ValueError):
            error = error_in(response.json())
            self._names = [str(error.get(field)) for field in ("code", "type")]
        self.status = response.status_code
        answered = str(self.status)
        if response.is_success:
            answered = "with an error"
            statuses = (
                int(name) if re.fullmatch("[45][0-9][0-9]", name) else _STATUS_OF_NAME.get(name)
                for name in self._names
            )
            self.status = next(filter(None, statuses), self.status)
        super().__init__(f"answered {answered}: {response.text.strip()[:5000]}")

    @property
    def retry_after(self) -> float | None:
        """The seconds that the headers ask to wait. Retry-After may hold a date."""
        headers = self._response.headers
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, ""), re.A):
                return float(headers[name]) * unit
        with contextlib.suppress(LookupError, ValueError):
            return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
        return None

    @property
    def is_temporary(self) -> bool:
        # OpenRouter's 402 says how long to wait if the credit is only held by calls in flight.
        if self.status == 402:
            return self.retry_after is not None
        # OpenAI answers 429 to an account with no credit, too.
        if "insufficient_quota" in self._names:
            return False
        return self.status in _RETRYABLE_STATUSES or self.status >= 500

    @property
    def is_prompt_too_long(self) -> bool:
        """Whether the prompt is too long for the model.

        Some servers say so by a code. Others give only the general code of a bad request, as
        Anthropic does for too many tokens, and so their message is matched.
        """
        return self.status in (400, 413) and (
            any(name in _TOO_LONG_NAMES for name in self._names)
            or bool(_TOO_LONG_WORDS.search(self._response.text))
        )
