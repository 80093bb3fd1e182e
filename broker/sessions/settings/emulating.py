"""Merges, checks, masks and prints a session's emulation: its device, locale, headers and so on."""

import re
from typing import Literal

import msgspec

from browserd.v1.control_pb2 import Emulation, Place
from browserd.v1.session_pb2 import Viewport

from ...cdp.connection import Json
from ...children import run_python
from ...chromium.command import own_environment
from ...errors import BadRequest
from ...errors.control import NoDeviceList
from ...page.network import permissions
from ...page.network.overrides import NETWORKS
from ...page.reporting.credentials import holds_credential
from ...page.reporting.folding import folded_words
from ...page.reporting.grammar import inline, quoted
from ...page.reporting.spellings import MASK
from ...page.storage.web_storage import origin_of
from ...page.tabs.tab import Tab

_VIEWPORT_SIDE_PIXELS = range(100, 10_001)
_MAX_BYTES = 64 << 10
_LIST_DEVICES = """
import json
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    print(json.dumps(playwright.devices))
"""
_devices: dict[str, Json] = {}
_EXAMPLES: dict[Literal["locale", "timezone"], str] = {"locale": "de-DE", "timezone": "Asia/Tokyo"}


def check_viewport(viewport: Viewport) -> None:
    if viewport.width not in _VIEWPORT_SIDE_PIXELS or viewport.height not in _VIEWPORT_SIDE_PIXELS:
        raise BadRequest(problem="each side of the viewport must be from 100 to 10000")


def check_headers(headers: dict[str, str]) -> None:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.A) or re.search("[\0\r\n]", value):
            raise BadRequest(
                problem="a header needs a name with no spaces, and a value of one line"
            )


async def _device(name: str) -> Emulation:
    """Returns the emulation of one of Playwright's devices, or with no name, one that clears it.

    The list is read once, by a child process, since Playwright's driver is too heavy to keep
    running.
    """
    if not name:
        return Emulation(device="", viewport=Viewport(), scale=0, mobile=False, user_agent="")
    if not _devices:
        if (listed := await run_python("-c", _LIST_DEVICES, environment=own_environment())) is None:
            raise NoDeviceList
        _devices.update(msgspec.json.decode(listed))
    known = {"".join(folded_words(device_name)): device_name for device_name in _devices}
    if not (canonical_name := known.get(folded_name := "".join(folded_words(name)))):
        similar = [
            device_name
            for key, device_name in known.items()
            if key[:4] == folded_name[:4] and "landscape" not in key
        ]
        examples = ", ".join(
            similar[-8:] or ["iPhone 15", "Pixel 7", "iPad Mini", "Desktop Chrome"]
        )
        raise BadRequest(
            problem=f"{quoted(name, 60)} is not one of Playwright's devices, such as {examples}"
        )
    found = _devices[canonical_name]
    return Emulation(
        device=canonical_name,
        viewport=Viewport(**found["viewport"]),
        scale=found["device_scale_factor"],
        mobile=found["is_mobile"],
        user_agent=found["user_agent"],
    )


async def changed(current: Emulation, changes: Emulation, tab: Tab) -> Emulation:
    """Returns `current` with `changes` applied and checked. It modifies `changes`.

    A device is applied first, so that the other changes override it. An empty value removes a
    setting or a header, so the result has no field that is set but empty. `tab` gives the default
    origin for headers and logins.
    """
    wanted = Emulation()
    wanted.CopyFrom(current)
    _assign_header_origins(wanted, changes, tab)
    layers = [changes]
    if changes.HasField("device"):
        layers.insert(0, await _device(changes.device))
        changes.ClearField("device")
    for layer in layers:
        # These are replaced whole, whereas `MergeFrom` would merge their fields.
        for name in ("viewport", "place", "http_auth"):
            if layer.HasField(name):
                wanted.ClearField(name)
        named = {name.lower() for name in (*layer.headers, *layer.secret_headers)}
        for headers in (wanted.headers, wanted.secret_headers):
            for name in [name for name in headers if name.lower() in named]:
                del headers[name]
        wanted.MergeFrom(layer)
    latest = {(header.origin, header.name.lower()): header for header in wanted.origin_headers}
    kept = Emulation(origin_headers=[header for header in latest.values() if header.value])
    wanted.ClearField("origin_headers")
    wanted.MergeFrom(kept)
    for headers in (wanted.headers, wanted.secret_headers):
        for name in [name for name, value in headers.items() if not value]:
            del headers[name]
    for field, value in wanted.ListFields():
        if not (value.ListFields() if hasattr(value, "ListFields") else value):
            wanted.ClearField(field.name)  # type: ignore[arg-type]
    await _check(wanted, changes, tab)
    return wanted


def _assign_header_origins(wanted: Emulation, changes: Emulation, tab: Tab) -> None:
    """Gives each header in `changes.origin_headers` its origin, which by default is the tab's.

    The origin stays empty until the tab has one. A header for the origin `*`, or with neither
    origin nor value, is moved to the headers for all origins. Those of its name in `wanted` are
    then emptied, which removes them.
    """
    given = Emulation(origin_headers=changes.origin_headers).origin_headers
    changes.ClearField("origin_headers")
    for header in given:
        check_headers({header.name: header.value})
        origin = header.origin.strip()
        if origin == "*" or not (origin or header.value):
            everywhere = changes.secret_headers if header.secret else changes.headers
            everywhere[header.name] = header.value
            for earlier in wanted.origin_headers:
                if earlier.name.lower() == header.name.lower():
                    earlier.value = ""
        else:
            own = origin_of(tab.url.removeprefix("blob:"))
            header.origin = _normalized_origin(origin, "a header for one origin") if origin else own
            changes.origin_headers.append(header)


def _normalized_origin(url: str, what: str) -> str:
    """Returns a URL's origin without a default port. `what` names the setting in an error."""
    if not (origin := origin_of(url.strip().lower())):
        raise BadRequest(problem=f"{what} needs its site: give --origin, as https://example.com")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin)


async def _check(wanted: Emulation, changes: Emulation, tab: Tab) -> None:
    """Raises BadRequest for an invalid setting, and normalizes origins, locale and timezone."""
    if wanted.HasField("viewport"):
        check_viewport(wanted.viewport)
    check_headers({**wanted.headers, **wanted.secret_headers, "User-Agent": wanted.user_agent})
    problems = {
        "the emulation is over its limit of 64 KiB": wanted.ByteSize() > _MAX_BYTES,
        "the scale must be above 0, and 10 at most": not 0 <= wanted.scale <= 10,
        "the colour scheme must be light or dark": wanted.color_scheme not in ("", "light", "dark"),
        f"the network must be one of {', '.join(NETWORKS)}": wanted.network not in ("", *NETWORKS),
        "the processor can be from 1 to 20 times slower": not 1 <= (wanted.cpu_slowdown or 1) <= 20,
        "a latitude is from -90 to 90, and a longitude from -180 to 180": not (
            abs(wanted.place.latitude) <= 90 and abs(wanted.place.longitude) <= 180
        ),
    }
    for name in wanted.permissions.keys() - set(permissions.NAMES):
        known = ", ".join(permissions.NAMES)
        raise BadRequest(problem=f"{quoted(name, 60)} is not one of the permissions: {known}")
    for problem in filter(problems.get, problems):
        raise BadRequest(problem=problem)
    if wanted.HasField("http_auth"):
        wanted.http_auth.origin = _normalized_origin(
            wanted.http_auth.origin.strip() or tab.url, "a login"
        )
    for name, example in _EXAMPLES.items():
        if given := getattr(changes, name):
            if not (canonical_name := await tab.main.page.canonical(name, given.strip())):
                raise BadRequest(problem=f"{quoted(given, 60)} is not a {name} such as {example}")
            setattr(wanted, name, canonical_name)


def masked(emulation: Emulation) -> Emulation:
    """Returns a copy in which passwords and secret headers are masked."""
    shown = Emulation()
    shown.CopyFrom(emulation)
    shown.headers.update({name: MASK for name in shown.headers if holds_credential(name)})
    shown.secret_headers.update(dict.fromkeys(shown.secret_headers, MASK))
    for header in shown.origin_headers:
        if header.secret or holds_credential(header.name):
            header.value = MASK
    if shown.HasField("http_auth"):
        shown.http_auth.password = MASK
    return shown


def secrets_in(emulation: Emulation) -> Emulation:
    """Returns only the parts of the emulation that `masked` hides."""
    found = Emulation(secret_headers=emulation.secret_headers)
    found.headers.update({k: v for k, v in emulation.headers.items() if holds_credential(k)})
    found.origin_headers.extend(
        header
        for header in emulation.origin_headers
        if header.secret or holds_credential(header.name)
    )
    if emulation.HasField("http_auth"):
        found.http_auth.CopyFrom(emulation.http_auth)
    return found


def without_secrets(emulation: Emulation) -> Emulation:
    """Returns changes that turn any emulation into this one, but leave its secrets as they are."""
    hidden = secrets_in(emulation)
    plain = Emulation(viewport=Viewport(), place=Place())
    for field in Emulation.DESCRIPTOR.fields:
        if field.has_presence and not field.message_type:
            setattr(plain, field.name, field.default_value)
    plain.MergeFrom(emulation)
    for name in ("secret_headers", "http_auth", "origin_headers"):
        plain.ClearField(name)
    for name in hidden.headers:
        del plain.headers[name]
    plain.origin_headers.extend(
        header for header in emulation.origin_headers if header not in hidden.origin_headers
    )
    return plain


def describe(shown: Emulation) -> str:
    """Returns the emulation as text, with a line for each setting."""
    size, place, login = shown.viewport, shown.place, shown.http_auth
    facts = [
        ("device", shown.device),
        ("viewport", f"{size.width}x{size.height}" if shown.HasField("viewport") else ""),
        ("scale", f"{shown.scale:g}" if shown.scale else ""),
        ("mobile", "yes" if shown.mobile else ""),
        ("user-agent", shown.user_agent),
        ("locale", shown.locale),
        ("timezone", shown.timezone),
        ("place", f"{place.latitude},{place.longitude}" if shown.HasField("place") else ""),
        ("color-scheme", shown.color_scheme),
        ("network", shown.network),
        ("cpu", f"{shown.cpu_slowdown:g} times slower" if shown.cpu_slowdown > 1 else ""),
        ("offline", "yes" if shown.offline else ""),
        *(
            ("header", f"{k}: {v}")
            for k, v in sorted({**shown.headers, **shown.secret_headers}.items())
        ),
        *(
            (
                "header",
                f"{header.name}: {header.value} at {header.origin or 'the first origin opened'}",
            )
            for header in shown.origin_headers
        ),
        *(
            ("allow" if is_granted else "deny", name)
            for name, is_granted in sorted(shown.permissions.items())
        ),
        ("auth", f"{login.username} at {login.origin}" if shown.HasField("http_auth") else ""),
    ]
    return (
        "\n".join(f"{name}: {inline(value)}" for name, value in facts if value) or "(no emulation)"
    )
