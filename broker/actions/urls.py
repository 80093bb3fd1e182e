"""Reads a URL as an address bar would."""

import ipaddress
import re
from urllib.parse import urlsplit

from ..errors import BadUrl, SchemeNotAllowed
from ..page.reporting.grammar import quoted

# The lookahead keeps the host in `localhost:8000` from being taken for a scheme.
_SCHEME = re.compile(r"([a-z][a-z\d+.-]*):(?!\d+(?:[/?#]|$))", re.I)


def normalize(typed: str) -> str:
    """Returns the URL with a scheme added if it had none, or raises if it cannot be opened."""
    url = typed.strip()
    scheme = match[1].lower() if (match := _SCHEME.match(url)) else ""
    if scheme == "data" or url.partition("#")[0] == "about:blank":
        return url
    if url.startswith(("./", "../", "~/")) or re.match("/(?!/)", url):
        scheme = "file"
    if scheme not in ("", "http", "https"):
        raise SchemeNotAllowed(scheme=scheme[:20])
    try:
        parts = urlsplit(url if scheme or url.startswith("//") else f"//{url}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or re.search(r"[\s<>^|]", host):
        raise BadUrl(url=quoted(typed, 100))
    if scheme:
        return url
    return f"{'http' if _defaults_to_http(host, port) else 'https'}://{url.removeprefix('//')}"


def _defaults_to_http(host: str, port: int | None) -> bool:
    """Returns whether the host is of a kind that seldom has a certificate."""
    if port is not None:
        return port != 443
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".test"))
    return True
