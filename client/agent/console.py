"""The agent at a terminal, for one task after another."""

import queue
import threading
from collections.abc import Callable
from dataclasses import replace

from prompt_toolkit import PromptSession
from prompt_toolkit.patch_stdout import patch_stdout

from ..transport.errors import Failure
from .results import printable
from .runner import Runner
from .settings import Settings

_HELP = (
    "Type a task. What you type during a run steers it, and Ctrl-C stops it. "
    "/new starts afresh, and /exit or Ctrl-D leaves."
)


class Console:
    def __init__(
        self, make: Callable[[Settings], Runner], settings: Settings, prices: tuple[float, ...]
    ) -> None:
        self._runner = make(replace(settings, ask=self._ask, tell=print))
        self._prices = prices
        self._worker: threading.Thread | None = None
        self._interrupt = threading.Event()
        # Held while it is decided whether a line steers this run, or begins the next.
        self._turning = threading.Lock()
        self._running = False
        self._answers: queue.SimpleQueue[str] | None = None

    def _ask(self, question: str) -> str:
        answers = self._answers = queue.SimpleQueue()
        print(f"The agent asks: {question}")
        try:
            return self._runner.clock.wait(answers.get, lambda: answers.put(""))
        finally:
            self._answers = None

    def _work(self, task: str) -> None:
        while True:
            try:
                result = self._runner.run(task, self._interrupt)
                lines = [result.answer, result.detail, result.cost_line(self._prices)]
            except Failure as failure:
                lines = [f"error {failure.reason}: {failure.message}"]
            except BaseException:
                self._running = False
                raise
            with self._turning:
                steering = self._runner.steering
                # What came too late to steer is a follow-up.
                task = "\n".join(steering.get() for _ in range(steering.qsize()))
                self._running = bool(task) and not self._interrupt.is_set()
                print(printable("\n".join(filter(None, lines))))
                if not self._running:
                    return

    def _take(self, line: str) -> None:
        with self._turning:
            if answers := self._answers:
                self._answers = None
                answers.put(line)
            elif self._running:
                self._runner.steering.put(line)
                print("The agent gets that before its next step.")
            else:
                self._running = True
                self._interrupt.clear()
                self._worker = threading.Thread(target=self._work, args=[line], daemon=True)
                self._worker.start()

    def _stop(self) -> None:
        self._interrupt.set()
        if self._worker:
            self._worker.join()

    def serve(self) -> None:
        prompt: PromptSession[str] = PromptSession("> ")
        try:
            with patch_stdout():
                print(_HELP)
                while (line := self._read(prompt)) != "/exit":
                    if line == "/new":
                        self._stop()
                        self._runner.start_afresh()
                        print("Started afresh.")
                    elif line[:1] == "/" and line[1:].isalpha():
                        print(_HELP)
                    elif line:
                        self._take(line)
        finally:
            self._stop()
            self._runner.close()

    def _read(self, prompt: PromptSession[str]) -> str:
        try:
            return prompt.prompt().strip()
        except KeyboardInterrupt:
            self._interrupt.set()
            return ""
        except EOFError:
            return "/exit"
