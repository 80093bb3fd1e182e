"""Turns the URL of a script, or of a source in its map, into the path of a file."""

import posixpath
import re
from urllib.parse import unquote

from ..network.local_files import site_of
from ..storage.web_storage import split_origin

# This much comes before a path on disk. Vite serves what lies outside its root under /@fs.
_BEFORE_DISK_PATH = re.compile(r"(?:file://[^/]*|/@fs)(?:/(?=[A-Za-z]:/)|(?=/))")
# A bundler's own scheme is followed by the project's name, which may have a scope. Then Turbopack
# has a name for the project's folder, and webpack may have a layer's name.
_BEFORE_PROJECT_PATH = re.compile(
    r"[\w+.-]+://(?:@[^/]+/)?[^/]*/(?:\[project\]/|\([\w-]+\)/(?=\.\.?/))?|/"
)


def file_name(url: str, page_url: str) -> str:
    """Returns a script's path as its author would write it. Another origin's keeps its origin."""
    url = re.split("[?#]", url)[0]
    origin, path = split_origin(url)
    if origin and origin != split_origin(page_url)[0]:
        return url
    path = unquote(path)
    # A local page's URL has the whole path of its file.
    if not site_of(url) and (
        prefix := _BEFORE_DISK_PATH.match(path) or _BEFORE_PROJECT_PATH.match(path)
    ):
        path = path[prefix.end() :]
    return posixpath.normpath(path or "index.html")
