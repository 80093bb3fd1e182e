"""The permissions that a session grants or denies, and those that its pages ask for."""

from collections.abc import Iterable

from browserd.v1 import event_pb2
from browserd.v1.control_pb2 import Emulation

from ...cdp.connection import Json
from ..reporting.journal import Journal

NAMES = (
    "camera",
    "clipboard-read",
    "clipboard-write",
    "geolocation",
    "idle-detection",
    "local-fonts",
    "microphone",
    "midi",
    "notifications",
    "window-management",
)

# Chromium has split the first of these into the other two, and refuses a name that it lacks.
_LOCAL_NETWORK = ("local-network-access", "local-network", "loopback-network")


def _effective_permissions(emulation: Emulation, is_headless: bool) -> dict[str, bool]:
    """Returns whether each permission is granted, by default or by the caller."""
    implied = {
        "clipboard-write": True,
        "clipboard-read": is_headless,
        "geolocation": emulation.HasField("place"),
    }
    return {name: True for name in implied if implied[name]} | dict(emulation.permissions)


def commands(emulation: Emulation, is_headless: bool) -> list[tuple[str, Json]]:
    """Returns the CDP commands that set the session's permissions.

    A window's clipboard is the desktop's, which a page must not read unasked.
    """
    # Chromium asks for all MIDI under this one permission.
    details = {"midi": {"sysex": True}}
    return [("Browser.resetPermissions", {})] + [
        (
            "Browser.setPermission",
            {
                "permission": {"name": name, **details.get(name, {})},
                "setting": "granted" if is_granted else "denied",
            },
        )
        for name, is_granted in _effective_permissions(emulation, is_headless).items()
    ]


def for_local_page(origin: str) -> list[tuple[str, Json]]:
    """Returns the commands that let a local page call this machine, as a `file:` page may.

    Chromium would otherwise take it for a public site.
    """
    return [
        (
            "Browser.setPermission",
            {"permission": {"name": name}, "setting": "granted", "origin": origin},
        )
        for name in _LOCAL_NETWORK
    ]


def report(journal: Journal, emulation: Emulation, asked: Iterable[str]) -> None:
    """Adds an event for each permission that a page asked for and cannot use."""
    for name in asked:
        if name not in NAMES:
            continue
        text = (
            f"permission {name} was asked for, and is not granted: session emulate --allow {name}"
        )
        if _effective_permissions(emulation, False).get(name):
            if name != "geolocation" or emulation.HasField("place"):
                continue
            text = f"permission {name} is granted, but no place is set: session emulate"
        if name == "geolocation" and not emulation.HasField("place"):
            text += " --place LAT,LON"
        journal.add(event_pb2.EVENT_KIND_PERMISSION, text, permission=name)
