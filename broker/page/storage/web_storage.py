"""A copy of the pages' local and session storage, kept current by the browser's events.

A copy can be saved while a page is stuck, and holds the origins that a login only passed through.
"""

import re

from ...cdp.connection import Json

Items = dict[str, str]
# This has the items of each origin, with the most recently changed origin last.
Origins = dict[str, Items]
# Only this many origins are restored, since each takes a page load. Chromium has already written
# those that changed earlier to the profile on disk.
MAX_RESTORED = 50


def split_origin(url: str) -> tuple[str, str]:
    """Returns a URL's origin as the browser writes it, and what follows the host and port.

    Any login is in neither part. A URL that is not http or https has the origin "".
    """
    found = re.match(r"(https?://)(?:[^/?#]*@)?([^/?#]+)", url)
    return (found[1] + found[2], url[found.end() :]) if found else ("", url)


def origin_of(url: str) -> str:
    """Returns the origin of an http or https URL, and "" for any other URL."""
    return split_origin(url)[0]


def storage_id(origin: str, local: bool) -> Json:
    return {"storageKey": f"{origin}/", "isLocalStorage": local}


def copy_of(origins: Origins) -> Origins:
    return {origin: dict(items) for origin, items in origins.items()}


def _forget_emptied(origins: Origins) -> None:
    """Drops the empty origins that are too old for restoring to clear them."""
    for origin in [*origins][:-MAX_RESTORED]:
        if not origins[origin]:
            del origins[origin]


class Storage:
    def __init__(self) -> None:
        self.local: Origins = {}
        # This has the session storage of each tab, by the tab's number.
        self.session: dict[int, Origins] = {}
        # This rises with every change.
        self.version = 0

    def _origins(self, tab: int, local: bool) -> Origins:
        return self.local if local else self.session.setdefault(tab, {})

    def size(self, tab: int, origin: str) -> int:
        """Returns the characters in an origin's local storage and a tab's session storage."""
        areas = self.local.get(origin, {}), self.session.get(tab, {}).get(origin, {})
        return sum(len(key) + len(value) for items in areas for key, value in items.items())

    def changed(self, tab: int, event: str, params: Json) -> None:
        """Applies a DOMStorage event to the copy."""
        area = params["storageId"]
        origin = origin_of(area["storageKey"])
        # A frame from another site has storage that is partitioned by the site around it.
        if area["storageKey"] != f"{origin}/":
            return
        origins = self._origins(tab, area["isLocalStorage"])
        if origin not in origins:
            _forget_emptied(origins)
        items = origins[origin] = origins.pop(origin, {})
        if event == "domStorageItemsCleared":
            items.clear()
        elif event == "domStorageItemRemoved":
            items.pop(params["key"], None)
        else:
            items[params["key"]] = params["newValue"]
        self.version += 1

    def replace(self, tab: int, local: bool, origin: str, items: Items) -> None:
        """Sets all the items of an origin's local storage, or of its session storage in a tab."""
        origins = self._origins(tab, local)
        if origins.get(origin, {}) != items:
            origins.pop(origin, None)
            origins[origin] = items
            self.version += 1
