"""Runs a command in a fork of a process that has imported the client already.

Without a warm client, importing takes ten times as long as all the rest of a command.
"""

import contextlib
import functools
import marshal
import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

_CLIENT = ("psutil", "browserd.client.warm.direct", "browserd.client.programs.session")
_AGENT = (
    "anthropic.resources",
    "openai.resources.chat",
    "openai.resources.responses",
    "browserd.client.agent.api",
    "browserd.client.agent.models.chat",
    "browserd.client.agent.models.messages",
    "browserd.client.agent.models.responses",
)
_ENVIRONMENT = dict(os.environ)
_READ_AS_PYTHON_STARTS = re.compile(r"PYTHON(?!_KEYRING)|LANG|LC_|LD_|TZ$")


def can_run_with(environment):
    """Whether a fork behaves as a new Python would, with these variables."""
    differing = environment.items() ^ _ENVIRONMENT.items()
    return not any(_READ_AS_PYTHON_STARTS.match(name) for name, _ in differing)


def calls_a_model(words):
    return bool({"exec", "models", "--model"} & set(words))


@functools.cache
def _server(modules):
    """Gives its socket and its process. It leaves when this process does."""
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), *modules]
    with theirs:
        return ours, subprocess.Popen(
            command, stdin=theirs, stdout=subprocess.DEVNULL, env=_ENVIRONMENT
        )


def run(words, environment, folder, stdin, seconds):
    """`words` begin with the program's name. Gives the exit code, the output and the errors."""
    server, _ = _server(_CLIENT + _AGENT * calls_a_model(words))
    os.umask(umask := os.umask(0o022))
    variables = {name: os.fspath(value) for name, value in environment.items()}
    with contextlib.ExitStack() as stack:
        link, far_end = map(stack.enter_context, socket.socketpair())
        streams = [
            stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)
        ]
        streams[0].write(stdin or "")
        streams[0].seek(0)
        socket.send_fds(server, [b"+"], [one.fileno() for one in (far_end, *streams)])
        far_end.close()
        link.sendall(marshal.dumps((words, variables, str(folder), umask, seconds)))
        link.shutdown(socket.SHUT_WR)
        code = int(link.recv(8))
        for stream in streams:
            stream.seek(0)
        return code, streams[1].read(), streams[2].read()
