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
# These variables decide which browser is launched, and with which further flags.
BROWSER_VARIABLES = frozenset(
    {"BROWSERD_CHROMIUM", "BROWSERD_CHROMIUM_ARGS", "PATH", "PLAYWRIGHT_BROWSERS_PATH"}
)
PROXY_VARIABLES = frozenset(
    {"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}
)
# A caller's environment may decide these variables. The client sends those that are set.
CALLER_VARIABLES = BROWSER_VARIABLES.union(
    PROXY_VARIABLES,
    {"BROWSERD_SPARE", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "no_proxy", "NO_PROXY"},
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
    # These avoid the system keyring, which would ask a person for its password.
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
    # Going back must load the page anew, so that its old element numbers stay invalid.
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
    # The headless shell would copy each page's console, with any secrets, to its log. It obeys
    # --log-level only if --enable-logging is given too.
    "--enable-logging=stderr",
    "--log-level=2",
)
_PROXIED_FLAGS = (
    # Loopback would otherwise go round the proxy.
    "--proxy-bypass-list=<-loopback>",
    # UDP would also go round the proxy. Full Chromium and the shell each ignore the other's flag.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # Only the proxy resolves names, so that a page cannot leak data through DNS queries.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# These flags override --proxy-server, wherever they are on the command line.
_CONFLICTING_PROXY_FLAGS = ("no-proxy-server", "proxy-pac-url", "proxy-auto-detect")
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
# These features send requests from outside any page or worker, where the gate does not see them.
_DISABLED_WITH_A_GATE = (
    "BackgroundFetch",
    "ConversionMeasurement",
    "DeviceBoundSessions",
    "FedCm",
    "InterestGroupStorage",
    "NetworkErrorLogging",
    "PrivateAggregationApi",
    "Reporting",
)
# Under a gate, the keeper opens the first tab.
_NO_FIRST_TAB = "--no-startup-window"
# These flags of a caller's would open a way round the gate, or run pages before it.
_FLAGS_AROUND_A_GATE = ("remote-debugging-", "load-extension", "restore-last-session", "app=")
# Full Chromium loads the address bar's popups ahead of need, which doubles the cost of a launch.
_DISABLED_WITH_NO_WINDOW = ("WebUIOmniboxPopup", "WebUIOmniboxAimPopup")


@dataclass(frozen=True)
class Command:
    """A browser's path, with the flags and the environment to launch it with."""

    browser: str
    flags: list[str]
    environment: dict[str, str]

    def line(self, profile: Path, proxy_ports: Sequence[int] = ()) -> list[str]:
        """Returns the full command line.

        `proxy_ports` are the keeper's ports: for `http:` URLs, for any `https:` URLs that are kept
        apart from WebSockets, and for all the rest.
        """
        flags = self.flags
        if proxy_ports:
            schemes = [*("http", "https")[: len(proxy_ports) - 1], "socks"]
            proxies = ";".join(
                f"{scheme}=socks5://127.0.0.1:{port}"
                for scheme, port in zip(schemes, proxy_ports, strict=True)
            )
            # Nothing after a bare `--` would be read as a flag.
            flags = [flag for flag in flags if flag != "--"]
            flags = [
                flag for flag in flags if not flag.lstrip("-").startswith(_CONFLICTING_PROXY_FLAGS)
            ]
            flags += [f"--proxy-server={proxies}", *_PROXIED_FLAGS]
        first_tab = [] if _NO_FIRST_TAB in flags else ["about:blank"]
        return [self.browser, f"--user-data-dir={profile}", *flags, *first_tab]


def sandboxed() -> bool:
    """Returns whether Chromium can use its sandbox, which it refuses to start as root."""
    return os.geteuid() != 0


def own_environment() -> dict[str, str]:
    """Returns the broker's environment without its credentials, for a child process."""
    # The AWS variables give access to a fleet's store.
    return {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}


def build(
    variables: Mapping[str, str],
    headed: bool,
    size: tuple[int, int],
    needs_full: bool = False,
    gates_writes: bool = False,
) -> Command:
    """Chooses a browser, and returns its command.

    `variables` are the caller's environment, of which CALLER_VARIABLES replace the broker's own.

    `size` is the window's width and height. `needs_full` rules out the headless shell, which
    supports neither extensions nor extra certificate authorities. `gates_writes` turns off what the
    keeper's gate on writes would not see.
    """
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
    if gates_writes:
        disabled += _DISABLED_WITH_A_GATE
        # A word that is no flag would be opened as a URL, and `--` would hide the later flags.
        extra = [flag for flag in extra if flag.startswith("-") and flag != "--"]
        extra = [flag for flag in extra if not flag.lstrip("-").startswith(_FLAGS_AROUND_A_GATE)]
        extra += [_NO_FIRST_TAB, "--disable-blink-features=BackgroundFetch"]
    # Chromium obeys only the last of a repeated flag, so our features and the caller's are merged.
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
    """Raises NoBrowser unless the browser can show a window, and has a display to show it on."""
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
