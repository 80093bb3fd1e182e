"""The session that the agent works in, and the commands that it runs there."""

import contextlib
import json
import re
import secrets
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click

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
    code: int
    out: str
    err: str

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.out, self.err])) or "(nothing)"

    def require(self) -> "Output":
        if self.code:
            found = re.search(r"(?ms)^error (\w+): (.*)", self.err)
            reason, message = found.groups() if found else ("CLIENT_FAILED", self.text)
            raise Failure(reason, message, Exit(self.code))
        return self


@dataclass
class _Watched(Captured):
    on_warning: Callable[[str], bool] | None = None

    def warn(self, text: str) -> None:
        if not (self.on_warning and self.on_warning(text)):
            super().warn(text)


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
        on_warning: Callable[[str], bool] | None = None,
    ) -> Output:
        """`on_warning` gets each at once, and keeps it out of the output by giving True."""
        call = _Watched.of(self._caller, list(arguments))
        call.folder, call.on_warning = folder or call.folder, on_warning
        with tempfile.TemporaryFile() as prints:
            # A Python script's own output goes to it.
            call.stderr = prints.fileno()
            code = clock.wait(lambda: run(PROGRAM, call), call.cancel)
            prints.seek(0)
            printed = prints.read(_MOST_PRINTED_BYTES).decode(errors="replace").strip()
        return Output(
            code, "\n".join(call.printed), "\n".join(filter(None, [printed, *call.warned]))
        )

    def open(self, clock: Clock, last_url: str) -> str:
        """Gives the page. `last_url` is for a browser of its own, if the caller gave no other."""
        # Only a caller who says how to start a session of that name gets a new one.
        bare = StartSessionRequest(session=self.name, policy=Policy())
        is_named_only = self._request == bare
        if self.is_open or is_named_only:
            page = self.run(clock, "snapshot")
            if page.code == Exit.UNAVAILABLE:
                page.require()
            self.is_open = True
            return page.text
        request = StartSessionRequest(session=self.name, text_only=True)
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
            return self.run(clock, "act", "goto", "--", request.url).require().text
        return reply.text

    def url(self) -> str:
        listed = self.run(Clock(), "list", "--json")
        sessions = [] if listed.code else json.loads(listed.out)["sessions"]
        return next((str(one["url"]) for one in sessions if one["name"] == self.name), "")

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
