"""The session that the agent works in, and the commands that it runs there."""

import contextlib
import secrets
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
from google.protobuf.message import Message

from browserd.v1.act_pb2 import ActResponse
from browserd.v1.session_pb2 import Policy, StartSessionRequest

from ..commands import act, capture, inspecting, lifecycle, reading, scripts, tracing, vault, view
from ..errors import Exit, Failure
from ..invocation import Invocation
from ..program import Group, run
from ..starting import start_session
from ..tools.captured import Captured
from .clock import Clock

PROGRAM: click.Group = Group(
    "session",
    [
        reading.snapshot,
        act.act,
        scripts.evaluate,
        scripts.run,
        inspecting.inspect,
        capture.screenshot,
        vault.login,
        view.handoff,
        tracing.trace,
        lifecycle.list_sessions,
        lifecycle.end,
    ],
)
# For a session of its own, in case this process is killed before it can end it.
_ABANDONED_SECONDS = 24 * 3600
_PROOF_MS = 5000
_MOST_PRINTED_BYTES = 10_000


@dataclass(frozen=True)
class Output:
    """What a command printed, for the model, and the same as data, for the agent's own use."""

    code: int
    out: str
    err: str
    replies: tuple[Message, ...] = ()
    failure: Failure | None = None

    @classmethod
    def of_failure(cls, failure: Failure) -> "Output":
        return cls(failure.code, "", f"error {failure.reason}: {failure.message}", (), failure)

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.out, self.err])) or "(nothing)"

    @property
    def gist(self) -> str:
        """The line that says the most."""
        return Output.of_failure(self.failure).err if self.failure else self.text.partition("\n")[0]

    @property
    def notes(self) -> list[str]:
        events = (event for reply in self.replies for event in getattr(reply, "events", ()))
        return [f"<sys>{event.text}</sys>" for event in events]

    @property
    def brief(self) -> str:
        """What is still worth knowing of it when it is old: what was done, and what that led to."""
        acts = [reply for reply in self.replies if isinstance(reply, ActResponse)]
        done = [f"ok {outcome.text}" for reply in acts for outcome in reply.outcomes]
        lines = [self.text.partition("\n")[0], *done, *self.notes, self.gist]
        return "\n".join(dict.fromkeys(lines))

    def require(self) -> "Output":
        if self.code:
            raise self.failure or Failure("CLIENT_FAILED", self.text, Exit(self.code))
        return self


@dataclass
class _Kept(Captured):
    replies: list[Message] = field(default_factory=list)
    failure: Failure | None = None
    on_handoff: Callable[[str], None] | None = None

    @property
    def wants_data(self) -> bool:
        return True

    def keep(self, result: Message | Failure) -> None:
        if isinstance(result, Failure):
            self.failure = result
            self.replies += [result.partial] if result.partial else []
        else:
            self.replies.append(result)

    def await_person(self, url: str) -> None:
        """The URL holds a secret, so the model does not get it."""
        if self.on_handoff:
            self.on_handoff(url)


class Browser:
    def __init__(self, caller: Invocation, request: StartSessionRequest) -> None:
        """With no name in `request`, the session is the agent's own, and is ended by `close`."""
        self._request = request
        self.is_own = not request.session
        self.name = request.session or f"exec-{secrets.token_hex(4)}"
        self._caller = replace(caller, chosen_session=self.name, timeout_ms=0)
        self.is_open = self._was_asked_for = False

    def run(
        self,
        clock: Clock,
        *arguments: str,
        folder: Path | None = None,
        on_handoff: Callable[[str], None] | None = None,
    ) -> Output:
        """`on_handoff` gets the URL at which a person is awaited."""
        call = _Kept.of(self._caller, list(arguments))
        call.folder, call.on_handoff = folder or call.folder, on_handoff
        with tempfile.TemporaryFile() as prints:
            # A Python script's own output goes to it.
            call.stderr = prints.fileno()
            code = clock.wait(lambda: run(PROGRAM, call), call.cancel)
            prints.seek(0)
            printed = prints.read(_MOST_PRINTED_BYTES).decode(errors="replace").strip()
        warned = "\n".join(filter(None, [printed, *call.warned]))
        return Output(code, "\n".join(call.printed), warned, tuple(call.replies), call.failure)

    def open(self, clock: Clock, last_url: str) -> Output:
        """Gives the page. `last_url` is for a browser of its own, if the caller gave no other."""
        # Only a caller who says how to start a session of that name gets a new one.
        bare = StartSessionRequest(session=self.name, policy=Policy())
        is_named_only = self._request == bare
        if self.is_open or is_named_only:
            page = self.run(clock, "snapshot")
            if page.code == Exit.UNAVAILABLE:
                page.require()
            self.is_open = True
            return page
        request = StartSessionRequest(session=self.name)
        if self.is_own:
            request.expire_seconds = _ABANDONED_SECONDS
        request.MergeFrom(self._request)
        request.url = request.url or (
            last_url if self.is_own and last_url.startswith("http") else ""
        )
        call, self._was_asked_for = Captured.of(self._caller, []), True
        reply = clock.wait(lambda: start_session(call, request), call.cancel)
        self.is_open = True
        if reply.attached and request.url and reply.session.url != request.url:
            return self.run(clock, "act", "goto", "--", request.url).require()
        return Output(0, reply.text, "", (reply,))

    def url(self) -> str:
        replies = self.run(Clock(), "list").replies
        sessions = (one for reply in replies for one in getattr(reply, "sessions", ()))
        return next((str(one.url) for one in sessions if one.name == self.name), "")

    def save_proof(self, path: Path) -> Path | None:
        failed = self.run(Clock(), "screenshot", f"--timeout={_PROOF_MS}", str(path)).code
        return None if failed else path

    def save_trace(self, path: Path) -> Path | None:
        if not (trace := self.run(Clock(), "trace")).code:
            with contextlib.suppress(OSError):
                path.write_text(f"{trace.out}\n", "utf-8")
                return path
        return None

    def close(self) -> None:
        if self.is_own and self._was_asked_for:
            self.run(Clock(), "end")
        self.is_open = self._was_asked_for = False
