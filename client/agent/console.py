"""The interactive console of `session exec`, which runs the tasks that the user types."""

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
        self,
        make_runner: Callable[[Settings], Runner],
        settings: Settings,
        prices: tuple[float, ...],
    ) -> None:
        self._runner = make_runner(replace(settings, ask=self._ask, report_progress=print))
        self._prices = prices
        self._worker: threading.Thread | None = None
        self._interrupt = threading.Event()
        # Held while deciding whether a typed line is steering (a further instruction for the
        # current run) or a new task.
        self._dispatch_lock = threading.Lock()
        self._is_running = False
        # Where the next typed line goes while the agent awaits an answer. None at other times.
        self._answers: queue.SimpleQueue[str] | None = None

    def _ask(self, question: str) -> str:
        """Prints the agent's question, and returns the next line that the user types."""
        answers = self._answers = queue.SimpleQueue()
        print(f"The agent asks: {question}")
        try:
            return self._runner.clock.wait(answers.get, lambda: answers.put(""))
        finally:
            self._answers = None

    def _run_tasks(self, task: str) -> None:
        """Runs the task and any follow-ups in the worker thread, and prints each result."""
        while True:
            try:
                result = self._runner.run(task, self._interrupt)
                lines = [result.answer, result.detail, result.cost_line(self._prices)]
            except Failure as failure:
                lines = [f"error {failure.reason}: {failure.message}"]
            except BaseException:
                self._is_running = False
                raise
            with self._dispatch_lock:
                steering = self._runner.steering
                # Lines that came too late to steer the run become the next task.
                task = "\n".join(steering.get() for _ in range(steering.qsize()))
                self._is_running = bool(task) and not self._interrupt.is_set()
                print(printable("\n".join(filter(None, lines))))
                if not self._is_running:
                    return

    def _dispatch_line(self, line: str) -> None:
        """Treats a typed line as an answer, as steering for the current run, or as a new task."""
        with self._dispatch_lock:
            if answers := self._answers:
                self._answers = None
                answers.put(line)
            elif self._is_running:
                self._runner.steering.put(line)
                print("The agent gets that before its next step.")
            else:
                self._is_running = True
                self._interrupt.clear()
                self._worker = threading.Thread(target=self._run_tasks, args=[line], daemon=True)
                self._worker.start()

    def _stop(self) -> None:
        """Interrupts the current run, and waits for it to end."""
        self._interrupt.set()
        if self._worker:
            self._worker.join()

    def serve(self) -> None:
        """Reads and handles lines until the user leaves."""
        prompt: PromptSession[str] = PromptSession("> ")
        try:
            with patch_stdout():
                print(_HELP)
                while (line := self._read(prompt)) != "/exit":
                    if line == "/new":
                        self._stop()
                        self._runner.reset_conversation()
                        print("Started afresh.")
                    elif line[:1] == "/" and line[1:].isalpha():
                        print(_HELP)
                    elif line:
                        self._dispatch_line(line)
        finally:
            self._stop()
            self._runner.close()

    def _read(self, prompt: PromptSession[str]) -> str:
        """Returns the next typed line. Ctrl-C interrupts the run, and Ctrl-D reads as /exit."""
        try:
            return prompt.prompt().strip()
        except KeyboardInterrupt:
            self._interrupt.set()
            return ""
        except EOFError:
            return "/exit"
