"""Runs the installed commands, as a user's shell would."""

import contextlib
import glob
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from browserd.broker.chromium.locate import is_shell, locate
from browserd.broker.errors import NoBrowser
from browserd.client.sockets import warm_prefix

from . import preloaded
from .faults import kill
from .waiting import until

BIN = Path(sys.executable).parent
_COMMAND_SECONDS = 150
OFFLINE = (
    "--disable-background-networking "
    '--host-resolver-rules="MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"'
)
# These leave the product's own defaults in force, apart from keeping the browser on loopback.
DEFAULTS = {"BROWSERD_CHROMIUM_ARGS": OFFLINE, "BROWSERD_SPARE": None}
# Without it, the shell keeps frames from other sites in the page's own process.
BROWSER_ARGS = f"{OFFLINE} --site-per-process"


def _installed(shell):
    with contextlib.suppress(NoBrowser):
        found = locate(os.environ | {"BROWSERD_CHROMIUM": ""}, needs_full=not shell)
        return found if is_shell(found) == shell else None


BROWSERS = {"shell": _installed(shell=True), "full": _installed(shell=False)}
_ELEMENT = re.compile(r"(?<!\\)\[(\d+)\]<(?:(?!\[\d+\]<).)*? />")


def numbers(text, pattern):
    """The numbers of the elements in `text` whose own text matches `pattern`."""
    return [found[1] for found in _ELEMENT.finditer(text) if re.search(pattern, found[0])]


def without_numbers(text):
    return re.sub(r"(?<!\\)\[\d+\]<", "[]<", text)


@dataclass
class Reply:
    code: int
    out: str
    err: str

    def number(self, pattern):
        found = numbers(re.sub(r"(?m)^ok .*", "", self.out), pattern)
        assert found, f"no element matches {pattern!r} in:\n{self.out}"
        return found[0]

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        """With `[]` in place of each number."""
        return without_numbers(self.out).splitlines()

    def __contains__(self, text):
        return text in without_numbers(self.out + self.err)

    def __repr__(self):
        return f"exit {self.code}\n{self.out}{self.err}"


class Cli:
    """One home. Every method expects exit 0, unless it is given another `code`.

    A command that would have to import the client runs in a fork, by `preloaded`. `spawn` always
    runs the installed program, and so does every command if `may_fork` is false.
    """

    may_fork = True

    def __init__(self, home, folder, bin=BIN, **variables):
        self.home = Path(home)
        self.folder = Path(folder)
        self.bin = Path(bin)
        # No test may call a developer's real model.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("BROWSERD_", "LLM_"))}
        chosen = {k: v for k, v in os.environ.items() if k == "BROWSERD_CHROMIUM"}
        own = {"BROWSERD_HOME": str(home), "BROWSERD_CHROMIUM_ARGS": BROWSER_ARGS}
        # No test may write to a developer's real keyring.
        own["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        # Most homes never start a second session, and many tests count the browsers.
        own["BROWSERD_SPARE"] = "0"
        merged = inherited | chosen | own | variables
        self.environment = {name: value for name, value in merged.items() if value is not None}
        self.commands = self.bytes_read = 0
        self._checked_log = ""

    def lend_environment(self, monkeypatch):
        """Gives the test's own process the environment of these commands."""
        for name in os.environ.keys() - self.environment.keys():
            monkeypatch.delenv(name)
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def spawn(self, *arguments, program="session", env=None, **options):
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            [self.bin / program, *map(str, arguments)],
            env=self.environment | (env or {}),
            cwd=self.folder,
            encoding="utf-8",
            **streams | options,
        )

    def finish(self, process, code=0, stdin=None):
        with process:
            try:
                out, err = process.communicate(stdin, timeout=_COMMAND_SECONDS)
            finally:
                process.kill()
        return self.checked(Reply(process.returncode, out, err), code, process.args[1:])

    def checked(self, reply, code, arguments):
        assert "Traceback" not in reply.err and "INTERNAL" not in reply.err, (
            f"{reply}\n{self.log()[-4000:]}"
        )
        assert code is None or reply.code == code, f"{arguments}: {reply}"
        self.commands += 1
        self.bytes_read += len((reply.out + reply.err).encode())
        return reply

    def __call__(self, *arguments, code=0, stdin=None, program="session", env=None, **options):
        words, environment = [program, *map(str, arguments)], self.environment | (env or {})
        if not options and self._forks(words, environment):
            ended = preloaded.run(words, environment, self.folder, stdin, _COMMAND_SECONDS)
            return self.checked(Reply(*ended), code, words[1:])
        if stdin is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.spawn(*arguments, program=program, env=env, **options), code, stdin)

    def _forks(self, words, environment):
        if not (self.may_fork and self.bin == BIN and preloaded.can_run_with(environment)):
            return False
        if words[0] != "session":
            return words[0] == "browserd"
        variables = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
        warm_sockets = glob.glob(f"{glob.escape(warm_prefix(variables, str(self.folder)))}*")
        return preloaded.calls_a_model(words) or not warm_sockets

    def admin(self, *arguments, **options):
        return self(*arguments, program="browserd", **options)

    def act(self, *arguments, **options):
        return self("act", *arguments, **options)

    def snapshot(self, *arguments, **options):
        return self("snapshot", *arguments, **options)

    def eval(self, script, *elements):
        return self("eval", script, *elements).json

    def write(self, files):
        """Puts texts in the working folder, by their paths."""
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, newline="")

    def find(self, pattern):
        return self.snapshot("--all").number(pattern)

    def browser_pid(self):
        return self("list", "--json").json["sessions"][0]["browser_pid"]

    def broker_pid(self):
        return self.admin("status", "--json").json["pid"]

    def log(self):
        """The whole of the broker's log, with the part that has been rotated away."""
        paths = [self.home / "broker.log.1", self.home / "broker.log"]
        return "".join(path.read_text(errors="replace") for path in paths if path.exists())

    def assert_no_new_traceback(self):
        """Checks all that the broker has logged since the last check."""
        log = self.log()
        added, self._checked_log = log.removeprefix(self._checked_log), log
        assert '"stack"' not in added and "Traceback" not in added, added

    def processes(self, containing=""):
        """Those that name this home in their command line: broker, keepers and browsers."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                line = " ".join(process.cmdline())
                if f"{self.home}/" in f"{line}/".replace(" --socket", "/") and containing in line:
                    found.append(process)
        return found

    def close(self):
        self.admin("stop", "--end-sessions")
        # A warm client would take up to a second to see that it is no longer needed.
        kill(*self.processes("browserd.client.warm"))
        until(lambda: not self.processes(), what="the home's processes to end")
