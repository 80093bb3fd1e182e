"""Makes Chromium trust extra certificate authorities, by editing its profile's preferences."""

import contextlib
from pathlib import Path
from typing import Any

import msgspec

from .. import untrusted_files

_PREFERENCES = Path("Default/Preferences")
_MAX_BYTES = 64 << 20


def trust(data: Path, certificates: tuple[str, ...]) -> None:
    """Makes the profile in the folder `data` trust exactly these extra certificates.

    Each is DER, encoded in base64. They replace any that an earlier session added.
    """
    preferences: dict[str, Any] = {}
    with contextlib.suppress(OSError, ValueError, RecursionError):
        stored = untrusted_files.read(data, _PREFERENCES, _MAX_BYTES)
        preferences = msgspec.json.decode(stored, type=dict[str, Any])
    if not isinstance(section := preferences.get("certificates"), dict):
        section = preferences["certificates"] = {}
    if section.get("ca_certificates", []) != [*certificates]:
        section["ca_certificates"] = certificates
        untrusted_files.write(data, _PREFERENCES, msgspec.json.encode(preferences))
