"""Provides `run_task`, the Python entry point of the agent."""

import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

from ..core.public_errors import misuse, raising_public_errors
from ..core.python_options import Options, read_options
from ..transport.invocation import Invocation, working_folder
from .conversation import Model, Tool
from .results import Result, Turn
from .runner import Runner
from .settings import Settings

File = str | os.PathLike[str]


def _absolute_path(given: File | None) -> Path | None:
    return None if given is None else Path(given).absolute()


def run_task(
    task: str,
    session: str | None = None,
    *,
    model: str | Model | None = None,
    base_url: str = "",
    api: str = "",
    api_key_env: str = "",
    allow_http: bool = False,
    effort: str = "",
    max_tokens: int = 0,
    max_steps: int = 0,
    model_timeout_ms: int = Settings.model_timeout_ms,
    max_transcript: int = Settings.max_transcript,
    workspace: File | None = None,
    secrets: Sequence[str] = (),
    vision: bool = False,
    flash: bool = False,
    human: bool = True,
    confirm_purchases: bool = False,
    script: bool = False,
    save: File | None = None,
    resume: File | None = None,
    tools: Sequence[Tool] = (),
    ask: Callable[[str], str] | None = None,
    on_step: Callable[[Turn], object] | None = None,
    on_done: Callable[[Result], object] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Runs a task as `session exec` does.

    `options` are those of `browserd.session`, and `timeout_ms` is for the whole run.

    It raises a BrowserdError if it cannot begin. The hooks, `ask` and the functions of `tools` run
    in the calling thread, and `on_done` before a session of the run's own is ended.
    """
    if not (task.strip() or resume):
        raise misuse("the task is empty")
    if isinstance(secrets, str):
        raise misuse("secrets takes a list of names")
    functions = [*(tool.function for tool in tools), *filter(None, (ask, on_step, on_done))]
    if not all(
        callable(function) and not inspect.iscoroutinefunction(function) for function in functions
    ):
        raise misuse("each tool and hook needs a function that is not async")
    with raising_public_errors():
        request, environment = read_options(session, options)
    invocation = Invocation([], working_folder(), environment, umask=0o077)
    # `timeout_ms` limits the whole run, so it must not also be the limit of the session's start.
    request.timeout_ms = 0
    settings = Settings(
        max_steps=max_steps,
        timeout_ms=options.get("timeout_ms") or Settings.timeout_ms,
        model_timeout_ms=model_timeout_ms,
        max_transcript=max_transcript,
        workspace=_absolute_path(workspace),
        secrets=secrets,
        vision=vision,
        flash=flash,
        human=human,
        confirm_purchases=confirm_purchases,
        script=script,
        save=_absolute_path(save),
        resume=_absolute_path(resume),
        tools=tools,
        ask=ask,
        on_step=on_step,
        # The run waits for a person to open the live view's URL, so `on_step` would report that too
        # late. No other progress is printed.
        report_handoff=invocation.warn,
    )
    with raising_public_errors():
        if model is None or isinstance(model, str):
            from .models.choosing import Choice
            from .models.connecting import create_models

            choice = Choice(model or "", base_url, api, api_key_env, allow_http, effort, max_tokens)
            models: Sequence[Model] = create_models(
                choice, invocation.environment, model_timeout_ms
            )
        else:
            models = [model]
        runner = Runner(invocation, request, models, settings)
        try:
            result = runner.run(task.strip())
            if on_done:
                on_done(result)
            return result
        finally:
            runner.close()
