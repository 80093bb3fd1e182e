"""Chooses the browser to launch."""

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

INSTALL = (
    "Install one (`apt install chromium`, or `playwright install chromium`), "
    "or set BROWSERD_CHROMIUM to its path."
)


def locate(environment: Mapping[str, str], headed: bool) -> str:
    """The headless shell comes first where it will do: it starts faster, in less memory."""
    path = environment.get("PATH", os.defpath)
    if chosen := environment.get("BROWSERD_CHROMIUM"):
        if found := shutil.which(chosen, path=path):
            return found
        raise NoBrowser(
            problem=f"BROWSERD_CHROMIUM is {chosen}, which is not a program that can be run",
            fix="Set it to a Chromium's path, or unset it.",
        )
    for candidate in _candidates(environment, headed):
        if found := shutil.which(candidate, path=path):
            return found
    kind = "no browser that can show a window" if headed else "no Chromium"
    raise NoBrowser(problem=f"{kind} was found on PATH or among Playwright's", fix=INSTALL)


def _candidates(environment: Mapping[str, str], headed: bool) -> Iterator[str]:
    yield from _FULL if headed else _SHELLS + _FULL
    home = Path(environment.get("HOME", "/"))
    cache = Path(environment.get("XDG_CACHE_HOME") or home / ".cache")
    if sys.platform == "darwin":
        yield from (f"/Applications/{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS)
        cache = home / "Library/Caches"
    downloads = Path(environment.get("PLAYWRIGHT_BROWSERS_PATH") or cache / "ms-playwright")
    for pattern in _PLAYWRIGHT_FULL if headed else _PLAYWRIGHT_SHELLS + _PLAYWRIGHT_FULL:
        yield from map(str, sorted(downloads.glob(pattern), reverse=True))


def is_shell(browser: str) -> bool:
    return "headless" in Path(browser).name
