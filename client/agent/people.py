"""Asks a person for an answer or for help, through the caller's `ask` or the live view."""

from typing import cast

from browserd.v1.view_pb2 import HandoffResponse

from ..core import handoffs
from ..core.tools.output import Output
from ..transport.errors import Exit, Failure
from .browser import Browser
from .clock import Clock
from .results import one_line, printable
from .settings import Settings

_MAX_QUESTION_CHARACTERS = 2000


class HumanInput:
    def __init__(self, browser: Browser, settings: Settings, clock: Clock) -> None:
        self._browser = browser
        self._settings = settings
        self._clock = clock

    def hand_off(self, reason: str) -> tuple[str, Output]:
        """Gives a person the browser, and returns their answer and what changed on the page."""

        def show_url(url: str) -> None:
            question = one_line(reason, _MAX_QUESTION_CHARACTERS)
            report = self._settings.report_handoff or self._settings.report_progress
            report(f"the agent asks: {question}\n<sys>waiting for a person at {url}</sys>")

        asked = reason[:_MAX_QUESTION_CHARACTERS]
        output = self._browser.run(
            self._clock, lambda call: handoffs.handoff(call, asked, show_url)
        ).require()
        reply = cast(HandoffResponse, output.replies[0])
        return reply.answer, Output.of(reply.result)

    def ask(self, question: str) -> str:
        """Returns a person's answer, from the caller's handler or else from the live view."""
        if not self._settings.ask:
            return self.hand_off(question)[0]
        try:
            answer = self._settings.ask(printable(question))
        except EOFError:
            raise Failure("NOBODY_CAME", "the person has left.", Exit.FAILED) from None
        self._clock.check()
        return str(answer)
