"""Which folders the model may take files from, or write them to."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from mcp import types

from ..transport.invocation import Invocation


def is_project_folder(folder: Path) -> bool:
    """Returns whether the folder is neither the user's home folder nor above it.

    Hosts often start a server in / or the home folder, which nobody chose to give the model.
    """
    return not Path.home().resolve().is_relative_to(folder.resolve())


def apply_roots(call: Invocation, listed: types.ListRootsResult | None) -> None:
    """Sets the call's allowed folders, and makes the first of them its working folder.

    They are the server's own folder, if that is a project's, and the local folders among the roots
    (workspace folders) that the MCP host has `listed`.
    """
    uris = [urlsplit(str(root.uri)) for root in listed.roots] if listed else []
    roots = [
        Path(os.fsdecode(unquote_to_bytes(uri.path)))
        for uri in uris
        if uri.scheme == "file" and uri.netloc in ("", "localhost")
    ]
    if is_project_folder(call.folder):
        roots.insert(0, call.folder)
    call.allowed_folders = tuple(dict.fromkeys(roots))
    call.folder = roots[0] if roots else call.folder
