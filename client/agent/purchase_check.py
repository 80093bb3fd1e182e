"""Checks an answer about a purchase against fresh evidence, in one model call with no tools."""

import contextlib
import re

import msgspec

from ..core import inspecting, reading, traces
from ..core.tools.output import Work
from . import prompts
from .browser import Browser
from .clock import Clock
from .conversation import Message
from .model_calls import ModelCaller
from .transcript import untrusted

_EVIDENCE_SOURCES: dict[str, Work] = {
    "The page, now": lambda call: reading.snapshot(call, max_bytes=20_000),
    "Its latest requests": lambda call: inspecting.network(
        call, types=("document", "xhr", "fetch"), max_bytes=3000
    ),
    "The browser's own record of the latest steps": traces.brief,
}
_MAX_CHARACTERS = 24_000
_JSON_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*"){0,500}\}')


class _Verdict(msgspec.Struct):
    verified: bool
    why: str = ""


def check_answer(
    task: str, answer: str, browser: Browser, models: ModelCaller, clock: Clock
) -> str:
    """Has a model compare the answer with the page, and returns its objection.

    The result is empty only if the model says plainly that the evidence bears the answer out.
    """
    parts = [f"The task:\n{task}", f"The answer to check:\n{untrusted(answer)}"]
    for title, work in _EVIDENCE_SOURCES.items():
        parts.append(f"{title}:\n{untrusted(browser.run(clock, work).text[-_MAX_CHARACTERS:])}")
    reply = models.complete([Message("system", prompts.CHECK), Message("user", "\n\n".join(parts))])
    verdicts = []
    for found in _JSON_OBJECT.findall(reply.text[-_MAX_CHARACTERS:]):
        with contextlib.suppress(msgspec.DecodeError):
            verdicts.append(msgspec.json.decode(found, type=_Verdict))
    if not verdicts or reply.stop != "end" or reply.calls:
        return "the check gave no verdict"
    doubts = [
        verdict.why or "the evidence does not show it"
        for verdict in verdicts
        if not verdict.verified
    ]
    return doubts[-1] if doubts else ""
