"""Runs `session` in a fork of a process that has imported the model SDKs already.

Importing them takes longer than all the rest of a scripted `session exec`.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "anthropic.resources",
        "openai.resources.chat",
        "openai.resources.responses",
        "browserd.client.warm.direct",
        "browserd.client.agent.api",
        "browserd.client.agent.models.chat",
        "browserd.client.agent.models.messages",
        "browserd.client.agent.models.responses",
    ]
)


def _main(arguments, environment, folder, streams):
    from browserd.client.warm.launcher import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    sys.argv = ["session", *arguments]
    main()


def run(arguments, environment, folder):
    """Gives the exit code, standard output and standard error."""
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        streams = os.devnull, out.name, err.name
        process = _FORKS.Process(target=_main, args=(arguments, environment, folder, streams))
        process.start()
        try:
            process.join(150)
        finally:
            process.kill()
        return process.exitcode, *(Path(one.name).read_text("utf-8") for one in (out, err))
