"""Calls a run's models within its limits, and counts what they use."""

import dataclasses
import json
import random
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from .clock import Clock
from .conversation import (
    FEW_RETRIES,
    Message,
    Model,
    ModelBusy,
    ModelError,
    Reply,
    Tool,
    ToolCall,
    Usage,
)
from .results import Ended, one_line
from .settings import Settings

# Some servers leave these in the text.
_THOUGHTS = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)\s*", re.S)
_LONGEST_BACKOFF = 30
_ENDINGS = {
    "max_tokens": "the model's reply was cut off, and none of it was acted on. See --max-tokens",
    "refusal": "the model refused",
    "context_limit": "the prompt is too long for the model",
}


def _whole(value: Any) -> Any:
    """JSON can hold half of a surrogate pair, which cannot be sent or saved."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _mended(reply: Reply, messages: Sequence[Message]) -> Reply:
    """Servers refuse a history with a call whose id is missing or repeated, or an odd name."""
    # The caller's own model may give anything.
    reply = msgspec.convert(dataclasses.asdict(reply), Reply)
    calls, used = [], {call.id for message in messages for call in message.calls}
    for call in reply.calls:
        is_good = re.fullmatch(r"[\w-]{1,64}", call.id, re.A) and call.id not in used
        used.add(call_id := call.id if is_good else f"call_{secrets.token_hex(6)}")
        name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.A) or "unnamed"
        calls.append(ToolCall(call_id, name, _whole(call.arguments)))
    text, private = _whole([_THOUGHTS.sub("", reply.text), reply.private])
    return dataclasses.replace(reply, text=text, calls=tuple(calls), private=private)


def require_whole(reply: Reply) -> Reply:
    if reply.stop != "end":
        raise Ended(reply.stop, _ENDINGS[reply.stop], reply.text)
    return reply


class Consulting:
    def __init__(self, models: Sequence[Model], settings: Settings, clock: Clock) -> None:
        # One that has failed is not asked again in this run.
        self._models = list(models)
        self._settings = settings
        self._clock = clock
        self._cautions = {""}
        self.usage = Usage()
        self.context = 0

    def complete(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Reply:
        while True:
            try:
                reply = self._persist(self._models[0], messages, tools)
                break
            except ModelError as error:
                problem = one_line(str(error), 400)
                if len(self._models) == 1:
                    raise Ended("model_error", problem) from None
                del self._models[0]
                self._settings.tell(f"{problem}; going on with {self._models[0]}")
        if (caution := getattr(self._models[0], "caution", "")) not in self._cautions:
            self._cautions.add(caution)
            self._settings.tell(caution)
        self.usage += reply.usage
        self.context = reply.usage.prompt_tokens or self.context
        return reply

    def _persist(self, model: Model, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """If there is another model, half of the run's time is left to that."""
        reserve = self._clock.seconds_left / 2 if len(self._models) > 1 else 0
        # Slow answers and refusals are counted apart.
        counts: Counter[int] = Counter()
        while True:
            try:
                return self._attempt(model, messages, tools)
            except ModelBusy as error:
                wait, retries = error.retry_after, counts[error.most_retries]
                if wait is None:
                    wait = min(2**retries, _LONGEST_BACKOFF) * random.uniform(0.5, 1)
                if retries >= error.most_retries or self._clock.seconds_left - wait < reserve:
                    raise
                self._settings.tell(f"{one_line(str(error), 200)}; trying again in {wait:.0f} s")
                self._clock.sleep(wait)
                counts[error.most_retries] += 1

    def _attempt(self, model: Model, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        ms = self._settings.model_timeout_ms
        try:
            return _mended(
                self._clock.wait(lambda: model.complete(messages, tools), ms=ms), messages
            )
        except TimeoutError:
            problem = f"{model} gave no reply in {ms} ms (--model-timeout)"
            raise ModelBusy(problem, FEW_RETRIES) from None
        except (ModelError, Ended):
            raise
        except Exception as error:  # noqa: BLE001 - the caller's own model may raise anything.
            raise ModelError(f"{type(error).__name__}: {error}") from None
