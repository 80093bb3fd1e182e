"""Calls a run's models within its limits, and counts what they use."""

import dataclasses
import itertools
import json
import re
import secrets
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
from .retries import Retries
from .settings import Settings

# Some servers leave the model's reasoning tags in the text.
_THOUGHTS = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)\s*", re.S)
_STOP_DETAILS = {
    "max_tokens": "the model's reply was cut off, and none of it was acted on. See --max-tokens",
    "refusal": "the model refused",
    "context_limit": "the prompt is too long for the model",
}


def _without_lone_surrogates(value: Any) -> Any:
    """Returns the value with lone surrogates replaced, since they cannot be sent or saved."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _unused_id(given: str, used: set[str]) -> str:
    """Returns the id that a server gave to a call, or another if it is missing, odd or repeated."""
    if not re.fullmatch("[!-~]+", given):
        return f"call_{secrets.token_hex(6)}"
    if given not in used:
        return given
    # Kimi's ids end with a count of the calls so far, and it goes astray after any other form.
    if counted := re.fullmatch(r"(.+:)\d+", given):
        ids = (f"{counted[1]}{number}" for number in itertools.count(len(used)))
        return next(call_id for call_id in ids if call_id not in used)
    return _unused_id("", used)


def _sanitized(reply: Reply, messages: Sequence[Message]) -> Reply:
    """Returns the reply with valid call ids and names, and without reasoning tags.

    Servers refuse a history with a call whose id is missing or repeated, or an odd name.
    """
    # The caller's own model may give anything.
    reply = msgspec.convert(dataclasses.asdict(reply), Reply)
    calls, used = [], {call.id for message in messages for call in message.calls}
    for call in reply.calls:
        used.add(call_id := _unused_id(call.id, used))
        name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.A) or "unnamed"
        calls.append(ToolCall(call_id, name, _without_lone_surrogates(call.arguments)))
    text, private = _without_lone_surrogates([_THOUGHTS.sub("", reply.text), reply.private])
    return dataclasses.replace(reply, text=text, calls=tuple(calls), private=private)


def require_complete(reply: Reply) -> Reply:
    """Returns the reply, or raises Ended if the model stopped for any reason but finishing."""
    if reply.stop != "end":
        raise Ended(reply.stop, _STOP_DETAILS[reply.stop], reply.text)
    return reply


class ModelCaller:
    def __init__(self, models: Sequence[Model], settings: Settings, clock: Clock) -> None:
        # The model that last answered comes first. One that has been given up is removed.
        self._models = list(models)
        self._settings = settings
        self._clock = clock
        # The models' warnings that the user has been shown. "" stands for no warning.
        self._reported_cautions = {""}
        self.usage = Usage()
        # The size of the latest prompt, in tokens.
        self.context = 0

    def complete(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Reply:
        """Returns the first working model's reply, and raises Ended if all of them fail."""
        reply = self._call_with_retries(messages, tools)
        if (caution := getattr(self._models[0], "caution", "")) not in self._reported_cautions:
            self._reported_cautions.add(caution)
            self._settings.report_progress(caution)
        self.usage += reply.usage
        self.context = reply.usage.prompt_tokens or self.context
        return reply

    def _call_with_retries(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Calls the models until one answers, and reports each failure on the way."""
        retries = Retries(self._models, self._clock)
        while True:
            model = retries.model
            try:
                return self._call_once(model, messages, tools)
            except ModelError as error:
                if not retries.move_on(error):
                    raise Ended("model_error", one_line(str(error), 400)) from None
                self._models, wait = retries.remaining_models, retries.seconds_to_wait
                if retries.model is model:
                    news = f"{one_line(str(error), 200)}; trying again in {wait:.0f} s"
                else:
                    news = f"{one_line(str(error), 400)}; going on with {retries.model}"
                    news += f" in {wait:.0f} s" if wait else ""
                self._settings.report_progress(news)
                self._clock.sleep(wait)

    def _call_once(self, model: Model, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Calls the model once, within its timeout, and turns any exception into a ModelError."""
        ms = self._settings.model_timeout_ms
        try:
            return _sanitized(
                self._clock.wait(lambda: model.complete(messages, tools), ms=ms), messages
            )
        except TimeoutError:
            problem = f"{model} gave no reply in {ms} ms (--model-timeout)"
            raise ModelBusy(problem, FEW_RETRIES) from None
        except (ModelError, Ended):
            raise
        except Exception as error:  # noqa: BLE001 - the caller's own model may raise anything.
            raise ModelError(f"{type(error).__name__}: {error}") from None
