"""The process that runs one Playwright script.

python -m browserd.client.scripts.child LINK_DESCRIPTOR
"""

import ast
import asyncio
import inspect
import json
import os
import socket
import sys
import types
from collections.abc import Callable
from typing import Any

from playwright.async_api import async_playwright
from playwright.sync_api import Error, sync_playwright

from . import guards
from .attaching import attach
from .awaiting import maybe_await, run_sync
from .explaining import explain, one_line
from .link import Job, Link
from .values import as_json

_MAX_RESULT_MEGABYTES = 64
_MODULE = "browserd_script"


class _Child:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._job = Job(**link.receive())

    def main(self) -> None:
        """Loads and runs the script, and sends the parent its value or its failure."""
        try:
            self._link.send(kind="clock", running=True)
            run = self._load()
            # The parent counts time against the script's limit only while `running` is true, so
            # starting Playwright and attaching do not count.
            self._link.send(kind="clock", running=False)
            if not callable(run):
                message = f"{self._job.name} must define run(page, params)."
                self._fail("SCRIPT_FAILED", f"Script execution failed: {message}")
            elif inspect.iscoroutinefunction(run):
                asyncio.run(self._drive_async(run))
            else:
                with sync_playwright() as playwright:
                    run_sync(self._drive(playwright, run, is_async=False))
        except BaseException as error:  # noqa: BLE001 - sys.exit() is a failure like any other.
            self._fail("SCRIPT_FAILED", explain(error, self._job.name))

    def _load(self) -> object:
        """Executes the script's module, and returns its `run`, if it has one."""
        job = self._job
        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
        module.__file__ = os.path.realpath(job.name)
        tree = ast.parse(job.source.encode("latin-1"), job.name)
        if job.verify:
            guards.execute(tree, job.name, vars(module), self._link)
        else:
            # The script's folder goes last, so that no file beside the script can stand in for a
            # module of Playwright's.
            sys.path.append(os.path.dirname(module.__file__))
            exec(compile(tree, job.name, "exec"), vars(module))
        return vars(module).get("run")

    async def _drive_async(self, run: Callable[..., Any]) -> None:
        async with async_playwright() as playwright:
            await self._drive(playwright, run, is_async=True)

    async def _drive(self, playwright: Any, run: Callable[..., Any], is_async: bool) -> None:
        """Attaches to the page, calls `run`, and sends its result.

        It reports before Playwright stops, which a page that spins can hold up.
        """
        job = self._job
        try:
            page = await attach(playwright, job, is_async)
        except Error as error:
            cause = one_line(error.message.partition("\n")[0])
            message = f"Playwright could not attach, so run() was not called: {cause}."
            self._fail("ATTACH_FAILED", f"{message} See `session act tab list`.")
            return
        self._link.send(kind="clock", running=True)
        try:
            returned = run(page, json.loads(job.params_json))
            value = as_json(await maybe_await(returned) if is_async else returned)
        except BaseException as error:  # noqa: BLE001 - as in main.
            self._fail("SCRIPT_FAILED", explain(error, job.name))
            return
        if len(value) > _MAX_RESULT_MEGABYTES << 20:
            message = f"the script ran, but its result is over {_MAX_RESULT_MEGABYTES} MB."
            self._fail("RESULT_TOO_LARGE", f"{message} Return less.")
        else:
            self._link.send(kind="value", json=value.decode())

    def _fail(self, reason: str, message: str) -> None:
        """Sends the parent a failure, with the secret CDP address taken out."""
        hidden = message.replace(self._job.cdp_url, "(the CDP address)")
        self._link.send(kind="failure", reason=reason, message=hidden)


if __name__ == "__main__":
    end = socket.socket(fileno=int(sys.argv.pop()))
    end.set_inheritable(False)
    _Child(Link(end)).main()
