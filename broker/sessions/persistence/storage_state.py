"""Reads and writes logins in Playwright's storage-state format."""

import json
from typing import Any, NamedTuple

from ...cdp.connection import Json
from ...errors import BadState
from ...page.reporting.grammar import count, inline, quoted
from ...page.storage.web_storage import Origins, origin_of

# IndexedDB, by origin.
Databases = dict[str, list[Json]]

_SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None"}
_KINDS = {str: "text", list: "a list", dict: "an object", bool: "true or false"}


class State(NamedTuple):
    cookies: list[Json]
    local_storage: Origins
    databases: Databases
    # These phrases name whatever else the file holds.
    unread: list[str]


def write(cookies: list[Json], local_storage: Origins, databases: Databases | None = None) -> bytes:
    """Returns the cookies and the storage as the content of a storage-state file."""
    origins = []
    for origin in dict.fromkeys([*local_storage, *(databases or ())]):
        items = [{"name": k, "value": v} for k, v in local_storage.get(origin, {}).items()]
        stored = {"indexedDB": databases[origin]} if databases and databases.get(origin) else {}
        if items or stored:
            origins.append({"origin": origin, "localStorage": items, **stored})
    state = {"cookies": list(map(_exported, cookies)), "origins": origins}
    # Half of a surrogate pair is then written as JSON's own escape for it.
    return json.dumps(state, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _exported(cookie: Json) -> Json:
    """Converts a cookie from CDP's form to Playwright's."""
    fields = {
        key: cookie[key]
        for key in ("name", "value", "domain", "path", "expires", "httpOnly", "secure")
    }
    fields["sameSite"] = cookie.get("sameSite", "Lax")
    if partition := cookie.get("partitionKey"):
        fields["partitionKey"] = partition["topLevelSite"]
        fields["_crHasCrossSiteAncestor"] = partition["hasCrossSiteAncestor"]
    return fields


def _field(holder: object, where: str, key: str, kind: type, default: object = None) -> Any:
    """Returns `holder[key]`, or raises BadState if it is not of that kind.

    No value is repeated in an error, since any may be a secret.

    `where` names `holder` in the error. `default` stands in for a value that is missing or null.
    """
    if not isinstance(holder, dict):
        raise BadState(problem=f"{where} must be an object")
    value = default if holder.get(key) is None else holder[key]
    if not isinstance(value, kind):
        raise BadState(problem=f'"{key}" of {where} must be {_KINDS[kind]}')
    return value


def _imported(cookie: Any, where: str) -> Json:
    """Checks a cookie in Playwright's form, and converts it to CDP's.

    `where` names it in errors.
    """
    fields = {key: _field(cookie, where, key, str) for key in ("name", "value")}
    if "url" in cookie and "domain" not in cookie:
        fields["url"] = _field(cookie, where, "url", str)
    else:
        fields |= {
            "domain": _field(cookie, where, "domain", str),
            "path": _field(cookie, where, "path", str, "/"),
        }
    fields |= {key: _field(cookie, where, key, bool, False) for key in ("httpOnly", "secure")}
    fields["expires"] = -1 if cookie.get("expires") is None else cookie["expires"]
    if not isinstance(fields["expires"], int | float) or not -1 <= fields["expires"] < 1e12:
        raise BadState(problem=f'"expires" of {where} must be -1, or seconds since 1970')
    if not (same_site := _SAME_SITE.get(_field(cookie, where, "sameSite", str, "Lax").lower())):
        raise BadState(problem=f'"sameSite" of {where} must be Strict, Lax or None')
    if site := _field(cookie, where, "partitionKey", str, ""):
        cross_site = _field(cookie, where, "_crHasCrossSiteAncestor", bool, True)
        fields["partitionKey"] = {"topLevelSite": site, "hasCrossSiteAncestor": cross_site}
    return fields | {"sameSite": same_site}


def _unread(holder: Json, known: set[str]) -> list[str]:
    """Names each field that holds something, other than those that are `known`."""
    names = []
    for key, value in holder.items():
        if key in known or not value:
            continue
        if key == "credentials" and isinstance(value, list):
            names.append(f'{count(len(value), "passkey")} in "credentials"')
        else:
            names.append('the files in "opfs"' if key == "opfs" else quoted(key, 40))
    return names


def read(data: bytes) -> State:
    """Parses a storage-state file."""
    try:
        state = json.loads(data)
    except json.JSONDecodeError as error:
        raise BadState(
            problem=f"{error.msg.lower()} at line {error.lineno}, column {error.colno}"
        ) from None
    except (ValueError, RecursionError):
        raise BadState(
            problem="it is not JSON in a Unicode encoding, or is nested too deeply"
        ) from None
    if not isinstance(state, dict) or not state.keys() & {"cookies", "origins"}:
        raise BadState(problem='it must be an object with "cookies" or "origins"')
    listed = _field(state, "the state", "cookies", list, [])
    cookies = [_imported(cookie, f"cookie {n}") for n, cookie in enumerate(listed, 1)]
    origins: Origins = {}
    databases: Databases = {}
    unread = _unread(state, {"cookies", "origins"})
    entries = _field(state, "the state", "origins", list, [])
    for n, entry in enumerate(entries, 1):
        if not (origin := origin_of(_field(entry, f"origin {n}", "origin", str).strip().lower())):
            raise BadState(problem=f"origin {n} must begin with http:// or https://")
        for item in _field(entry, f"origin {n}", "localStorage", list, []):
            name, value = (
                _field(item, f"an item of origin {n}", key, str) for key in ("name", "value")
            )
            origins.setdefault(origin, {})[name] = value
        if stored := _field(entry, f"origin {n}", "indexedDB", list, []):
            databases[origin] = stored
        names = _unread(entry, {"origin", "localStorage", "indexedDB"})
        unread += [f"{name} of {inline(origin)}" for name in names]
    try:
        # A key or value in storage may hold half of a surrogate pair, but a cookie or origin may
        # not.
        json.dumps([cookies, *origins, *databases, *unread], ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise BadState(problem="a cookie or an origin is not in a Unicode encoding") from None
    return State(cookies, origins, databases, unread)
