"""The folders that a confined browser is given, and the paths by which it knows them.

The paths are the same in every browser, so a spare's folders can be moved to a session's.
"""

import errno
from dataclasses import dataclass
from pathlib import Path

from . import untrusted_files

# These two are in a session's folder. The first exists only while it has a confined browser.
CONFINED = "confined"
UPLOADS = "uploads"

INNER_DATA = Path("/browser/data")
INNER_UPLOADS = Path("/browser/uploads")
INNER_TMP = Path("/tmp")
INNER_DOWNLOADS = INNER_TMP / "downloads"


@dataclass(frozen=True)
class ConfinedFolders:
    """The folders of one launch, within the folder of a session or a spare."""

    session: Path

    @property
    def tmp(self) -> Path:
        """The folder that is the browser's `/tmp`."""
        return self.session / CONFINED / "tmp"

    def exist(self) -> bool:
        return (self.session / CONFINED).exists()

    def create(self) -> None:
        """Makes the folders afresh, so that nothing is left in them from an earlier browser."""
        untrusted_files.remove(self.session / CONFINED)
        self.tmp.mkdir(parents=True)
        (self.session / UPLOADS).mkdir(exist_ok=True)

    def create_for_extension(self, number: int) -> Path:
        """Makes and returns a folder for what the browser writes beside an extension's files."""
        (folder := self.session / CONFINED / f"extension-{number}").mkdir()
        return folder

    def move_to(self, session: Path) -> None:
        """Moves the folders to another session's folder. Its browser goes on using them."""
        for name in (CONFINED, UPLOADS):
            (self.session / name).rename(session / name)

    def remove(self) -> None:
        untrusted_files.remove(self.session / CONFINED, ignore_errors=True)

    def download_names(self) -> list[str]:
        """Returns the names of the files in the browser's folder for downloads."""
        return untrusted_files.names_in(self.tmp, INNER_DOWNLOADS.relative_to(INNER_TMP))

    def take(self, inner: Path) -> Path:
        """Moves a file out of the browser's reach, and returns its new path, or raises OSError.

        `inner` is the browser's path for it. The next call replaces the file, if it is still there.
        """
        if not inner.is_relative_to(INNER_TMP) or "\0" in str(inner):
            raise OSError(errno.EACCES, f"it was not saved under {INNER_TMP}")
        taken = self.session / CONFINED / "taken"
        untrusted_files.move_out(self.tmp, inner.relative_to(INNER_TMP), taken)
        return taken
