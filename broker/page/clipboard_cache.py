"""Remembers what the browser's clipboard held when it was last read."""


class ClipboardCache:
    def __init__(self) -> None:
        self.text = ""
        # A page may have changed the clipboard since `text` was read.
        self.is_stale = False
        self._was_copied_to = False

    def page_copied(self, is_certain: bool) -> None:
        """Marks `text` as stale. `is_certain` is False if the page only may have copied."""
        self.is_stale = True
        self._was_copied_to |= is_certain

    def begin_refresh(self) -> bool:
        """Clears the stale mark, and returns whether a page has certainly copied something."""
        is_certain = self._was_copied_to
        self.is_stale = self._was_copied_to = False
        return is_certain
