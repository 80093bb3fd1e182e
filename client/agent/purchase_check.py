"""The check of an answer about a purchase: one call, with no tools, on what is read just now."""

import contextlib
import re

import msgspec

from ..core import inspecting, reading, traces
from ..core.tools.output import Work
from . import prompts
from .browser import Browser
from .clock import Clock
from .conversation import Message
from .model_calls import Consulting
from .transcript import untrusted

_READINGS: dict[str, Work] = {
    "The page, now": lambda call: reading.snapshot(call, max_bytes=20_000),
    "Its latest requests": lambda call: inspecting.network(
        call, types=("document", "xhr", "fetch"), max_bytes=3000
    ),
    "The browser's own record of the latest steps": traces.brief,
}
_MOST_CHARACTERS = 24_000
_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*"){0,500}\}')


class _Verdict(msgspec.Struct):
    verified: bool
    why: str = ""


def doubt_of(task: str, answer: str, browser: Browser, models: Consulting, clock: Clock) -> str:
    """Empty only if the check says plainly that the evidence bears the answer out."""
    parts = [f"The task:\n{task}", f"The answer to check:\n{untrusted(answer)}"]
    for title, work in _READINGS.items():
        parts.append(f"{title}:\n{untrusted(browser.run(clock, work).text[-_MOST_CHARACTERS:])}")
    reply = models.complete([Message("system", prompts.CHECK), Message("user", "\n\n".join(parts))])
    verdicts = []
    for found in _OBJECT.findall(reply.text[-_MOST_CHARACTERS:]):
        with contextlib.suppress(msgspec.DecodeError):
            verdicts.append(msgspec.json.decode(found, type=_Verdict))
    if not verdicts or reply.stop != "end" or reply.calls:
        return "the check gave no verdict"
    doubts = [one.why or "the evidence does not show it" for one in verdicts if not one.verified]
    return doubts[-1] if doubts else ""
