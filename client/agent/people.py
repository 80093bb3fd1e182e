"""Asking a person: by the caller's handler, or else in the live view."""

from typing import cast

from browserd.v1.view_pb2 import HandoffResponse

from ..core import acting
from ..core.tools.output import Output
from ..transport.errors import Exit, Failure
from .browser import Browser
from .clock import Clock
from .results import one_line, printable
from .settings import Settings

_LONGEST_QUESTION = 2000


class People:
    def __init__(self, browser: Browser, settings: Settings, clock: Clock) -> None:
        self._browser = browser
        self._settings = settings
        self._clock = clock

    def hand_off(self, reason: str) -> tuple[str, Output]:
        """Gives their answer, and what has changed on the page."""

        def show_url(url: str) -> None:
            question = one_line(reason, _LONGEST_QUESTION)
            self._settings.tell(
                f"the agent asks: {question}\n<sys>waiting for a person at {url}</sys>"
            )

        asked = reason[:_LONGEST_QUESTION]
        output = self._browser.run(
            self._clock, lambda call: acting.handoff(call, asked, show_url)
        ).require()
        reply = cast(HandoffResponse, output.replies[0])
        return reply.answer, Output.of(reply.result)

    def ask(self, question: str) -> str:
        if not self._settings.ask:
            return self.hand_off(question)[0]
        try:
            answer = self._settings.ask(printable(question))
        except EOFError:
            raise Failure("NOBODY_CAME", "the person has left.", Exit.FAILED) from None
        self._clock.check()
        return str(answer)
