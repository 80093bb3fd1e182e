"""Reads a URL as an address bar would."""

import ipaddress
import re
from urllib.parse import urlsplit

from ..errors import BadUrl, SchemeNotAllowed
from ..page.reporting.grammar import quoted

_SCHEME = re.compile(r"([a-z][a-z\d+.-]*):(?!\d+(?:[/?#]|$))", re.I)


def normalize(typed: str) -> str:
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
    return f"{'http' if _is_plain(host, port) else 'https'}://{url.removeprefix('//')}"


def _is_plain(host: str, port: int | None) -> bool:
    """Whether the host is of a kind that seldom has a certificate."""
    if port is not None:
        return port != 443
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".test"))
    return True
