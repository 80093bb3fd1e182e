"""Non-blocking byte streams on one selector."""

import os
import selectors
from collections.abc import Callable

_READ_BYTES = 1 << 18
# A reader that is this far behind has stopped, and is dropped.
_MAX_BACKLOG_BYTES = 512 << 20


class Stream:
    """A descriptor that is read and written without blocking.

    `on_data` gets what arrives, and `on_close` is called once, whichever side closes.
    """

    def __init__(self, selector: selectors.BaseSelector, fd: int) -> None:
        os.set_blocking(fd, False)
        self._selector = selector
        self._fd = fd
        self._backlog = bytearray()
        self.closed = False
        self.on_data: Callable[[bytes], None] = lambda _: None
        self.on_close: Callable[[], None] = lambda: None
        selector.register(fd, selectors.EVENT_READ, self._on_ready)

    def _on_ready(self, events: int) -> None:
        """Handles the selector's events: sends buffered output, and passes input to `on_data`."""
        if events & selectors.EVENT_WRITE and self._backlog and not self.closed:
            del self._backlog[: self._write_some(self._backlog)]
            if not self._backlog and not self.closed:
                self._selector.modify(self._fd, selectors.EVENT_READ, self._on_ready)
        if events & selectors.EVENT_READ and not self.closed:
            try:
                data = os.read(self._fd, _READ_BYTES)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            if data:
                self.on_data(data)
            else:
                self.close()

    def _write_some(self, data: bytes | bytearray) -> int:
        """Writes what fits, and returns how many bytes to drop from the start of `data`.

        An error closes the stream, and drops them all.
        """
        try:
            return os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            self.close()
            return len(data)

    def write(self, data: bytes) -> None:
        """Writes what it can now, and buffers the rest. A closed stream discards the data."""
        if self.closed:
            return
        if not self._backlog:
            data = data[self._write_some(data) :]
            if data:
                events = selectors.EVENT_READ | selectors.EVENT_WRITE
                self._selector.modify(self._fd, events, self._on_ready)
        self._backlog += data
        if len(self._backlog) > _MAX_BACKLOG_BYTES:
            self.close()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._selector.unregister(self._fd)
            os.close(self._fd)
            self.on_close()
