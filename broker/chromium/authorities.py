"""Has a full Chromium trust further certificate authorities, by its profile's preferences."""

import contextlib
from pathlib import Path

import orjson


def trust(data: Path, certificates: tuple[str, ...]) -> None:
    """Exactly these, which are in DER and base64. A profile forgets those of earlier sessions."""
    path, preferences = data / "Default/Preferences", {}
    with contextlib.suppress(OSError, ValueError):
        preferences = orjson.loads(path.read_bytes())
    section = preferences.setdefault("certificates", {})
    if section.get("ca_certificates", []) != [*certificates]:
        section["ca_certificates"] = certificates
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(orjson.dumps(preferences))
