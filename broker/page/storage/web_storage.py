"""A copy of the pages' local and session storage, kept current by the browser's events.

A copy can be saved while a page is stuck, and holds the origins that a login only passed through.
"""

import re

from ...cdp.connection import Json

Items = dict[str, str]
# By origin, the most recently changed last.
Origins = dict[str, Items]
# Each takes a page load to restore. Those that changed longer ago have long since reached the
# profile.
MOST_RESTORED = 50


def origin_of(url: str) -> str:
    """For URLs as the browser writes them. Empty if pages there have no storage to keep."""
    found = re.match(r"(https?://)(?:[^/?#@]*@)?([^/?#]+)", url)
    return found[1] + found[2] if found else ""


def storage_id(origin: str, local: bool) -> Json:
    return {"storageKey": f"{origin}/", "isLocalStorage": local}


def copy_of(origins: Origins) -> Origins:
    return {origin: dict(items) for origin, items in origins.items()}


def _forget_emptied(origins: Origins) -> None:
    """An empty one is kept only for as long as restoring would clear it."""
    for origin in [*origins][:-MOST_RESTORED]:
        if not origins[origin]:
            del origins[origin]


class Storage:
    def __init__(self) -> None:
        self.local: Origins = {}
        # By tab.
        self.session: dict[int, Origins] = {}
        # Rises with every change.
        self.version = 0

    def _origins(self, tab: int, local: bool) -> Origins:
        return self.local if local else self.session.setdefault(tab, {})

    def size(self, tab: int, origin: str) -> int:
        """In characters, of both areas."""
        areas = self.local.get(origin, {}), self.session.get(tab, {}).get(origin, {})
        return sum(len(key) + len(value) for items in areas for key, value in items.items())

    def changed(self, tab: int, event: str, params: Json) -> None:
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
        origins = self._origins(tab, local)
        if origins.get(origin, {}) != items:
            origins.pop(origin, None)
            origins[origin] = items
            self.version += 1
