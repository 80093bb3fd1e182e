"""The session that the agent works in, and the operations that it runs there."""

import contextlib
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path

from browserd.v1.session_pb2 import ListSessionsResponse, StartSessionRequest

from ..core import acting, lifecycle, reading, traces
from ..core.tools.output import Captured, Output, Work, perform
from ..core.verbs import step
from ..transport import saving
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from .clock import Clock

# The agent's own session expires after this long, in case this process is killed before it can end
# it.
_OWN_SESSION_EXPIRE_SECONDS = 24 * 3600
_SCREENSHOT_TIMEOUT_MS = 5000
_MAX_PRINTED_BYTES = 10_000


class Browser:
    def __init__(self, caller: Invocation, request: StartSessionRequest) -> None:
        """With no name in `request`, the session is the agent's own, and is ended by `close`."""
        self._request = request
        self.is_own = not request.session
        self.name = request.session or f"exec-{secrets.token_hex(4)}"
        self._caller = replace(caller, chosen_session=self.name, timeout_ms=0)
        self.is_open = False
        self._start_was_requested = False

    def invocation(self, folder: Path | None = None, timeout_ms: int = 0) -> Captured:
        """Returns a new invocation for one call on the session, with its output captured."""
        call = Captured.of(self._caller)
        call.folder = folder or call.folder
        call.timeout_ms = timeout_ms
        call.wants_data = True
        return call

    def run(
        self, clock: Clock, work: Work, folder: Path | None = None, timeout_ms: int = 0
    ) -> Output:
        """Runs an operation on the session within the clock's limit, and returns its output.

        A failure of the operation is returned in the output, not raised. `folder` replaces the
        caller's working folder, and `timeout_ms` limits this one call.
        """
        call = self.invocation(folder, timeout_ms)
        with tempfile.TemporaryFile() as prints:
            # A Python script's own output goes to this file.
            call.stderr = prints.fileno()
            output = clock.wait(lambda: perform(call, work), call.cancel)
            prints.seek(0)
            return output.after(prints.read(_MAX_PRINTED_BYTES).decode(errors="replace").strip())

    def open(self, clock: Clock, last_url: str) -> Output:
        """Starts the session or attaches to it, and returns the page's snapshot.

        A session of the agent's own opens `last_url` if the caller gave no URL.
        """
        # A session that is named with no start options must already exist, so it is only read.
        given = [field.name for field, value in self._request.ListFields() if str(value)]
        is_named_only = given == ["session"]
        if self.is_open or is_named_only:
            page = self.run(clock, reading.snapshot)
            if page.failure and page.failure.code == Exit.UNAVAILABLE:
                page.require()
            self.is_open = True
            return page
        request = StartSessionRequest(session=self.name)
        if self.is_own:
            request.expire_seconds = _OWN_SESSION_EXPIRE_SECONDS
        request.MergeFrom(self._request)
        request.url = request.url or (
            last_url if self.is_own and last_url.startswith("http") else ""
        )
        call = self.invocation()
        self._start_was_requested = True
        reply = clock.wait(lambda: lifecycle.start(call, request), call.cancel)
        self.is_open = True
        # Attaching to an existing session leaves its page alone, so the URL is opened here.
        if reply.attached and request.url and reply.session.url != request.url:
            goto = step.goto(request.url, share_folder=request.share_folder)
            return self.run(clock, lambda call: acting.act(call, [goto])).require()
        return Output.of(reply)

    def url(self) -> str:
        """Returns the URL of the session's current tab, or "" if the session is not listed."""
        replies = self.run(Clock(), lifecycle.list_sessions).replies
        lists = (reply.sessions for reply in replies if isinstance(reply, ListSessionsResponse))
        return next(
            (
                session.url
                for sessions in lists
                for session in sessions
                if session.name == self.name
            ),
            "",
        )

    def save_proof(self, path: Path) -> Path | None:
        """Saves a screenshot of the page, and returns its path, or None if that fails."""
        return self._save(
            path, self.run(Clock(), reading.screenshot, timeout_ms=_SCREENSHOT_TIMEOUT_MS).png
        )

    def save_trace(self, path: Path) -> Path | None:
        """Saves the session's trace, and returns its path, or None if that fails."""
        return self._save(
            path, self.run(Clock(), lambda call: traces.fetch(call).decode()).out.encode()
        )

    def _save(self, path: Path, data: bytes) -> Path | None:
        """Writes the data and returns the path, or None if it is empty or the write fails."""
        with contextlib.suppress(Failure):
            if data:
                saving.save(self._caller, path, [data])
                return path
        return None

    def close(self) -> None:
        """Ends the session if it is the agent's own and a start was requested."""
        if self.is_own and self._start_was_requested:
            self.run(Clock(), lifecycle.end)
        self.is_open = self._start_was_requested = False
