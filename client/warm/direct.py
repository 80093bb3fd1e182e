"""Runs a command in its own process, with no warm client."""

import gc
import os
import subprocess
import sys
from functools import partial

from ..transport.invocation import Invocation
from .head_start import give_head_start


def _warm_up(warm_path: str, broker_socket: str) -> None:
    subprocess.Popen(
        [sys.executable, "-P", "-m", "browserd.client.warm", warm_path, broker_socket],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        # Each command brings its own.
        env={name: one for name, one in os.environ.items() if not name.lower().endswith("_proxy")},
        start_new_session=True,
    )


def run_session(warm_path: str, is_long_lived: bool) -> None:
    """Once there is a broker to talk to, starts a warm client at `warm_path`, if that is given."""
    invocation = Invocation.of_this_process()
    is_cold = give_head_start(invocation)
    # Imports make many objects and no garbage.
    gc.disable()
    from ..programs.session import execute

    gc.freeze()
    gc.enable()
    # While a broker and a browser are starting, a warm client would only take a core from them.
    later: list[str] = []
    if warm_path:
        invocation.on_connect = later.append if is_cold else partial(_warm_up, warm_path)
    code = execute(invocation, is_long_lived)
    for broker_socket in later:
        _warm_up(warm_path, broker_socket)
    # Output is unbuffered, and taking the interpreter down in order costs tens of milliseconds.
    os._exit(code)
