"""Decides how a local page gets a file, so that its scripts read no more than under `file:`.

The browser does the enforcing. A file that a page may show but not read comes from another origin
than the page's, as every `file:` URL does. A file that can only be read is refused.
"""

import hashlib
from urllib.parse import urlsplit

from ...cdp.connection import Json

# The origin with this label serves no document, so no script ever runs in it.
_ASSETS = "assets"
_SHOWN_IN_FRAMES = ("text/html", "application/xhtml+xml", "application/pdf")
_MEDIA = ("image/", "audio/", "video/")
_SCRIPTS = ("text/javascript", "application/javascript")


def header(paused: Json, name: str) -> str:
    headers = paused["request"]["headers"]
    return next((str(value) for key, value in headers.items() if key.lower() == name), "")


def uses_cors(paused: Json) -> bool:
    """Returns whether the request is made with CORS.

    A script can read what is loaded with CORS, as modules and `crossorigin` elements are.
    """
    return bool(header(paused, "origin"))


def is_read(paused: Json) -> bool:
    """Returns whether the request would give a script the content of any file that it names.

    `paused` is a `Fetch.requestPaused` event, here and throughout this file.
    """
    match paused["resourceType"]:
        case "Document" | "Font" | "Stylesheet":
            return False
        case "Script":
            # A module that is data, such as JSON or text, asks for its own type.
            return header(paused, "accept") not in ("", "*/*")
        case "Image" | "Media" | "Other":
            return uses_cors(paused)
    return True


def origin_label(paused: Json, content_type: str, is_main_frame: bool) -> str | None:
    """Returns the label of the site's origin that must serve the file.

    It is empty for the page's own origin, and None if the file is refused.
    """
    match paused["resourceType"]:
        case "Document" if is_main_frame:
            # A folder's pages share their storage, as they do under `file:`.
            return ""
        case "Document" if content_type.startswith(_SHOWN_IN_FRAMES + _MEDIA):
            path = urlsplit(paused["request"]["url"]).path
            return hashlib.sha256(path.encode()).hexdigest()[:16]
        case "Document":
            return None
        case "Script" if content_type.startswith(_SCRIPTS):
            # A module is known by its URL, and a redirect would have it run twice.
            return label_of(paused["request"]["url"])
        case "Script" if uses_cors(paused):
            return None
        case "Other" if not content_type.startswith(_MEDIA):
            # Workers have this type, as do a tab's icon and a picture in an `object`.
            return None
        case "Font":
            return label_of(paused["request"]["url"])
    return _ASSETS


def label_of(url: str) -> str:
    """Returns what comes before the site in the host of a local URL."""
    return ".".join((urlsplit(url).hostname or "").split(".")[:-3])
