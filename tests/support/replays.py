"""Runs the scripts that `session distill` writes."""

import json
import subprocess
import sys

import pytest

from .cli import BROWSERS

CHROMIUM = {"BROWSERD_CHROMIUM": BROWSERS["shell"] or BROWSERS["full"]}


def distill(cli, *flags, **options):
    return cli("distill", "-o", "flow.py", *flags, **options)


def verified(cli, *flags, env=None, **options):
    return distill(cli, "--verify", *flags, env=CHROMIUM | (env or {}), **options)


def source_of(cli):
    return (cli.folder / "flow.py").read_text()


def change(site, url, old, new):
    """Replaces a text in a page that the site serves."""
    page, headers = site.pages[path := url.partition(str(site.port))[2]]
    assert old.encode() in page
    site.pages[path] = page.replace(old.encode(), new.encode()), headers


def run_alone(cli, params, **variables):
    """Runs flow.py as a program, which starts a browser of its own."""
    command = [sys.executable, "flow.py", json.dumps(params)]
    environment = cli.environment | CHROMIUM | variables
    return subprocess.run(command, cwd=cli.folder, env=environment, capture_output=True, text=True)


class Script:
    """Calls the `run` function of a folder's flow.py, each time in a new context of one browser."""

    def __init__(self, browser, folder):
        self._browser = browser
        self._path = folder / "flow.py"

    def _load(self):
        names = {"__name__": "flow"}
        exec(compile(self._path.read_text(), self._path, "exec"), names)
        return names

    def _run(self, names, params):
        with self._browser.new_context() as context:
            return names["run"](context.new_page(), params)

    def run(self, **params):
        return self._run(self._load(), params)

    def failure_at(self, failing, **params):
        """Returns the message with which this step fails. Its checks give up after a second."""
        names = self._load()

        class Impatient(names["Checks"]):
            def step(self, number, page=None, seconds=5):
                return super().step(number, page, 1 if number == failing else seconds)

        names["Checks"] = Impatient
        with pytest.raises(AssertionError, match=f"^step {failing}: ") as raised:
            self._run(names, params)
        return str(raised.value)
