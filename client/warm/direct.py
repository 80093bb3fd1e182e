"""Runs a command in its own process, with no warm client."""

import os
import subprocess
import sys

from ..programs.session import execute
from ..transport.invocation import Invocation


def run_session(warm_path: str, is_long_lived: bool) -> None:
    """Once there is a broker to talk to, starts a warm client at `warm_path`, if that is given."""
    invocation = Invocation.of_this_process()

    def warm_up(broker_socket: str) -> None:
        subprocess.Popen(
            [sys.executable, "-P", "-m", "browserd.client.warm", warm_path, broker_socket],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    if warm_path:
        invocation.on_connect = warm_up
    # Output is unbuffered, and taking the interpreter down in order costs tens of milliseconds.
    os._exit(execute(invocation, is_long_lived))
