"""Opens a page that was given --share-folder. Under `file:`, it could not read its folder."""

import hashlib
import posixpath
from urllib.parse import unquote, urlsplit

from .source import literal

MODULES = {"pathlib", "urllib.parse"}
HELPER = '''def share_folder(page, origin, folder):
    """Serves the folder at that origin, without its dotfiles or anything outside it."""
    folder = pathlib.Path(folder)

    def serve(route):
        name = urllib.parse.unquote(urllib.parse.urlsplit(route.request.url).path)
        path = pathlib.Path(name + "index.html" * name.endswith("/"))
        path = (path if path.is_relative_to(folder) else folder / str(path).lstrip("/")).resolve()
        parts = path.relative_to(folder).parts if path.is_relative_to(folder) else [".."]
        if path.is_file() and not any(part.startswith(".") for part in parts):
            route.fulfill(path=path)
        else:
            route.fulfill(status=404)

    page.context.route(f"{origin}/**", serve)
    page.context.grant_permissions(["local-network-access"], origin=origin)

'''


def opening(page: str, url: str) -> tuple[str, str]:
    """The line that serves the folder of this local page, and the page's URL in the script."""
    parts = urlsplit(url)
    # No other page can guess this origin, since the session's is a secret.
    origin = f"https://{hashlib.sha256(parts.netloc.encode()).hexdigest()[:16]}.folder.invalid"
    folder = posixpath.dirname(unquote(parts.path))
    line = f"share_folder({page}, {literal(origin)}, {literal(folder)})"
    return line, origin + url.removeprefix(f"{parts.scheme}://{parts.netloc}")
