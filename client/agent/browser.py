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

# For a session of its own, in case this process is killed before it can end it.
_ABANDONED_SECONDS = 24 * 3600
_PROOF_MS = 5000
_MOST_PRINTED_BYTES = 10_000


class Browser:
    def __init__(self, caller: Invocation, request: StartSessionRequest) -> None:
        """With no name in `request`, the session is the agent's own, and is ended by `close`."""
        self._request = request
        self.is_own = not request.session
        self.name = request.session or f"exec-{secrets.token_hex(4)}"
        self._caller = replace(caller, chosen_session=self.name, timeout_ms=0)
        self.is_open = self._was_asked_for = False

    def invocation(self, folder: Path | None = None, timeout_ms: int = 0) -> Captured:
        call = Captured.of(self._caller)
        call.folder, call.timeout_ms, call.wants_data = folder or call.folder, timeout_ms, True
        return call

    def run(
        self, clock: Clock, work: Work, folder: Path | None = None, timeout_ms: int = 0
    ) -> Output:
        call = self.invocation(folder, timeout_ms)
        with tempfile.TemporaryFile() as prints:
            # A Python script's own output goes to it.
            call.stderr = prints.fileno()
            output = clock.wait(lambda: perform(call, work), call.cancel)
            prints.seek(0)
            return output.after(prints.read(_MOST_PRINTED_BYTES).decode(errors="replace").strip())

    def open(self, clock: Clock, last_url: str) -> Output:
        """Gives the page. `last_url` is for a browser of its own, if the caller gave no other."""
        # Only a caller who says how to start a session of that name gets a new one.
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
            request.expire_seconds = _ABANDONED_SECONDS
        request.MergeFrom(self._request)
        request.url = request.url or (
            last_url if self.is_own and last_url.startswith("http") else ""
        )
        call, self._was_asked_for = self.invocation(), True
        reply = clock.wait(lambda: lifecycle.start(call, request), call.cancel)
        self.is_open = True
        if reply.attached and request.url and reply.session.url != request.url:
            goto = step.goto(request.url, share_folder=request.share_folder)
            return self.run(clock, lambda call: acting.act(call, [goto])).require()
        return Output.of(reply)

    def url(self) -> str:
        replies = self.run(Clock(), lifecycle.list_sessions).replies
        lists = (reply.sessions for reply in replies if isinstance(reply, ListSessionsResponse))
        return next(
            (one.url for sessions in lists for one in sessions if one.name == self.name), ""
        )

    def save_proof(self, path: Path) -> Path | None:
        return self._save(path, self.run(Clock(), reading.screenshot, timeout_ms=_PROOF_MS).png)

    def save_trace(self, path: Path) -> Path | None:
        return self._save(
            path, self.run(Clock(), lambda call: traces.fetch(call).decode()).out.encode()
        )

    def _save(self, path: Path, data: bytes) -> Path | None:
        with contextlib.suppress(Failure):
            if data:
                saving.save(self._caller, path, [data])
                return path
        return None

    def close(self) -> None:
        if self.is_own and self._was_asked_for:
            self.run(Clock(), lifecycle.end)
        self.is_open = self._was_asked_for = False
