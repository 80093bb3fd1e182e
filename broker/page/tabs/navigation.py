"""Tracks where a tab is, whether it is about to leave, and how far its document has loaded."""

import time


class Navigation:
    """Anyone may read the attributes. Only the methods, named for what happened, change them.

    A navigation is first requested, by the page or by us. It is pending from when the browser
    begins to fetch the next document, until that is committed or the fetch is aborted.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        # A GET of this URL opens the tab again. It is not `url` if a form's POST gave the page.
        self.safe_url = url
        self.posted = False
        # This counts the documents that the tab has committed.
        self.documents = 0
        self.is_parsed = True
        # A tab with no URL yet has been opened for a navigation that is still to begin.
        self.is_requested = not url
        # This is the id of the request for the next document, while that is being fetched.
        self.pending_request = ""
        # The page asked for a window at this time, and none has opened yet. Otherwise it is 0.
        self.window_requested_at = 0.0
        # These are the start times of the scripts, style sheets and child frames that are loading.
        self._loads: dict[str, float] = {}

    @property
    def is_pending(self) -> bool:
        return bool(self.pending_request)

    @property
    def awaits_start(self) -> bool:
        """Whether a navigation or a window has been requested, and has not begun."""
        return self.is_requested or bool(self.window_requested_at)

    def loads_since(self, moment: float) -> list[str]:
        """Returns the ids of the requests and frames that began since then and still load."""
        return [key for key, began in self._loads.items() if began >= moment]

    def requested(self) -> None:
        self.is_requested = True

    def reopening_requested(self, url: str) -> None:
        self.safe_url, self.is_requested = url, True

    def window_requested(self) -> None:
        self.window_requested_at = time.monotonic()

    def window_opened(self) -> None:
        self.window_requested_at = 0

    def requests_lapsed(self) -> None:
        """Records that a request became a download, or came to nothing, as a mailto: link does."""
        self.is_requested, self.window_requested_at = False, 0

    def fetch_began(self, request_id: str) -> None:
        self.pending_request, self.is_requested = request_id, False

    def aborted(self) -> None:
        self.pending_request = ""

    def committed(self, url: str, posted: bool) -> None:
        """Records a new document. `posted` says that it came from a request other than a GET."""
        self.posted = posted
        self.moved(url)
        self.pending_request, self.is_parsed = "", False
        self.documents += 1
        self._loads.clear()

    def moved(self, url: str) -> None:
        """Records a new URL, which becomes `safe_url` too unless a form's POST gave the page."""
        self.url, self.is_requested = url, False
        if not self.posted:
            self.safe_url = url

    def parsed(self) -> None:
        self.is_parsed = True

    def stopped_loading(self) -> None:
        self.pending_request, self.is_parsed = "", True

    def load_began(self, request_or_frame_id: str) -> None:
        self._loads[request_or_frame_id] = time.monotonic()

    def load_ended(self, request_or_frame_id: str) -> None:
        self._loads.pop(request_or_frame_id, None)

    def found_at(self, url: str, safe_url: str, posted: bool) -> None:
        """Records the page that the tab got to while no broker was listening."""
        self.url, self.safe_url, self.posted, self.is_requested = url, safe_url, posted, False
