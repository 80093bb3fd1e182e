"""One run: the model is asked, its calls are performed, and so on until something ends it."""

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
from .model_calls import Consulting, require_whole
from .progress import Progress
from .purchases import Marks
from .results import Ended, Turn, one_line
from .settings import Settings
from .toolbox import Claim, Outcome, Toolbox, as_text, final_answer
from .transcript import Transcript, size_of, untrusted

_NOTED_STEPS = (5, 2)
_MOST_CHECKS = 3
_MOST_CALLS_A_TURN = 50
_CALL_AS_TEXT = re.compile(
    r'<tool_call>|<function[=_]|\[TOOL_CALLS]|^\W*(json\W*)?"name":.*"(arguments|parameters)":',
    re.S,
)
_NO_CALL = "That was text, and no tool was called. Make a real tool call."
_EMPTY = "That reply was empty. Call a tool."


class Run:
    def __init__(
        self,
        transcript: Transcript,
        browser: Browser,
        models: Consulting,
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
        self._progress = Progress()
        self._earlier_size = size_of(transcript.messages)
        self._failed_checks = 0
        self.steps = self.tool_calls = 0
        # The nearest thing to an answer so far.
        self.said = ""

    def drive(self) -> NoReturn:
        """Ends by raising Ended."""
        while True:
            self._prepare()
            reply = self._consult()
            self.said = reply.text.strip() or self.said
            calls = tuple(reply.calls)
            if reply.text.strip() or calls:
                spoken = Message("assistant", reply.text, calls, reply.private)
                self._transcript.messages.append(spoken)
            begins = len(self._transcript.messages)
            try:
                failure = self._perform(calls) if calls else self._hear(reply.text.strip())
            finally:
                self._transcript.answer_open_calls()
                results = tuple(self._transcript.messages[begins : begins + len(calls)])
                if self._settings.on_step:
                    plan = self._transcript.plan
                    self._settings.on_step(Turn(self.steps, reply.text, calls, results, plan))
            planned = None if self._settings.flash else self._transcript.plan
            if note := self._progress.note(failure, planned):
                self._transcript.say(note)
            self._save()

    def _prepare(self) -> None:
        transcript, most = self._transcript, self._settings.max_steps
        while not self._steering.empty():
            words = self._steering.get()
            transcript.task += f"\n{words}"
            transcript.purchase.suspected |= is_purchase(words)
            transcript.say(f"The user adds: {words}")
        if most and self.steps >= most:
            raise Ended("stopped", f"it had {most} steps, which --max-steps can raise")
        if most and (left := most - self.steps) in _NOTED_STEPS:
            transcript.say(f"You have {left} steps left. Use the last to call done.")
        if transcript.compact() and transcript.plan:
            transcript.say(f"Older results were removed. Your plan: {transcript.plan}")

    def _consult(self) -> Reply:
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
            if not (reply.stop == "context_limit" and transcript.compact(urgently=True)):
                self.steps += 1
                if reply.stop != "end" and reply.text.strip():
                    transcript.messages.append(Message("assistant", reply.text))
                return require_whole(reply)

    def _hear(self, prose: str) -> str:
        """A reply with no calls. Gives how the turn failed, if it did."""
        if not prose or _CALL_AS_TEXT.search(prose):
            self._transcript.say(problem := _NO_CALL if prose else _EMPTY)
            return problem
        if self._steering.empty():
            self._transcript.say(self._judge(Claim(prose), "answered"))
        return ""

    def _perform(self, calls: tuple[ToolCall, ...]) -> str:
        """Gives how the turn failed, if it did."""
        failure = skipping = ""
        ending = None
        for index, call in enumerate(calls):
            if not self._steering.empty():
                skipping = skipping or "the user has said something new"
            if index >= _MOST_CALLS_A_TURN:
                skipping = skipping or f"a turn may have {_MOST_CALLS_A_TURN} calls"
            if skipping:
                self._record(call, Outcome(f"Not run, since {skipping}.", failed=True))
                continue
            self.tool_calls += 1
            outcome = self.toolbox.perform(call)
            gist = outcome.gist or outcome.text or (outcome.claim.answer if outcome.claim else "")
            self._settings.tell(f"{self.steps} {call.name}: {one_line(gist)}")
            if outcome.claim:
                skipping = "an answer was given before it"
                try:
                    doubt = self._judge(outcome.claim, "done")
                    outcome = Outcome(f"{outcome.text}\n{doubt}".strip(), failed=True)
                except Ended as ended:
                    ending, given = ended, ended.detail or "The user has the answer."
                    outcome = Outcome(f"{outcome.text}\n{given}".strip())
            elif outcome.failed:
                failure, skipping = f"{call.name}: {gist}", "an earlier call failed"
            self._record(call, outcome)
        if ending:
            raise ending
        return failure

    def _record(self, call: ToolCall, outcome: Outcome) -> None:
        result = Message(
            "tool",
            outcome.text,
            call_id=call.id,
            failed=outcome.failed,
            png=outcome.png,
            brief=outcome.brief,
        )
        self._transcript.messages.append(result)

    def _doubt_of(self, answer: str) -> str:
        transcript, self.said = self._transcript, answer
        if not transcript.purchase.suspected:
            return ""
        doubt = purchase_check.doubt_of(
            transcript.task, answer, self._browser, self._models, self._clock
        )
        transcript.purchase.doubted, transcript.purchase.verified = bool(doubt), not doubt
        self._settings.tell(f"check: {one_line(doubt) or 'the evidence bears the answer out'}")
        return doubt

    def _judge(self, claim: Claim, reason: Literal["done", "answered"]) -> str:
        """Ends the run, or gives what the model must be told."""
        if not claim.success:
            raise Ended("stopped", "the model gave up", claim.answer)
        if not (doubt := self._doubt_of(claim.answer)):
            raise Ended(reason, answer=claim.answer)
        self._failed_checks += 1
        if self._failed_checks >= _MOST_CHECKS:
            detail = f"the answer failed {_MOST_CHECKS} checks: {one_line(doubt)}"
            raise Ended("no_progress", detail)
        return (
            f"A check of that answer against the page failed:\n{untrusted(one_line(doubt, 1000))}\n"
            "Do not submit an order again. Bring the proof onto the page, or correct the answer, "
            "or call done with success false."
        )

    def write_script(self, folder: Path) -> NoReturn:
        """In place of `drive`: asks once for a script, and runs it."""
        transcript = self._transcript
        if size_of(transcript.messages[-1:]) > self._settings.max_transcript:
            raise Ended("context_limit", "the task and the page are over --max-transcript")
        reply = self._models.complete([Message("system", prompts.SCRIPT), transcript.messages[-1]])
        self.steps += 1
        transcript.messages.append(Message("assistant", require_whole(reply).text or "(nothing)"))
        blocks = re.findall(r"(?ms)^ *```[^\n]*\n(.*?)^ *```", reply.text)
        source = next((block for block in blocks if "def run" in block), reply.text)
        (folder / "script.py").write_text(source, "utf-8")
        self._settings.tell(f"1 script: {folder / 'script.py'}")
        self.tool_calls += 1
        try:
            self.toolbox.guard.script(source, Marks())
            work = functools.partial(scripting.run_file, file="script.py", verify=True)
            value = self._browser.run(self._clock, work, folder, timeout_ms=120_000).require().out
        except Failure as failure:
            problem = f"{failure.reason}: {failure.message}"
            raise Ended("stopped", problem, problem) from None
        claim = final_answer(value) or Claim(as_text(json.loads(value)))
        if not claim.success:
            raise Ended("stopped", "the script says that it failed", claim.answer)
        if doubt := self._doubt_of(claim.answer):
            raise Ended("no_progress", f"the answer failed its check: {one_line(doubt)}")
        raise Ended("done", answer=claim.answer)
