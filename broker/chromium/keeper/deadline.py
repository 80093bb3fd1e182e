"""In a fleet, the time past which a browser must not run, because another broker may own it.

The broker moves it on with each renewal of its lease. All its keepers read one file, by a link in
each session's folder. With no link, there is no deadline. A spare browser has a file of its own.
"""

import math
import os
import struct
import time

LINK = "deadline"
_LAYOUT = struct.Struct("d")


def now() -> float:
    """The same in every process, and not stopped while the machine sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def write(file: int, at: float) -> None:
    """In place, which works on a full disk too."""
    os.pwrite(file, _LAYOUT.pack(at), 0)


class Deadline:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, LINK)
        self._at = 0.0

    def read(self) -> None:
        try:
            with open(self._path, "rb") as file:
                (self._at,) = _LAYOUT.unpack(file.read())
        except FileNotFoundError:
            self._at = 0 if os.path.islink(self._path) else math.inf
        except (OSError, struct.error):
            pass  # The last one holds.

    def seconds_left(self) -> float:
        if now() >= self._at:
            self.read()
        return max(0, self._at - now())
