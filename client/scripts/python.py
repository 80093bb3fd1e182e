"""Runs a Playwright script on a session, and takes the session back afterwards."""

import ast
import contextlib
import dataclasses
import subprocess
import tempfile
import time

from browserd.v1.control_pb2 import EmulateRequest
from browserd.v1.event_pb2 import EVENT_KIND_HINT, Event
from browserd.v1.run_pb2 import FinishScriptRequest, RunRequest, RunResponse
from browserd.v1.session_pb2 import GetCdpUrlRequest

from ..transport.connection import Broker, connect
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from .check import Refusal, check
from .explaining import explain
from .inputs import Script
from .javascript import run_javascript
from .link import Job, Link, Message
from .masked_output import masked, masked_stderr
from .process import script_process

_LEAST_MS, _USUAL_MS, _MOST_MS = 1_000, 60_000, 120_000
_SETUP_SECONDS = 40
_EXIT_SECONDS = 2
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
    """The session, timeout, folder and environment are the invocation's. Prints go to stderr."""
    tree = _parse(script, verify)
    downloads = _uses_downloads(tree)
    is_async = any(isinstance(one, ast.AsyncFunctionDef) and one.name == "run" for one in tree.body)
    report = FinishScriptRequest(
        file_name=script.name, params_json=params_json, is_async=is_async, failed=True
    )
    request = GetCdpUrlRequest(session=invocation.session, ready=True)
    address = broker.call(broker.browser.GetCdpUrl, request)
    run = _Run(invocation, broker)
    try:
        with contextlib.ExitStack() as stack:
            # It outlasts `finish`, so that the broker can copy what was downloaded to it.
            folder = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="browserd-script-", ignore_cleanup_errors=True)
            )
            stack.callback(run.finish, report)
            job = Job(
                name=script.name,
                source=script.source.decode("latin-1"),
                params_json=params_json,
                verify=verify,
                cdp_url=address.url,
                target_id=address.target_id,
                artifacts_folder=folder,
                uses_downloads=downloads,
                color_scheme=run.color_scheme() if downloads else "",
            )
            value = run.execute(job)
            report.failed = False
    except ScriptFailure as failure:
        failure.events = run.events
        raise
    return RunResponse(json=value, events=run.events)


def _parse(script: Script, verify: bool) -> ast.Module:
    try:
        tree = ast.parse(script.source, script.name)
        if verify:
            check(tree)
    except Refusal as refusal:
        where = f"{script.name}, line {refusal.line}"
        raise ScriptFailure("SCRIPT_REFUSED", f"{where}: {refusal}. Nothing was run.") from None
    except (SyntaxError, ValueError) as error:
        # Python's words for a file in UTF-16, or with bytes that are not UTF-8.
        undecoded = any(words in str(error) for words in ("null bytes", "can't decode"))
        advice = " Save it as UTF-8." if undecoded else ""
        message = f"{explain(error, script.name)}. Nothing was run.{advice}"
        raise ScriptFailure("SCRIPT_FAILED", message) from None
    except (RecursionError, MemoryError):
        message = f"Script execution failed: {script.name} is nested too deeply. Nothing was run."
        raise ScriptFailure("SCRIPT_FAILED", message) from None
    return tree


def _uses_downloads(tree: ast.Module) -> bool:
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr="expect_download"):
                return True
            case ast.Call(
                func=ast.Attribute(attr="on" | "once" | "expect_event" | "wait_for_event")
            ):
                given = [*node.args, *(keyword.value for keyword in node.keywords)]
                if any(isinstance(one, ast.Constant) and one.value == "download" for one in given):
                    return True
    return False


class _Run:
    def __init__(self, invocation: Invocation, broker: Broker) -> None:
        self._invocation = invocation
        self._broker = broker
        self._session = invocation.session
        self._allowed_ms = max(_LEAST_MS, min(invocation.timeout_ms or _USUAL_MS, _MOST_MS))
        self.events: list[Event] = []
        # Its calls go on when the caller has gone.
        self._patient = Invocation(
            [],
            invocation.folder,
            invocation.environment,
            invocation.umask,
            stderr=invocation.stderr,
        )
        self._patient.chosen_session = invocation.session

    def color_scheme(self) -> str:
        request = EmulateRequest(session=self._session)
        reply = self._broker.call(self._broker.browser.Emulate, request)
        self.events += reply.events
        return reply.emulation.color_scheme

    def execute(self, job: Job) -> str:
        # A broker that cannot mask must fail before the script has done anything.
        masked(self._patient, "")
        with (
            masked_stderr(self._patient) as output,
            script_process(self._invocation, job.artifacts_folder, output) as (child, link),
        ):
            try:
                link.send(**dataclasses.asdict(job))
                outcome = self._serve(link)
            except (EOFError, ConnectionError):
                outcome = None
            # Its files are flushed, and Playwright detaches, as it exits.
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_EXIT_SECONDS)
        if outcome is None:
            # Raises Abandoned if it was killed for that reason.
            with self._invocation.cancelling(lambda: None):
                code = child.returncode
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            message = f"Script execution failed: its process {how}. {_SEE_PAGE}"
            raise ScriptFailure("SCRIPT_FAILED", message)
        if outcome["kind"] == "failure":
            raise ScriptFailure(outcome["reason"], masked(self._patient, outcome["message"]))
        return masked(self._patient, outcome["json"], is_json=True)

    def _serve(self, link: Link) -> Message:
        """Until the child's last message. Starting and attaching are not the script's time."""
        script_seconds, running = self._allowed_ms / 1000, False
        deadline = time.monotonic() + _SETUP_SECONDS
        while True:
            try:
                message = link.receive(deadline - time.monotonic())
            except TimeoutError:
                raise self._timeout(running) from None
            if running:
                script_seconds = deadline - time.monotonic()
            if message["kind"] == "clock":
                running = message["running"]
                deadline = time.monotonic() + (script_seconds if running else _SETUP_SECONDS)
            elif message["kind"] == "evaluate":
                link.send(**self._evaluate(message, script_seconds))
            else:
                return message

    def _timeout(self, running: bool) -> ScriptFailure:
        if not running:
            message = (
                f"Playwright did not attach in {_SETUP_SECONDS} s, so run() was not called. "
                "A tab may be stuck; see `session act tab list`."
            )
            return ScriptFailure("ATTACH_FAILED", message)
        message = (
            f"the script did not finish in {self._allowed_ms} ms, and was stopped. {_SEE_PAGE} "
            f"--timeout MS allows up to {_MOST_MS}."
        )
        return ScriptFailure("TIMEOUT", message)

    def _evaluate(self, message: Message, seconds: float) -> Message:
        request = RunRequest(
            session=self._session,
            source=message["source"],
            params_json=message["params_json"],
            target_id=message["target_id"],
            read_only=True,
            timeout_ms=max(_LEAST_MS, int(seconds * 1000) + 1),
        )
        try:
            reply = run_javascript(self._broker, request)
        except Failure as failure:
            said = failure.message.removeprefix("Script execution failed: ")
            return {"error": said.replace("--read-only", "--verify")}
        self.events += reply.events
        return {"json": reply.json}

    def finish(self, request: FinishScriptRequest) -> None:
        """Also when the caller has gone, or the broker was replaced while the script ran."""
        try:
            broker = connect(self._patient)
            request.session = self._session
            self.events += broker.call(broker.browser.FinishScript, request).events
        except Failure as failure:
            text = f"the session could not be checked after the script: {failure.message}"
            self.events.append(Event(kind=EVENT_KIND_HINT, text=text))
