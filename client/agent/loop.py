"""The loop of one run: asks the model, performs its tool calls, and repeats until the run ends."""

import functools
import json
import queue
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NoReturn

from ..core import scripting
from ..transport.errors import Failure
from . import prompts, purchase_check
from .browser import Browser
from .buying_words import is_purchase
from .clock import Clock
from .conversation import Message, Reply, Tool, ToolCall
from .model_calls import ModelCaller, require_complete
from .progress import FailureTracker
from .purchases import PurchaseFlags
from .results import Ended, Turn, one_line
from .settings import Settings
from .toolbox import FinalAnswer, Outcome, Toolbox, as_text, final_answer
from .transcript import Transcript, size_of, untrusted

_WARN_AT_STEPS_LEFT = (5, 2)
_MAX_CHECKS = 3
_MAX_CALLS_PER_TURN = 50
# Matches a tool call that the model wrote into its text instead of making it.
_CALL_AS_TEXT = re.compile(
    r'<tool_call>|<function[=_]|\[TOOL_CALLS]|^\W*(json\W*)?"name":.*"(arguments|parameters)":',
    re.S,
)
_NO_CALL = "That was text, and no tool was called. Make a real tool call."
_EMPTY = "That reply was empty. Call a tool."


class Run:
    """One run of a task. `steering` has what the user types meanwhile.

    `save` writes the transcript to its file. The run ends by raising Ended.
    """

    def __init__(
        self,
        transcript: Transcript,
        browser: Browser,
        models: ModelCaller,
        tools: list[Tool],
        settings: Settings,
        clock: Clock,
        steering: "queue.SimpleQueue[str]",
        save: Callable[[], None],
    ) -> None:
        self._transcript = transcript
        self._browser = browser
        self._models = models
        self._tools = tools
        self._settings = settings
        self._clock = clock
        self._steering = steering
        self._save = save
        self.toolbox = Toolbox(tools, browser, settings, clock, transcript, save)
        self._progress = FailureTracker()
        # The size of the messages from earlier runs, which is subtracted from this run's total.
        self._earlier_size = size_of(transcript.messages)
        self._failed_checks = 0
        self.steps = self.tool_calls = 0
        # The best answer so far, which is reported if the run ends early.
        self.partial_answer = ""

    def run_until_ended(self) -> NoReturn:
        """Asks the model and performs its calls, turn by turn, until Ended is raised."""
        while True:
            self._prepare_turn()
            reply = self._next_reply()
            self.partial_answer = reply.text.strip() or self.partial_answer
            calls = tuple(reply.calls)
            if reply.text.strip() or calls:
                assistant_message = Message("assistant", reply.text, calls, reply.private)
                self._transcript.messages.append(assistant_message)
            first_result_index = len(self._transcript.messages)
            try:
                failure = (
                    self._perform_calls(calls)
                    if calls
                    else self._handle_text_reply(reply.text.strip())
                )
            finally:
                self._transcript.answer_open_calls()
                results = tuple(
                    self._transcript.messages[first_result_index : first_result_index + len(calls)]
                )
                if self._settings.on_step:
                    plan = self._transcript.plan
                    self._settings.on_step(Turn(self.steps, reply.text, calls, results, plan))
            # With --flash the model keeps no plan, so it must not be asked to revise one.
            planned = None if self._settings.flash else self._transcript.plan
            if note := self._progress.note(failure, planned):
                self._transcript.add_user_message(note)
            self._save()

    def _prepare_turn(self) -> None:
        """Adds the user's steering, enforces the step limit and compacts the transcript."""
        transcript, max_steps = self._transcript, self._settings.max_steps
        while not self._steering.empty():
            words = self._steering.get()
            transcript.task += f"\n{words}"
            transcript.purchase.suspected |= is_purchase(words)
            transcript.add_user_message(f"The user adds: {words}")
        if max_steps and self.steps >= max_steps:
            raise Ended("stopped", f"it had {max_steps} steps, which --max-steps can raise")
        if max_steps and (left := max_steps - self.steps) in _WARN_AT_STEPS_LEFT:
            transcript.add_user_message(f"You have {left} steps left. Use the last to call done.")
        if transcript.compact() and transcript.plan:
            transcript.add_user_message(f"Older results were removed. Your plan: {transcript.plan}")

    def _next_reply(self) -> Reply:
        """Returns the model's next reply, compacting and retrying if the prompt is too long."""
        transcript, limit = self._transcript, self._settings.max_transcript
        system = Message("system", prompts.system(self._settings))
        while True:
            prompt = transcript.prompt()
            if max(size_of(transcript.messages) - self._earlier_size, size_of(prompt)) > limit:
                detail = (
                    f"the transcript is over {limit} characters, which --max-transcript can raise"
                )
                raise Ended("context_limit", detail)
            reply = self._models.complete([system, *prompt], self._tools)
            if not (reply.stop == "context_limit" and transcript.compact(aggressively=True)):
                self.steps += 1
                if reply.stop != "end" and reply.text.strip():
                    transcript.messages.append(Message("assistant", reply.text))
                return require_complete(reply)

    def _handle_text_reply(self, prose: str) -> str:
        """Handles a reply with no tool calls. Returns why the turn failed, or "".

        The text counts as the final answer, unless it is empty, looks like a tool call, or the user
        has typed a further instruction meanwhile.
        """
        if not prose or _CALL_AS_TEXT.search(prose):
            self._transcript.add_user_message(problem := _NO_CALL if prose else _EMPTY)
            return problem
        if self._steering.empty():
            self._transcript.add_user_message(
                self._finish_or_object(FinalAnswer(prose), "answered")
            )
        return ""

    def _perform_calls(self, calls: tuple[ToolCall, ...]) -> str:
        """Performs a reply's tool calls in order. Returns why the turn failed, or "".

        The remaining calls are skipped after a failure, a final answer (`outcome.claim`) or a new
        instruction from the user. If the answer ends the run, Ended is raised once every call has a
        result in the transcript.
        """
        failure = skip_reason = ""
        ending = None
        for index, call in enumerate(calls):
            if not self._steering.empty():
                skip_reason = skip_reason or "the user has said something new"
            if index >= _MAX_CALLS_PER_TURN:
                skip_reason = skip_reason or f"a turn may have {_MAX_CALLS_PER_TURN} calls"
            if skip_reason:
                self._record(call, Outcome(f"Not run, since {skip_reason}.", failed=True))
                continue
            self.tool_calls += 1
            outcome = self.toolbox.perform(call)
            summary = (
                outcome.summary or outcome.text or (outcome.claim.answer if outcome.claim else "")
            )
            self._settings.report_progress(f"{self.steps} {call.name}: {one_line(summary)}")
            if outcome.claim:
                skip_reason = "an answer was given before it"
                try:
                    doubt = self._finish_or_object(outcome.claim, "done")
                    outcome = Outcome(f"{outcome.text}\n{doubt}".strip(), failed=True)
                except Ended as ended:
                    ending = ended
                    result_text = ended.detail or "The user has the answer."
                    outcome = Outcome(f"{outcome.text}\n{result_text}".strip())
            elif outcome.failed:
                failure, skip_reason = f"{call.name}: {summary}", "an earlier call failed"
            self._record(call, outcome)
        if ending:
            raise ending
        return failure

    def _record(self, call: ToolCall, outcome: Outcome) -> None:
        """Appends a call's result to the transcript."""
        result = Message(
            "tool",
            outcome.text,
            call_id=call.id,
            failed=outcome.failed,
            png=outcome.png,
            brief=outcome.brief,
        )
        self._transcript.messages.append(result)

    def _check_answer(self, answer: str) -> str:
        """Checks the answer if the task may be a purchase. Returns the objection, or ""."""
        transcript = self._transcript
        self.partial_answer = answer
        if not transcript.purchase.suspected:
            return ""
        doubt = purchase_check.check_answer(
            transcript.task, answer, self._browser, self._models, self._clock
        )
        transcript.purchase.doubted, transcript.purchase.verified = bool(doubt), not doubt
        self._settings.report_progress(
            f"check: {one_line(doubt) or 'the evidence bears the answer out'}"
        )
        return doubt

    def _finish_or_object(self, claim: FinalAnswer, reason: Literal["done", "answered"]) -> str:
        """Ends the run with this answer, or returns feedback for the model if its check fails."""
        if not claim.success:
            raise Ended("stopped", "the model gave up", claim.answer)
        if not (doubt := self._check_answer(claim.answer)):
            raise Ended(reason, answer=claim.answer)
        self._failed_checks += 1
        if self._failed_checks >= _MAX_CHECKS:
            detail = f"the answer failed {_MAX_CHECKS} checks: {one_line(doubt)}"
            raise Ended("no_progress", detail)
        return (
            f"A check of that answer against the page failed:\n{untrusted(one_line(doubt, 1000))}\n"
            "Do not submit an order again. Bring the proof onto the page, or correct the answer, "
            "or call done with success false."
        )

    def write_script(self, folder: Path) -> NoReturn:
        """Asks the model once for a Playwright script, runs it, and raises Ended."""
        transcript = self._transcript
        if size_of(transcript.messages[-1:]) > self._settings.max_transcript:
            raise Ended("context_limit", "the task and the page are over --max-transcript")
        reply = self._models.complete([Message("system", prompts.SCRIPT), transcript.messages[-1]])
        self.steps += 1
        transcript.messages.append(
            Message("assistant", require_complete(reply).text or "(nothing)")
        )
        blocks = re.findall(r"(?ms)^ *```[^\n]*\n(.*?)^ *```", reply.text)
        source = next((block for block in blocks if "def run" in block), reply.text)
        (folder / "script.py").write_text(source, "utf-8")
        self._settings.report_progress(f"1 script: {folder / 'script.py'}")
        self.tool_calls += 1
        try:
            self.toolbox.guard.script(source, PurchaseFlags())
            work = functools.partial(scripting.run_file, file="script.py", verify=True)
            value = self._browser.run(self._clock, work, folder, timeout_ms=120_000).require().out
        except Failure as failure:
            problem = f"{failure.reason}: {failure.message}"
            raise Ended("stopped", problem, problem) from None
        claim = final_answer(value) or FinalAnswer(as_text(json.loads(value)))
        if not claim.success:
            raise Ended("stopped", "the script says that it failed", claim.answer)
        if doubt := self._check_answer(claim.answer):
            raise Ended("no_progress", f"the answer failed its check: {one_line(doubt)}")
        raise Ended("done", answer=claim.answer)
