"""Reads a script, from the places that are allowed, and its params."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from ..transport.errors import Exit, Failure, FileFailed, Usage
from ..transport.invocation import Invocation

_MAX_SCRIPT_BYTES = 4 << 20
_MAX_PARAMS_BYTES = 8 << 20
_MAX_PARAMS_DEPTH = 100
_SKILL_FOLDERS = (".claude/skills", ".agents/skills")
_NOTHING_RAN = "Nothing was run."


@dataclass(frozen=True)
class Script:
    # The file's name as the caller spelled it, relative to the working folder. Errors use it.
    name: str
    source: bytes


def read_script(invocation: Invocation, file: str) -> Script:
    """Reads a script, and raises unless it is a regular file in an allowed folder."""
    path = Path(os.path.realpath(invocation.folder / file))
    if not any(path.is_relative_to(place) for place in _allowed_folders(invocation)):
        message = (
            f"Path not allowed: {path}. {_NOTHING_RAN} A script must be under {invocation.folder}, "
            "or under .claude/skills/ or .agents/skills/ in the home folder or in an ancestor of "
            "the working folder, once links are resolved."
        )
        raise Failure("PATH_NOT_ALLOWED", message, Exit.UNAVAILABLE)
    if path.exists() and not path.is_file():
        raise Usage(f"{file} is not a regular file. {_NOTHING_RAN}")
    source = _read(path, file, _MAX_SCRIPT_BYTES)
    _require_size(source, file, _MAX_SCRIPT_BYTES)
    return Script(file, source)


def _allowed_folders(invocation: Invocation) -> list[Path]:
    """Returns the folders from which a script may be run.

    Symbolic links are followed only for the skill folders in $HOME, since a project could point its
    own at any folder.
    """
    folder = invocation.folder.resolve()
    places = [folder, *(parent / skills for parent in folder.parents for skills in _SKILL_FOLDERS)]
    if home := invocation.environment.get("HOME"):
        places += [Path(os.path.realpath(folder / home / skills)) for skills in _SKILL_FOLDERS]
    return places


def _read(path: Path, name: str, max_bytes: int) -> bytes:
    """Returns the file's content, up to one byte over the limit, so that an excess shows."""
    try:
        with path.open("rb") as file:
            return file.read(max_bytes + 1)
    except OSError as error:
        raise FileFailed("read", name, error, _NOTHING_RAN) from error


def _require_size(data: bytes, name: str, max_bytes: int) -> None:
    if len(data) > max_bytes:
        raise Usage(f"{name} is over the limit of {max_bytes >> 20} MiB. {_NOTHING_RAN}")


def read_params(invocation: Invocation, given: str) -> str:
    """Returns the JSON object that `given` spells, or names as `@FILE` or `-`."""
    if given == "-":
        data = invocation.read_input(_MAX_PARAMS_BYTES)
    elif given.startswith("@"):
        data = _read(invocation.folder / given[1:], given[1:], _MAX_PARAMS_BYTES)
    else:
        data = given.encode()
    _require_size(data, "--params", _MAX_PARAMS_BYTES)
    try:
        return _as_object(data)
    except ValueError as error:
        raise Usage(
            f"--params {error}. {_NOTHING_RAN} Give an object such as '{{\"page\": 2}}', "
            "@FILE, or - for stdin."
        ) from None


def _as_object(data: bytes) -> str:
    """Returns the data as a compact JSON object, or raises a ValueError that says why not."""
    too_deep = ValueError(f"is nested more than {_MAX_PARAMS_DEPTH} deep")
    try:
        params = json.loads(data)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ValueError(f"is not JSON: {error}") from None
    if not isinstance(params, dict):
        raise ValueError("is not a JSON object")
    if _depth(params) > _MAX_PARAMS_DEPTH:
        raise too_deep
    try:
        written = json.dumps(params, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        written.encode()
    except UnicodeEncodeError:
        raise ValueError("holds half of a surrogate pair") from None
    except ValueError:
        raise ValueError("holds NaN or an infinite number, which JSON does not allow") from None
    return written


def _depth(value: object) -> int:
    """Returns how deeply lists and objects are nested in the value."""
    depth, level = 0, [value]
    while containers := [node for node in level if isinstance(node, dict | list)]:
        depth += 1
        level = [
            item for node in containers for item in (node.values() if type(node) is dict else node)
        ]
    return depth
