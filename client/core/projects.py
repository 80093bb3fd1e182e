"""Notes which session each project has, so that no project takes another's `default`."""

import contextlib
import fcntl
import hashlib
import os
import re
from collections.abc import Iterator

import orjson

from ..transport import projects, saving
from ..transport.home import Home
from ..transport.invocation import Invocation
from ..transport.projects import DEFAULT

_MAX_PROJECTS = 1000


def id_of(project: str) -> str:
    """The broker is told this, and not the path."""
    return hashlib.sha256(project.encode()).hexdigest()[:16]


def own_name(project: str) -> str:
    """The name of its session while `default` is another project's."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(project))[:40].strip("-")
    return f"{stem or 'project'}-{id_of(project)[:6]}"


@contextlib.contextmanager
def _editing(invocation: Invocation) -> Iterator[dict[str, str]]:
    """Gives the sessions by project. Other processes wait until the changes are saved."""
    home = Home.of(invocation)
    note = home.path / projects.FILE
    home.make()
    try:
        lock = note.with_suffix(".lock").open("a")
    except OSError as error:
        raise home.not_writable(error) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sessions, broker = projects.read(note), projects.broker_of(invocation.environment)
        names = dict(sessions.get(broker, {}))
        yield names
        if list(names.items()) != list(sessions.get(broker, {}).items()):
            sessions[broker] = dict([*names.items()][-_MAX_PROJECTS:])
            noted = {"format": projects.FORMAT, "sessions": sessions}
            saving.save(invocation, note, [orjson.dumps(noted)], private=True)


def use(invocation: Invocation, session: str) -> None:
    """Sends the project's later commands to this session."""
    with _editing(invocation) as names:
        names.pop(project := invocation.project, None)
        names[project] = session


def take_default(invocation: Invocation) -> None:
    """For a new `default`. The commands of a project that had an earlier one must not reach it."""
    project = invocation.project
    with _editing(invocation) as names:
        earlier = [one for one, name in names.items() if name == DEFAULT and one != project]
        names |= {one: own_name(one) for one in earlier}
        names.setdefault(project, DEFAULT)
