"""Which folders the model may take files from, or write them to."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from mcp import types

from ..transport.invocation import Invocation


def is_chosen(folder: Path) -> bool:
    """Hosts often start a server in / or the home folder, which nobody chose to give the model."""
    return not Path.home().resolve().is_relative_to(folder.resolve())


def fence(call: Invocation, listed: types.ListRootsResult | None) -> None:
    uris = [urlsplit(str(root.uri)) for root in listed.roots] if listed else []
    roots = [
        Path(os.fsdecode(unquote_to_bytes(uri.path)))
        for uri in uris
        if uri.scheme == "file" and uri.netloc in ("", "localhost")
    ]
    if is_chosen(call.folder):
        roots.insert(0, call.folder)
    call.fence = tuple(dict.fromkeys(roots))
    call.folder = roots[0] if roots else call.folder
