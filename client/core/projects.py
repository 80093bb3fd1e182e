"""Records which session each project uses, so that none takes another's `default`.

A project is a git work tree, or else the working folder.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterator

from ..transport import projects, saving
from ..transport.home import Home
from ..transport.invocation import Invocation
from ..transport.projects import DEFAULT

_MAX_PROJECTS = 1000


def id_of(project: str) -> str:
    """Returns the hash that the broker is told in place of the project's path."""
    return hashlib.sha256(project.encode()).hexdigest()[:16]


def fallback_session_name(project: str) -> str:
    """Returns the name of the project's session while `default` is another project's."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(project))[:40].strip("-")
    return f"{stem or 'project'}-{id_of(project)[:6]}"


@contextlib.contextmanager
def _editing_session_names(invocation: Invocation) -> Iterator[dict[str, str]]:
    """Yields the session names by project, and saves any changes. Other processes wait."""
    home = Home.of(invocation)
    path = home.path / projects.FILE
    home.make()
    try:
        lock = path.with_suffix(".lock").open("a")
    except OSError as error:
        raise home.not_writable(error) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sessions, broker = projects.read(path), projects.broker_of(invocation.environment)
        names = dict(sessions.get(broker, {}))
        yield names
        if list(names.items()) != list(sessions.get(broker, {}).items()):
            sessions[broker] = dict([*names.items()][-_MAX_PROJECTS:])
            stored = {"format": projects.FORMAT, "sessions": sessions}
            saving.save(invocation, path, [json.dumps(stored).encode()], private=True)


def use(invocation: Invocation, session: str) -> None:
    """Sends the project's later commands to this session."""
    with _editing_session_names(invocation) as names:
        # Removing it first moves it to the end, since the oldest entries are dropped at the limit.
        names.pop(project := invocation.project, None)
        names[project] = session


def take_default(invocation: Invocation) -> None:
    """Records that this project has started a new `default`.

    A project that had an earlier `default` gets its fallback name, so that its commands do not
    reach the new one.
    """
    project = invocation.project
    with _editing_session_names(invocation) as names:
        earlier = [other for other, name in names.items() if name == DEFAULT and other != project]
        names |= {other: fallback_session_name(other) for other in earlier}
        names.setdefault(project, DEFAULT)
