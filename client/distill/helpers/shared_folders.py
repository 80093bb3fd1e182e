"""Serves a page that was given --share-folder. Under `file:`, it could not read its folder."""

import pathlib
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Page, Route


def share_folder(page: Page, origin: str, shared: str) -> None:
    """Serves the folder at that origin, without its dotfiles or anything outside it."""
    folder = pathlib.Path(shared)

    def serve(route: Route) -> None:
        name = unquote(urlsplit(route.request.url).path)
        path = pathlib.Path(name + "index.html" if name.endswith("/") else name)
        path = (path if path.is_relative_to(folder) else folder / str(path).lstrip("/")).resolve()
        parts = path.relative_to(folder).parts if path.is_relative_to(folder) else ("..",)
        if path.is_file() and not any(part.startswith(".") for part in parts):
            route.fulfill(path=path)
        else:
            route.fulfill(status=404)

    page.context.route(f"{origin}/**", serve)
    page.context.grant_permissions(["local-network-access"], origin=origin)
