"""The command line and environment that a browser is launched with."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import BadRequest, NoBrowser
from .locate import is_shell, locate

DEFAULT_VIEWPORT = (1280, 720)
# What a caller's environment may decide. The client sends these, where they are set.
CALLER_VARIABLES = frozenset(
    """BROWSERD_CHROMIUM BROWSERD_CHROMIUM_ARGS BROWSERD_SPARE PATH PLAYWRIGHT_BROWSERS_PATH
    DISPLAY WAYLAND_DISPLAY XAUTHORITY http_proxy https_proxy all_proxy no_proxy HTTP_PROXY
    HTTPS_PROXY ALL_PROXY NO_PROXY""".split()  # noqa: SIM905
)

_FLAGS = (
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--hide-crash-restore-bubble",
    "--disk-cache-size=268435456",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-search-engine-choice-screen",
    # No system keyring, which would ask a person for its password.
    "--password-store=basic",
    "--use-mock-keychain",
    # A container's /dev/shm is too small for a renderer.
    "--disable-dev-shm-usage",
    # Tabs that are not in front must keep time, and take input as soon as they have loaded.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--allow-pre-commit-input",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--disable-smooth-scrolling",
    # A page that has been left stays gone, and its numbers with it.
    "--disable-back-forward-cache",
)
_HEADLESS_FLAGS = (
    "--headless",
    "--mute-audio",
    # Nobody could answer a prompt, and a page would wait for ever.
    "--deny-permission-prompts",
    # A page that is granted the camera gets a test picture, and never the machine's own.
    "--use-fake-device-for-media-stream",
    "--hide-scrollbars",
    # Without a mouse, pages would switch off what they do on hover.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,"
    "primaryPointerType=4,availablePointerTypes=4",
)
_SHELL_FLAGS = (
    "--use-fake-ui-for-media-stream",
    # The shell would copy each page's console, secrets and all, to its log. It heeds a level only
    # if logging is asked for.
    "--enable-logging=stderr",
    "--log-level=2",
)
_PROXIED_FLAGS = (
    # Loopback would otherwise go round the proxy.
    "--proxy-bypass-list=<-loopback>",
    # So would UDP. Full Chromium and the shell each ignore the other's spelling.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # Only the proxy looks names up, so that a page cannot speak through DNS.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# These win over --proxy-server wherever they stand.
_RIVAL_FLAGS = ("no-proxy-server", "proxy-pac-url", "proxy-auto-detect")
_DISABLED_FEATURES = (
    "AutofillServerCommunication",
    "HttpsUpgrades",
    # On macOS, a Chrome that is killed would leave a copy of its whole app behind.
    "MacAppCodeSignClone",
    "MediaRouter",
    "OptimizationHints",
    "PaintHolding",
    "Prerender2",
    "Translate",
)
# Full Chromium loads the address bar's popups ahead of need, which doubles the cost of a launch.
_DISABLED_WITH_NO_WINDOW = ("WebUIOmniboxPopup", "WebUIOmniboxAimPopup")


@dataclass(frozen=True)
class Command:
    browser: str
    flags: list[str]
    environment: dict[str, str]

    def line(self, profile: Path, proxy_ports: Sequence[int] = ()) -> list[str]:
        """`proxy_ports` are the keeper's: for `http:` URLs, and for all others."""
        flags = self.flags
        if proxy_ports:
            plain, other = (f"socks5://127.0.0.1:{port}" for port in proxy_ports)
            # Nothing after a bare `--` would be read as a flag.
            flags = [flag for flag in flags if flag != "--"]
            flags = [flag for flag in flags if not flag.lstrip("-").startswith(_RIVAL_FLAGS)]
            flags += [f"--proxy-server=http={plain};socks={other}", *_PROXIED_FLAGS]
        return [self.browser, f"--user-data-dir={profile}", *flags, "about:blank"]


def sandboxed() -> bool:
    """Chromium refuses to start its sandbox as root."""
    return os.geteuid() != 0


def own_environment() -> dict[str, str]:
    # Those open a fleet's store.
    return {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}


def build(
    variables: Mapping[str, str], headed: bool, size: tuple[int, int], needs_full: bool = False
) -> Command:
    """`variables` are the caller's; those that it may decide replace the broker's own."""
    environment = own_environment()
    environment.update((key, variables[key]) for key in CALLER_VARIABLES & variables.keys())
    browser = locate(environment, headed or needs_full)
    if needs_full and is_shell(browser):
        browser = locate(environment | {"BROWSERD_CHROMIUM": ""}, needs_full)
    if headed:
        _require_display(browser, environment)
    try:
        extra = shlex.split(environment.get("BROWSERD_CHROMIUM_ARGS", ""))
    except ValueError as error:
        raise BadRequest(problem=f"BROWSERD_CHROMIUM_ARGS cannot be split: {error}") from error
    disabled = [*_DISABLED_FEATURES, *(() if headed else _DISABLED_WITH_NO_WINDOW)]
    # Chromium heeds only the last of a repeated flag.
    features = [
        prefix + ",".join([*ours, *(f.removeprefix(prefix) for f in extra if f.startswith(prefix))])
        for prefix, ours in (
            ("--enable-features=", ["WebMCP"]),
            ("--disable-features=", disabled),
        )
    ]
    flags = [
        *_FLAGS,
        *(() if headed else _HEADLESS_FLAGS),
        *(_SHELL_FLAGS if is_shell(browser) else ()),
        *(("--enable-unsafe-extension-debugging",) if needs_full else ()),
        *(() if sandboxed() else ("--no-sandbox",)),
        f"--window-size={size[0]},{size[1]}",
        *extra,
        *features,
    ]
    return Command(browser, flags, environment)


def _require_display(browser: str, environment: Mapping[str, str]) -> None:
    if is_shell(browser):
        raise NoBrowser(
            problem=f"{browser} cannot show a window",
            fix="Set BROWSERD_CHROMIUM to a full Chromium, or leave out --headed.",
        )
    if sys.platform == "linux" and not any(map(environment.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise NoBrowser(
            problem="--headed needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set",
            fix="Set one, or leave out --headed.",
        )
