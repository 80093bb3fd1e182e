"""Asking a person: by the caller's handler, or else in the live view."""

import json

from ..errors import Exit, Failure
from .browser import Browser
from .clock import Clock
from .results import one_line, printable
from .settings import Settings
from .transcript import untrusted

_LONGEST_QUESTION = 2000


class People:
    def __init__(self, browser: Browser, settings: Settings, clock: Clock) -> None:
        self._browser = browser
        self._settings = settings
        self._clock = clock

    def hand_off(self, reason: str) -> tuple[str, str]:
        """Gives their answer, and what has changed on the page."""

        def show_url(line: str) -> bool:
            """It holds a secret, so the model does not get it."""
            if is_url := line.startswith("<sys>waiting for a person"):
                self._settings.tell(
                    f"the agent asks: {one_line(reason, _LONGEST_QUESTION)}\n{line}"
                )
            return is_url

        line = "handoff", "--json", "--", reason[:_LONGEST_QUESTION]
        output = self._browser.run(self._clock, *line, on_warning=show_url).require()
        reply = json.loads(output.out)
        return reply["answer"], untrusted(reply["result"]["text"])

    def ask(self, question: str) -> str:
        if not self._settings.ask:
            return self.hand_off(question)[0]
        try:
            answer = self._settings.ask(printable(question))
        except EOFError:
            raise Failure("NOBODY_CAME", "the person has left.", Exit.FAILED) from None
        self._clock.check()
        return str(answer)
