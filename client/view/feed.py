"""Follows the broker for one window of the live view, which polls for what is new.

A window does not stream. A browser allows a site six connections among all its windows, and a
proxy cuts a stream that is quiet, or buffers it.
"""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from ..transport.errors import Abandoned, Failure
from .relay import Relay
from .wording import Fields, describe

_LIST_SECONDS = 1
_RETRY_SECONDS = 0.5
# Listing a great many sessions takes no more than this share of the time.
_MAX_LISTING_SHARE = 0.2
# A feed ends this long after its last poll began, unless its window has asked for more.
_LEASE_SECONDS = 8
# A phone freezes a hidden page, as while its person fetches a code from another app.
_KEPT_LEASE_SECONDS = 300
# Only this many polls wait for news at a time, and so the browser has connections left for input.
_MAX_WAITING_POLLS = 3
_WAIT_SECONDS = 3
_MAX_LEFT_FEEDS = 1000


@dataclass
class Poll:
    """A window's request for news."""

    # The window chooses this id, and chooses another when it wants another session.
    feed: str = ""
    # This is the session to watch. Without one, only the list of sessions is followed.
    session: str = ""
    viewer: str = ""
    # This is the version of the last news that the window got.
    seen: int = 0
    # Whether the window is hidden and has control, which it must keep even if it cannot poll.
    keeps_control: bool = False


class _Feed:
    """Holds the latest of each part of what a window shows, and the version in which it came."""

    def __init__(self, relay: Relay, session: str, viewer: str) -> None:
        self._relay = relay
        self._parts: dict[str, tuple[int, object]] = {}
        self._version = 0
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._expires_at = time.monotonic() + _LEASE_SECONDS
        self._repeat(self._list)
        if session:
            self._repeat(lambda: self._watch(session, viewer))

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def close(self) -> None:
        """Stops following the broker, which then takes the window to have left."""
        self._closed.set()
        self._relay.cancel()
        with self._changed:
            self._changed.notify_all()

    def news(self, poll: Poll, seconds: float) -> Fields:
        """Returns the parts that the window has not seen, after waiting a while for any."""
        seen, lease = poll.seen, _KEPT_LEASE_SECONDS if poll.keeps_control else _LEASE_SECONDS
        self._expires_at = time.monotonic() + lease
        with self._changed:
            # A window may ask for everything again, and an old copy must not replace a newer one.
            if self._parts.get("copied", (0, None))[0] <= seen:
                self._parts.pop("copied", None)
            self._changed.wait_for(lambda: self._version > seen or self.is_closed, seconds)
            news = {name: part for name, (version, part) in self._parts.items() if version > seen}
            return news | {"version": max(seen, self._version)}

    def _repeat(self, work: Callable[[], float]) -> None:
        """Does the work in a thread until the feed ends. It returns how long to pause."""

        def loop() -> None:
            with contextlib.suppress(Abandoned):
                while time.monotonic() < self._expires_at and not self._closed.wait(work()):
                    pass
            self.close()

        threading.Thread(target=loop, daemon=True).start()

    def _publish(self, **parts: object) -> None:
        with self._changed:
            for name, part in parts.items():
                # The same text may be copied twice.
                if name == "copied" or self._parts.get(name, (0, None))[1] != part:
                    # Versions follow the clock, so that they also rise from one feed to the next.
                    self._version = max(self._version + 1, time.time_ns() // 1000)
                    self._parts[name] = self._version, part
            self._changed.notify_all()

    def _list(self) -> float:
        began = time.monotonic()
        try:
            self._publish(listed=self._relay.sessions())
        except Failure as failure:
            self._publish(listed=describe(failure))
            return _LIST_SECONDS
        return max(_LIST_SECONDS, (time.monotonic() - began) / _MAX_LISTING_SHARE)

    def _watch(self, session: str, viewer: str) -> float:
        try:
            for state in self._relay.watch(session, viewer):
                once = {name: part for name in ("jpeg", "copied") if (part := state.pop(name, ""))}
                self._publish(state=state, **once)
        except Failure as failure:
            with self._changed:
                # No picture or copy is shown once the right to watch may have ended.
                self._parts.pop("jpeg", None)
                self._parts.pop("copied", None)
                self._publish(state=describe(failure))
        return _RETRY_SECONDS


class Feeds:
    """Holds the feed of each window, by its link's key and its own id."""

    def __init__(self) -> None:
        self._feeds: dict[tuple[str, str], _Feed] = {}
        # A window's last poll may arrive after it has left, and must not begin its feed again.
        self._left: deque[tuple[str, str]] = deque(maxlen=_MAX_LEFT_FEEDS)
        self._lock = threading.Lock()
        self._waiting_polls = threading.Semaphore(_MAX_WAITING_POLLS)

    def poll(self, key: str, relay: Relay, poll: Poll) -> Fields:
        """Returns a window's news. If it has no feed, one begins, with this relay."""
        with self._lock:
            if (key, poll.feed) in self._left:
                return {}
            self._feeds = {name: feed for name, feed in self._feeds.items() if not feed.is_closed}
            if not (feed := self._feeds.get((key, poll.feed))):
                feed = self._feeds[key, poll.feed] = _Feed(relay, poll.session, poll.viewer)
        if not self._waiting_polls.acquire(blocking=False):
            return feed.news(poll, 0)
        try:
            return feed.news(poll, _WAIT_SECONDS)
        finally:
            self._waiting_polls.release()

    def close(self, key: str, feed_id: str) -> None:
        with self._lock:
            self._left.append((key, feed_id))
            if feed := self._feeds.get((key, feed_id)):
                feed.close()
