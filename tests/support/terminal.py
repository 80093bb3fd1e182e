"""A pseudo-terminal."""

import os
import pty
import select


class Terminal:
    def __init__(self):
        self.keyboard, self.device = pty.openpty()
        self._shown = b""

    def shown(self):
        while select.select([self.keyboard], [], [], 0)[0]:
            self._shown += os.read(self.keyboard, 1 << 16)
        return self._shown.decode(errors="replace").replace("\r\n", "\n")

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def close(self):
        os.close(self.keyboard)
        os.close(self.device)
