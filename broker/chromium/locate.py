"""Chooses the browser to launch."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..errors import NoBrowser

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome")
_MAC_APPS = ("Chromium", "Google Chrome")
_PLAYWRIGHT_SHELLS = ("chromium_headless_shell-*/*/*headless?shell",)
_PLAYWRIGHT_FULL = ("chromium-*/*/chrome", "chromium-*/*/*.app/Contents/MacOS/*")

INSTALL = "`session install-browser` downloads one; or set BROWSERD_CHROMIUM to a Chromium's path."
_SNAP = "a snap, which cannot use browserd's folders"


def locate(environment: Mapping[str, str], needs_full: bool, platform: str = sys.platform) -> str:
    """Returns the path of the browser to launch, or raises NoBrowser.

    The headless shell comes first where it will do, since it starts faster, in less memory.
    """
    path = environment.get("PATH", os.defpath)
    if chosen := environment.get("BROWSERD_CHROMIUM"):
        if (found := shutil.which(chosen, path=path)) and not _is_snap(found):
            return found
        raise NoBrowser(
            problem=f"BROWSERD_CHROMIUM is {chosen}, which is "
            + (_SNAP if found else "not a program that can be run"),
            fix="Set it to a Chromium's path, or unset it." + (f" {INSTALL}" if found else ""),
        )
    snap = ""
    for candidate in _candidates(environment, needs_full, platform):
        if found := shutil.which(candidate, path=path):
            if not _is_snap(found):
                return found
            snap = f", except {found}: that is {_SNAP}"
    kind = "no full Chromium" if needs_full else "no Chromium"
    raise NoBrowser(problem=f"{kind} was found on PATH or among Playwright's{snap}", fix=INSTALL)


def _candidates(environment: Mapping[str, str], needs_full: bool, platform: str) -> Iterator[str]:
    """Yields the names and paths of browsers, in order of preference."""
    home = Path(environment.get("HOME", "/"))
    cache = Path(environment.get("XDG_CACHE_HOME") or home / ".cache")
    cache = home / "Library/Caches" if platform == "darwin" else cache
    downloads = Path(environment.get("PLAYWRIGHT_BROWSERS_PATH") or cache / "ms-playwright")

    def downloaded() -> Iterator[str]:
        for pattern in _PLAYWRIGHT_FULL if needs_full else _PLAYWRIGHT_SHELLS + _PLAYWRIGHT_FULL:
            yield from map(str, sorted(downloads.glob(pattern), reverse=True))

    yield from () if needs_full else _SHELLS
    if platform == "darwin":
        # While a second Chrome.app runs, the user's links and Dock icon may lead to it.
        yield from downloaded()
        yield from _FULL
        yield from (f"/Applications/{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS)
    else:
        # Under AppArmor, only a browser from a package can start its sandbox.
        yield from _FULL
        yield from downloaded()


def _is_snap(program: str) -> bool:
    """Returns whether a program is a snap, or a script that runs one, as Ubuntu's is."""
    with contextlib.suppress(OSError), open(program, "rb") as file:
        start = file.read(8192)
        is_wrapper = start.startswith(b"#!") and b"/snap/bin/" in start
        return is_wrapper or "/snap/" in program or Path(program).resolve().name == "snap"
    return False


def is_shell(browser: str) -> bool:
    """Returns whether the browser is Chromium's headless shell, and not a full Chromium."""
    return "headless" in Path(browser).name
