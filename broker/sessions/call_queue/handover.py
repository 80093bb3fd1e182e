"""Passes control of a session between its agent and a person, and records each such turn."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator

import msgspec

from ...actions.recording import Recording
from ...actions.step import Outcome, StepContext
from ...cdp.connection import Json
from ...errors.view import HandoffWaiting
from ...page.control_state import Handoff
from ...page.tabs.deadline import DEFAULT_MS, Deadline
from ..lifetime.browser_process import BrowserProcess
from ..persistence import files, stored_control
from ..persistence.stored_control import StoredControl

PRESSED_DONE = "a person pressed Done"
# A viewer keeps control for this long after it has left, so that its page can be reloaded.
_RELOAD_SECONDS = 5
# A new broker waits this long for the viewer in control, and for a hand-off's caller, to come back.
_RESTART_SECONDS = 15


class Handover:
    """Makes every change to a session's `ControlState`, and stores it for the next broker."""

    def __init__(self, process: BrowserProcess) -> None:
        self._process = process
        self._screen = process.screen
        # This counts the calls that wait for each hand-off, by its `prompt_id`.
        self._callers: Counter[str] = Counter()
        self._viewer_timer: asyncio.TimerHandle | None = None
        self._caller_timer: asyncio.TimerHandle | None = None
        self._is_unsaved = False
        self._save_task: asyncio.Task[None] | None = None
        if stored := stored_control.load(process.folder, process.tenant.sealer):
            self._restore(stored)

    def _restore(self, stored: StoredControl) -> None:
        """Takes up an earlier broker's state, and gives whoever had a part in it time to return."""
        self._screen.control = stored.state
        self._process.persons_text.restore(stored.persons_texts, stored.persons_urls)
        if self._screen.person_in_control:
            self._wait_for_viewer(_RESTART_SECONDS)
        if handoff := self._screen.handoff:
            self._caller_timer = asyncio.get_running_loop().call_later(
                _RESTART_SECONDS, self.abandon, handoff
            )

    def take(self, viewer: str) -> None:
        """Gives a viewer control, even if another one has it."""
        control = self._screen.control
        control.taken = control.taken_since = self._screen.handoff is None
        control.holder = viewer
        self.save()

    def give_back(self, answer: str) -> None:
        """Returns control to the agent, with the answer for the hand-off if one is waiting."""
        if handoff := self._screen.handoff:
            handoff.outcome, handoff.answer = "done", answer
            # An answer may be a code, so the trace does not have it.
            self._trace_done({"reason": handoff.reason, **self._take_user_actions()})
        self._release_holder()

    def viewer_left(self, viewer: str) -> None:
        """Takes control from a viewer whose watch has ended, unless it soon comes back."""
        if self._screen.person_in_control and self._screen.control.holder in ("", viewer):
            if viewer:
                self._wait_for_viewer(_RELOAD_SECONDS)
            else:
                self._release_unless_watching()

    def begin(self, handoff_id: str, reason: str, timeout_ms: int) -> Handoff:
        """Begins a hand-off, or raises HandoffWaiting if a caller is waiting for another."""
        if earlier := self._screen.handoff:
            self.abandon(earlier)
        if self._screen.handoff:
            raise HandoffWaiting
        control = self._screen.control
        control.last_handoff = Handoff(
            handoff_id, reason, timeout_ms, time.time() + timeout_ms / 1000
        )
        control.taken = control.taken_since = False
        control.handoffs += 1
        self.save()
        return control.last_handoff

    @contextlib.contextmanager
    def waiting_for(self, handoff: Handoff) -> Iterator[None]:
        """Counts a caller as waiting for the hand-off, for the length of the block."""
        self._callers[handoff.prompt_id] += 1
        try:
            yield
        finally:
            self._callers -= Counter([handoff.prompt_id])

    def abandon(self, handoff: Handoff) -> None:
        """Ends a hand-off with no answer, unless it is over or a caller is waiting for it."""
        if not (handoff.outcome or self._callers[handoff.prompt_id]):
            handoff.outcome = "abandoned"
            args = {"reason": handoff.reason, **self._take_user_actions()}
            self._trace("nobody finished the hand-off", args, ok=False)
            self._release_holder()

    def _wait_for_viewer(self, seconds: float) -> None:
        if self._viewer_timer:
            self._viewer_timer.cancel()
        loop = asyncio.get_running_loop()
        self._viewer_timer = loop.call_later(seconds, self._release_unless_watching)

    def _release_unless_watching(self) -> None:
        screen, holder = self._screen, self._screen.control.holder
        if not (screen.viewers[holder] if holder else screen.watchers):
            self._release_holder()

    def _release_holder(self) -> None:
        """Leaves no viewer in control. That returns it to the agent, unless a hand-off waits."""
        control = self._screen.control
        if control.taken:
            self._trace("a person took control for a while", self._take_user_actions())
        control.taken, control.holder, self._screen.picker = False, "", None
        self.save()
        self._process.changes.notify()

    def _take_user_actions(self) -> Json:
        """Returns the trace's arguments for what the person did, and clears the list of it.

        It also tells `persons_text`, which masks what the person typed, that they have finished.
        """
        running, control = self._process.running, self._screen.control
        self._process.persons_text.leave(running.browser.current_url() if running else "")
        user_actions, control.user_actions = control.user_actions, []
        return {"did": user_actions} if user_actions else {}

    def _trace(self, outcome: str, args: Json, ok: bool = True) -> None:
        self._process.trace.note("handoff", outcome, args, self._process.current_tab, ok)

    def _trace_done(self, args: Json) -> None:
        """Adds a finished hand-off to the trace, with the page at which it ended, if any."""
        running = self._process.running
        if not (running and running.browser.current_tab in running.browser.tabs):
            return self._trace(PRESSED_DONE, args)
        recording, done = Recording(running.browser), list[Outcome]()
        step = StepContext(running.browser, Deadline(DEFAULT_MS))
        with recording.other(step, "handoff", args, done):
            done.append(Outcome(PRESSED_DONE))
        recording.write()

    def save(self) -> None:
        """Has the state written to disk soon, with what the person has done and typed so far."""
        self._is_unsaved = True
        if not self.is_saving:
            self._save_task = asyncio.create_task(self._write_until_saved())

    async def _write_until_saved(self) -> None:
        process = self._process
        while self._is_unsaved:
            self._is_unsaved = False
            stored = StoredControl(self._screen.control, *process.persons_text.held())
            plain = msgspec.json.encode(stored)
            await files.in_thread(stored_control.save, process.folder, process.tenant.sealer, plain)

    @property
    def is_saving(self) -> bool:
        return bool(self._save_task and not self._save_task.done())

    def cancel_timers(self) -> None:
        for timer in filter(None, [self._viewer_timer, self._caller_timer]):
            timer.cancel()

    async def flush(self) -> None:
        """Waits until every change so far is on disk."""
        if self._save_task:
            await asyncio.wait([self._save_task])

    async def release(self) -> None:
        """Leaves the state on disk as it is now, for the next broker."""
        self.cancel_timers()
        await self.flush()
