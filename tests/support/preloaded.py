"""Runs `session` in a fork of a process that has imported the model SDKs already.

Importing them takes longer than all the rest of a scripted `session exec`.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from .cli import Cli, Reply

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "anthropic.resources",
        "openai.resources.chat",
        "openai.resources.responses",
        __name__,
        "browserd.client.warm.direct",
        "browserd.client.programs.session",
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


class PreloadedCli(Cli):
    """Its `spawn`, and every command that calls no model, still run the installed program."""

    def __call__(self, *arguments, code=0, stdin=None, env=None, **options):
        if not {"exec", "models", "--model"} & set(words := [*map(str, arguments)]):
            return super().__call__(*arguments, code=code, stdin=stdin, env=env, **options)
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            for path, text in zip(streams, (stdin or "", "", ""), strict=True):
                path.write_bytes(text.encode())
            given = words, self.environment | (env or {}), self.folder, streams
            process = _FORKS.Process(target=_main, args=given)
            process.start()
            try:
                process.join(150)
            finally:
                process.kill()
            printed = [path.read_text("utf-8") for path in streams[1:]]
        return self.checked(Reply(process.exitcode, *printed), code, words)
