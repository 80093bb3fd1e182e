"""URL patterns, in which `*` stands for anything."""

import re


def whole(glob: str) -> str:
    """Returns the glob as a pattern for a whole URL. One with no scheme may match a URL's end."""
    return glob if re.match(r"\w+:(?!\d)", glob) else f"*{glob}"


def matches_glob(glob: str, url: str) -> bool:
    """Returns whether the URL matches the glob. It takes linear time."""
    first, *rest = whole(glob).split("*")
    if not rest or not url.startswith(first):
        return url == first
    at = len(first)
    for piece in rest[:-1]:
        if (at := url.find(piece, at)) < 0:
            return False
        at += len(piece)
    return url[at:].endswith(rest[-1])
