"""Non-blocking byte streams on one selector."""

import os
import selectors
from collections.abc import Callable

_READ_BYTES = 1 << 18
# A reader that is this far behind has stopped, and is dropped.
_MOST_BACKLOG = 512 << 20


class Stream:
    """`on_data` gets what arrives, and `on_close` is called once, whichever side closes."""

    def __init__(self, selector: selectors.BaseSelector, fd: int) -> None:
        os.set_blocking(fd, False)
        self._selector = selector
        self._fd = fd
        self._backlog = bytearray()
        self.closed = False
        self.on_data: Callable[[bytes], None] = lambda _: None
        self.on_close: Callable[[], None] = lambda: None
        selector.register(fd, selectors.EVENT_READ, self._ready)

    def _ready(self, events: int) -> None:
        if events & selectors.EVENT_WRITE and self._backlog and not self.closed:
            del self._backlog[: self._write_some(self._backlog)]
            if not self._backlog and not self.closed:
                self._selector.modify(self._fd, selectors.EVENT_READ, self._ready)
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
        try:
            return os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            self.close()
            return len(data)

    def write(self, data: bytes) -> None:
        if self.closed:
            return
        if not self._backlog:
            data = data[self._write_some(data) :]
            if data:
                events = selectors.EVENT_READ | selectors.EVENT_WRITE
                self._selector.modify(self._fd, events, self._ready)
        self._backlog += data
        if len(self._backlog) > _MOST_BACKLOG:
            self.close()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._selector.unregister(self._fd)
            os.close(self._fd)
            self.on_close()
