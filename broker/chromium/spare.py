"""The spare browser, which is launched in advance so that a new session can start at once.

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

from ..confined_folders import ConfinedFolders
from ..errors import NoBrowser
from ..policy import NetworkRules
from . import launch
from .command import Command
from .keeper import deadline
from .launch import Keeper
from .walls import Walls

# No later broker knows of a spare, so its keeper exits by itself this long after the last
# `keep_alive`.
_ORPHAN_SECONDS = 10
# Linux's AT_FDCWD and RENAME_EXCHANGE, for renameat2(2).
_AT_CWD, _RENAME_EXCHANGE = -100, 2


@dataclass(frozen=True)
class Options:
    """The settings of a launch. A session can take the spare only if its own are equal."""

    command: Command
    rules: NetworkRules
    walls: Walls | None = None

    @property
    def allows_spare(self) -> bool:
        headless = "--headless" in self.command.flags
        return headless and self.command.environment.get("BROWSERD_SPARE") != "0"


@dataclass(frozen=True)
class _WaitingBrowser:
    options: Options
    folder: Path
    keeper: Keeper


class Spare:
    def __init__(self, home: Path) -> None:
        self._folder = home / "spares"
        self._waiting: _WaitingBrowser | None = None
        # Handing the spare to a session needs an atomic swap of paths, which we do only on Linux.
        self._can_be_moved = sys.platform == "linux"
        self.tidy()

    @property
    def options(self) -> Options | None:
        """The launch options of the browser that is waiting, if there is one."""
        return self._waiting.options if self._waiting else None

    def launch(self, options: Options) -> Keeper | None:
        """Launches a spare, or returns None.

        A failure is ignored, since a session's own launch will meet it again and report it.
        """
        if not self._can_be_moved:
            return None
        with contextlib.suppress(OSError, NoBrowser):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            _extend_life(folder)
            data = folder / launch.DATA
            keeper = launch.launch(options.command, folder, data, options.rules, options.walls)
            self._waiting = _WaitingBrowser(options, folder, keeper)
            return keeper
        return None

    def keep_alive(self) -> bool:
        """Extends the spare's deadline, and returns whether it is still running.

        It must be called every second or so.
        """
        with contextlib.suppress(OSError):
            if self._waiting and self._waiting.keeper.process.find():
                _extend_life(self._waiting.folder)
                return True
        return False

    async def take(self, options: Options, folder: Path) -> Keeper | None:
        """Gives the browser to a session's folder, which must have no browser data yet.

        Returns its keeper, or None if no spare is running with these options, or the move fails.
        """
        if not (waiting := self._waiting) or waiting.options != options:
            return None
        if not self.keep_alive():
            return None
        data, link = folder / launch.DATA, waiting.folder.with_suffix(".link")
        try:
            # A browser that is still starting has not made its data folder yet.
            (waiting.folder / launch.DATA).mkdir(exist_ok=True)
            # This link points at itself. After the swap it is at the old path, and leads to the new
            # one.
            data.symlink_to(data)
            _exchange(waiting.folder / launch.DATA, data)
            (waiting.folder / launch.LOG).rename(folder / launch.LOG)
            if waiting.keeper.is_confined:
                ConfinedFolders(waiting.folder).move_to(folder)
            # The keeper exits once its folder is gone. Through this link, it watches the session's.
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
        """Ends the waiting browser, if there is one, and deletes its folder."""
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
                launch.remove_files(path)


def _extend_life(folder: Path) -> None:
    """Postpones the time at which the keeper in this folder leaves by itself."""
    file = os.open(folder / deadline.LINK, os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        deadline.write(file, deadline.now() + _ORPHAN_SECONDS)
    finally:
        os.close(file)


def _exchange(first: Path, second: Path) -> None:
    """Swaps two paths in one step, so that the browser never finds nothing there."""
    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if not rename or rename(_AT_CWD, bytes(first), _AT_CWD, bytes(second), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), "the paths cannot be exchanged")
