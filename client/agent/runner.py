"""Runs tasks, keeping one browser session and one conversation from each run to the next."""

import queue
import secrets
import shutil
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from browserd.v1.session_pb2 import StartSessionRequest

from ..core.tools.output import Output
from ..core.values import require_secrets
from ..transport.errors import Failure, FileFailed, Usage
from ..transport.home import Home
from ..transport.invocation import Invocation
from . import transcript as transcripts
from .browser import Browser
from .buying_words import is_purchase
from .clock import Clock
from .conversation import Model
from .loop import Run
from .model_calls import ModelCaller
from .results import Ended, Result
from .settings import Settings
from .toolbox import tools_of
from .transcript import Purchase, Transcript, untrusted

_MAX_KEPT_RUNS = 200
_NEW_BROWSER = (
    "This is another browser: earlier element numbers mean nothing, and logins may be gone."
)


def _check_settings(invocation: Invocation, settings: Settings) -> None:
    """Raises Usage if the settings conflict, or name a path or a secret that cannot be used."""
    problem = ""
    if settings.workspace and not settings.workspace.is_dir():
        problem = f"the workspace {settings.workspace} is not a folder"
    elif settings.save and (settings.save.is_dir() or not settings.save.parent.is_dir()):
        problem = f"--save must name a file in a folder that exists, and not {settings.save}"
    elif settings.confirm_purchases and not (settings.human or settings.ask):
        problem = "--confirm-purchases needs a person, so leave out --no-human"
    elif settings.save and transcripts.is_other_file(settings.save):
        problem = f"--save would replace {settings.save}, which is no saved run"
    elif settings.script and (settings.resume or settings.secrets):
        problem = "--script works from the task and the page alone, with no --resume or --secret"
    if problem:
        raise Usage(f"{problem}. Nothing was started.")
    require_secrets(invocation, settings.secrets)


def _new_folder(invocation: Invocation) -> Path:
    """Creates a folder in the home for a run's files, and deletes the oldest such folders."""
    home = Home.of(invocation)
    home.make()
    began = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    folder = home.path / "runs" / f"{began}-{secrets.token_hex(3)}"
    try:
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(mode=0o700)
    except OSError as error:
        raise FileFailed("make", folder, error, "Nothing was started.") from error
    for old in sorted(folder.parent.iterdir())[:-_MAX_KEPT_RUNS]:
        shutil.rmtree(old, ignore_errors=True)
    return folder


class Runner:
    def __init__(
        self,
        invocation: Invocation,
        request: StartSessionRequest,
        models: Sequence[Model],
        settings: Settings,
    ) -> None:
        """Raises a Failure, with nothing started, if the settings cannot work."""
        _check_settings(invocation, settings)
        self._invocation = invocation
        self._models = models
        self._settings = settings
        self._tools = tools_of(invocation, settings)
        if len({tool.name for tool in self._tools}) < len(self._tools):
            raise Usage("two tools have one name. Nothing was started.")
        self._browser = Browser(invocation, request)
        self._transcript = Transcript(messages=[])
        if settings.resume:
            self._transcript = transcripts.load(invocation, settings.resume)
        # The clock of the latest run.
        self.clock = Clock()
        # What the user types during a run.
        self.steering: queue.SimpleQueue[str] = queue.SimpleQueue()

    def _begin(self, task: str, clock: Clock) -> Output:
        """Adds the task to the transcript, opens the browser, and returns the page's snapshot."""
        transcript, browser = self._transcript, self._browser
        is_new_browser = bool(transcript.messages) and transcript.session != browser.name
        if task and transcript.purchase.is_open:
            # An earlier order is still unverified, so the old task and its purchase state are kept.
            # `doubted`, which blocks any repeat, is cleared since the user may have asked for one.
            transcript.task += f"\nThe user then said: {task}"
            transcript.purchase.doubted = False
        elif task:
            transcript.task, transcript.plan = task, ""
            transcript.purchase.copy_from(Purchase(suspected=is_purchase(task)))
        transcript.add_user_message(f"The task: {task}" if task else "Go on with the task.")
        page = browser.open(clock, transcript.url)
        transcript.session = browser.name
        notice = _NEW_BROWSER if is_new_browser else ""
        transcript.add_user_message(f"{notice} The page now:\n{untrusted(page.text)}".strip())
        return page

    def run(self, task: str, interrupt: threading.Event | None = None) -> Result:
        """Runs the task to its end, or goes on with a resumed one if `task` is empty.

        It raises a Failure if there is no browser to use.
        """
        settings, browser, transcript = self._settings, self._browser, self._transcript
        clock, folder = Clock(settings.timeout_ms, interrupt), _new_folder(self._invocation)
        self.clock = clock
        file = settings.save or folder / "transcript.json"
        problems: list[str] = []

        def save() -> None:
            """Saves the transcript, and only warns if it cannot, as the run is worth finishing."""
            try:
                transcript.save(self._invocation, file)
                problems.clear()
            except Failure as failure:
                if not problems:
                    settings.report_progress(f"the run is not being saved: {failure.message}")
                problems.append(failure.message)

        models = ModelCaller(self._models, settings, clock)
        run = Run(transcript, browser, models, self._tools, settings, clock, self.steering, save)
        try:
            run.toolbox.guard.read(self._begin(task, clock))
            if settings.script:
                run.write_script(folder)
            run.run_until_ended()
        except Ended as ended:
            ending = ended
        except KeyboardInterrupt:
            ending = Ended("interrupted", "it was interrupted")
        except Failure:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        proof = trace = None
        if browser.is_open:
            proof = browser.save_proof(folder / "proof.png")
            trace = browser.save_trace(folder / "trace.jsonl")
            transcript.url = browser.url() or transcript.url
        save()
        is_final = ending.reason in ("done", "answered")
        return Result(
            reason=ending.reason,
            answer=ending.answer
            if is_final
            else ending.answer or run.partial_answer or transcript.plan,
            detail=ending.detail,
            steps=run.steps,
            tool_calls=run.tool_calls,
            usage=models.usage,
            context=models.context,
            duration_ms=clock.elapsed_ms,
            proof=proof,
            trace=trace,
            transcript=None if problems else file,
        )

    def reset_conversation(self) -> None:
        """Forgets the conversation, and ends the session unless the user named it."""
        self._transcript = Transcript(messages=[])
        if self._browser.is_own:
            self._browser.close()

    def close(self) -> None:
        self._browser.close()
