"""In a fleet, the time at which a keeper must stop its browser, as another broker may own it.

The broker postpones the deadline with each renewal of its lease. All its keepers read one file,
through a symlink in each session's folder. With no link, there is no deadline. A spare browser has
a file of its own.
"""

import math
import os
import struct
import time

LINK = "deadline"
_LAYOUT = struct.Struct("d")


def now() -> float:
    """Returns a time that is the same in every process, and runs on while the machine sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def write(file: int, at: float) -> None:
    """Writes a deadline over the old one, in place, which works on a full disk too."""
    os.pwrite(file, _LAYOUT.pack(at), 0)


class Deadline:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, LINK)
        self._at = 0.0

    def read(self) -> None:
        """Loads the deadline. There is none without a link, and a broken link counts as expired."""
        try:
            with open(self._path, "rb") as file:
                (self._at,) = _LAYOUT.unpack(file.read())
        except FileNotFoundError:
            self._at = 0 if os.path.islink(self._path) else math.inf
        except (OSError, struct.error):
            pass  # The deadline that was last read still holds.

    def seconds_left(self) -> float:
        """Returns the time left, or 0. It reads the file again once the known deadline passes."""
        if now() >= self._at:
            self.read()
        return max(0, self._at - now())
