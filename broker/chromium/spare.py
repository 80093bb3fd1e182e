"""One browser that is launched ahead of need, and that nobody has used.

It runs in a folder under `spares/`. A session that takes it moves the files into its own folder,
and leaves a link in their place, since the keeper and Chromium go on using the old path.
"""

import contextlib
import ctypes
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..policy import NetworkRules
from . import launch
from .command import Command
from .keeper import deadline
from .launch import Keeper

# A spare is in no record, so its keeper leaves by itself this long after its broker has.
_ORPHAN_SECONDS = 10
_AT_CWD, _RENAME_EXCHANGE = -100, 2


@dataclass(frozen=True)
class Options:
    """All that a launch depends on."""

    command: Command
    rules: NetworkRules

    @property
    def allow_a_spare(self) -> bool:
        headless = "--headless" in self.command.flags
        return headless and self.command.environment.get("BROWSERD_SPARE") != "0"


@dataclass(frozen=True)
class _Waiting:
    options: Options
    folder: Path
    keeper: Keeper


class Spare:
    def __init__(self, home: Path) -> None:
        self._folder = home / "spares"
        self._waiting: _Waiting | None = None
        self._can_be_moved = sys.platform == "linux"
        self.tidy()

    @property
    def options(self) -> Options | None:
        """Those of the browser that is waiting, if one is."""
        return self._waiting.options if self._waiting else None

    def launch(self, options: Options) -> Keeper | None:
        """A spare that cannot be launched is no loss: the start that needs it will say why."""
        if not self._can_be_moved:
            return None
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            _extend_life(folder)
            keeper = launch.launch(options.command, folder, folder / launch.DATA, options.rules)
            self._waiting = _Waiting(options, folder, keeper)
            return keeper
        return None

    def keep_alive(self) -> bool:
        """Must be called every second or so. Says whether the browser is still there."""
        with contextlib.suppress(OSError):
            if self._waiting and self._waiting.keeper.process.find():
                _extend_life(self._waiting.folder)
                return True
        return False

    async def take(self, options: Options, folder: Path) -> Keeper | None:
        """Gives the browser to a session's folder, which must have no browser data yet."""
        if not (waiting := self._waiting) or waiting.options != options:
            return None
        if not self.keep_alive():
            return None
        data, link = folder / launch.DATA, waiting.folder.with_suffix(".link")
        try:
            # One that is still starting has not made it yet.
            (waiting.folder / launch.DATA).mkdir(exist_ok=True)
            data.symlink_to(data)
            _exchange(waiting.folder / launch.DATA, data)
            (waiting.folder / launch.LOG).rename(folder / launch.LOG)
            # The keeper leaves when its path leads nowhere, so it goes with the session's folder.
            link.symlink_to(folder)
            _exchange(waiting.folder, link)
        except OSError:
            self._can_be_moved = False
            await self.discard()
            if data.is_symlink():
                data.unlink()
            shutil.rmtree(data, ignore_errors=True)
            return None
        shutil.rmtree(link, ignore_errors=True)
        self._waiting = None
        return waiting.keeper

    async def discard(self) -> None:
        if waiting := self._waiting:
            self._waiting = None
            await launch.end(waiting.keeper.process, None)
        self.tidy()

    def tidy(self) -> None:
        """Removes the spares of earlier brokers, and the links to sessions that have ended."""
        for path in self._folder.glob("*"):
            if path.is_symlink() and not path.exists():
                path.unlink(missing_ok=True)
            elif not path.is_symlink() and not (self._waiting and path == self._waiting.folder):
                launch.unlock(path / launch.DATA)
                shutil.rmtree(path, ignore_errors=True)


def _extend_life(folder: Path) -> None:
    file = os.open(folder / deadline.LINK, os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        deadline.write(file, deadline.now() + _ORPHAN_SECONDS)
    finally:
        os.close(file)


def _exchange(one: Path, other: Path) -> None:
    """Swaps two paths in one step, so that the browser never finds nothing there."""
    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if not rename or rename(_AT_CWD, bytes(one), _AT_CWD, bytes(other), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), "the paths cannot be exchanged")
