"""Runs a Playwright script on a session, and tells the broker when the script has ended."""

import ast
import contextlib
import dataclasses
import importlib.util
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from browserd.v1.control_pb2 import EmulateRequest
from browserd.v1.event_pb2 import EVENT_KIND_HINT, Event
from browserd.v1.run_pb2 import FinishScriptRequest, RunRequest, RunResponse
from browserd.v1.session_pb2 import GetCdpUrlRequest

from ..transport.connection import Broker, connect
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from ..transport.remote import Remote
from .check import Refusal, check
from .explaining import explain
from .inputs import Script
from .javascript import run_javascript
from .link import Job, Link, Message
from .masked_output import masked, masked_stderr
from .process import script_process

_MIN_TIMEOUT_MS, _DEFAULT_TIMEOUT_MS, _MAX_TIMEOUT_MS = 1_000, 60_000, 120_000
_SETUP_SECONDS = 40
_EXIT_SECONDS = 2
_POLL_SECONDS = 0.05
_SEE_PAGE = "What it did until then stays; see `session snapshot`."


class ScriptFailure(Failure):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message, Exit.FAILED)


def run_python(
    invocation: Invocation,
    broker: Broker,
    script: Script,
    params_json: str = "{}",
    verify: bool = False,
) -> RunResponse:
    """Runs a Playwright script in a child process, and returns its value and events.

    The session, timeout, folder and environment are the invocation's. Prints go to stderr.
    """
    tree = _parse(script, verify)
    is_async = any(
        isinstance(node, ast.AsyncFunctionDef) and node.name == "run" for node in tree.body
    )
    report = FinishScriptRequest(
        file_name=script.name, params_json=params_json, is_async=is_async, failed=True
    )
    # With `ready`, the broker waits for the session's earlier calls, and fails if a dialog is open,
    # since Playwright could not attach then.
    request = GetCdpUrlRequest(session=invocation.session, ready=True)
    address = broker.call(broker.browser.GetCdpUrl, request)
    run = _Run(invocation, broker)
    try:
        with contextlib.ExitStack() as stack:
            # The folder outlasts `finish`, so that the broker can copy what was downloaded to it.
            folder = tempfile.mkdtemp(prefix="browserd-script-")
            stack.callback(_remove_unless_downloading, Path(folder))
            stack.callback(run.finish, report)
            job = Job(
                name=script.name,
                source=script.source.decode("latin-1"),
                params_json=params_json,
                verify=verify,
                cdp_url=address.url,
                target_id=address.target_id,
                artifacts_folder=folder,
                color_scheme=run.color_scheme(),
                is_remote=bool(Remote.of(invocation)),
            )
            value = run.execute(job)
            run.wait_for_downloads(Path(folder))
            report.failed = False
    except ScriptFailure as failure:
        failure.events = run.events
        raise
    return RunResponse(json=value, events=run.events)


def _is_downloading(folder: Path) -> bool:
    return any(folder.glob("*.crdownload"))


def _remove_unless_downloading(folder: Path) -> None:
    """Deletes the folder, unless it has an unfinished download that the broker will copy later."""
    if not _is_downloading(folder):
        shutil.rmtree(folder, ignore_errors=True)


def _parse(script: Script, verify: bool) -> ast.Module:
    """Returns the script's syntax tree, checked against the allow-list if `verify` is set."""
    try:
        tree = ast.parse(script.source, script.name)
        if verify:
            check(tree)
    except Refusal as refusal:
        where = f"{script.name}, line {refusal.line}"
        raise ScriptFailure("SCRIPT_REFUSED", f"{where}: {refusal}. Nothing was run.") from None
    except (SyntaxError, ValueError) as error:
        advice = "" if _is_text(script.source) else " Save it as UTF-8."
        message = f"{explain(error, script.name)}. Nothing was run.{advice}"
        raise ScriptFailure("SCRIPT_FAILED", message) from None
    except (RecursionError, MemoryError):
        message = f"Script execution failed: {script.name} is nested too deeply. Nothing was run."
        raise ScriptFailure("SCRIPT_FAILED", message) from None
    return tree


def _is_text(source: bytes) -> bool:
    """Returns whether Python can decode the file, and finds no null bytes, as UTF-16 has."""
    try:
        return "\0" not in importlib.util.decode_source(source)
    except (SyntaxError, UnicodeDecodeError):
        return False


class _Run:
    def __init__(self, invocation: Invocation, broker: Broker) -> None:
        self._invocation = invocation
        self._broker = broker
        self._session = invocation.session
        self._allowed_ms = max(
            _MIN_TIMEOUT_MS, min(invocation.timeout_ms or _DEFAULT_TIMEOUT_MS, _MAX_TIMEOUT_MS)
        )
        self.events: list[Event] = []
        # This invocation is never cancelled, so its calls go on when the caller has gone.
        self._uncancellable = Invocation(
            [],
            invocation.folder,
            invocation.environment,
            invocation.umask,
            stderr=invocation.stderr,
        )
        self._uncancellable.chosen_session = invocation.session

    def color_scheme(self) -> str:
        """Returns the colour scheme that the session emulates, if any."""
        # A request with no changes only reads the settings.
        request = EmulateRequest(session=self._session)
        reply = self._broker.call(self._broker.browser.Emulate, request)
        self.events += reply.events
        return reply.emulation.color_scheme

    def execute(self, job: Job) -> str:
        """Runs the job in a child process, and returns its value as masked JSON."""
        # A broker that cannot mask must fail before the script has done anything.
        masked(self._uncancellable, "")
        with (
            masked_stderr(self._uncancellable) as output,
            script_process(self._invocation, job.artifacts_folder, output) as (child, link),
        ):
            try:
                link.send(**dataclasses.asdict(job))
                outcome = self._serve(link)
            except (EOFError, ConnectionError):
                outcome = None
            # The child flushes its files, and Playwright detaches, as it exits.
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_EXIT_SECONDS)
        if outcome is None:
            # The child is killed if the caller has gone, and that is no failure of the script.
            self._invocation.raise_if_cancelled()
            code = child.returncode
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            message = f"Script execution failed: its process {how}. {_SEE_PAGE}"
            raise ScriptFailure("SCRIPT_FAILED", message)
        if outcome["kind"] == "failure":
            raise ScriptFailure(outcome["reason"], masked(self._uncancellable, outcome["message"]))
        return masked(self._uncancellable, outcome["json"], is_json=True)

    def wait_for_downloads(self, folder: Path) -> None:
        """Waits for the script's unfinished downloads, so that its reply can name their files."""
        deadline = time.monotonic() + self._allowed_ms / 1000
        cancelled = threading.Event()
        with self._invocation.stop_on_cancel(cancelled.set):
            while _is_downloading(folder) and time.monotonic() < deadline:
                if cancelled.wait(_POLL_SECONDS):
                    return

    def _serve(self, link: Link) -> Message:
        """Answers the child's messages, and returns its last one.

        Starting and attaching do not count towards the script's time.
        """
        script_seconds, running = self._allowed_ms / 1000, False
        deadline = time.monotonic() + _SETUP_SECONDS
        while True:
            try:
                message = link.receive(deadline - time.monotonic())
            except TimeoutError:
                raise self._timeout_failure(running) from None
            if running:
                script_seconds = deadline - time.monotonic()
            if message["kind"] == "clock":
                running = message["running"]
                deadline = time.monotonic() + (script_seconds if running else _SETUP_SECONDS)
            elif message["kind"] == "evaluate":
                link.send(**self._evaluate(message, script_seconds))
            else:
                return message

    def _timeout_failure(self, running: bool) -> ScriptFailure:
        """Returns the failure for a timeout, in the script if `running` and else in attaching."""
        if not running:
            message = (
                f"Playwright did not attach in {_SETUP_SECONDS} s, so run() was not called. "
                "A tab may be stuck; see `session act tab list`."
            )
            return ScriptFailure("ATTACH_FAILED", message)
        message = (
            f"the script did not finish in {self._allowed_ms} ms, and was stopped. {_SEE_PAGE} "
            f"--timeout MS allows up to {_MAX_TIMEOUT_MS}."
        )
        return ScriptFailure("TIMEOUT", message)

    def _evaluate(self, message: Message, seconds: float) -> Message:
        """Has the broker run a checked script's `evaluate` read-only, and returns the answer."""
        request = RunRequest(
            session=self._session,
            source=message["source"],
            params_json=message["params_json"],
            target_id=message["target_id"],
            read_only=True,
            timeout_ms=max(_MIN_TIMEOUT_MS, int(seconds * 1000) + 1),
        )
        try:
            reply = run_javascript(self._broker, request)
        except Failure as failure:
            is_thrown = failure.reason == "SCRIPT_FAILED"
            problem = failure.facts["message"] if is_thrown else failure.message
            return {"error": problem.replace("--read-only", "--verify")}
        self.events += reply.events
        return {"json": reply.json}

    def finish(self, request: FinishScriptRequest) -> None:
        """Tells the broker that the script has ended, and collects the events.

        It does so even if the caller has gone, or the broker was replaced while the script ran.
        """
        try:
            broker = connect(self._uncancellable)
            request.session = self._session
            self.events += broker.call(broker.browser.FinishScript, request).events
        except Failure as failure:
            text = f"the session could not be checked after the script: {failure.message}"
            self.events.append(Event(kind=EVENT_KIND_HINT, text=text))
