"""Completion in real shells, and what a terminal gets that a pipe does not."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest

from support.terminal import Terminal
from support.waiting import until

SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(session completion bash)"'),
    "zsh": (["-f", "-i"], 'autoload -U compinit; compinit -uD; eval "$(session completion zsh)"'),
    "fish": (["--no-config"], "session completion fish | source"),
}
COMPLETIONS = [
    ("sna", "snapshot"),
    ("inspect net", "network"),
    ("snapshot --fi", "--find"),
    ("act dbl", "dblclick"),
    ("act fill 1 'a b' , unch", "uncheck"),
    ("act click 1 --ri", "--right"),
    ("act dialog dis", "dismiss"),
    ("act upload 1 tot", "totals.js"),
    ("run tot", "totals.js"),
    ("-s defa", "default"),
    ("act --session defa", "default"),
    ("end defa", "default"),
]


@pytest.fixture
def terminal():
    with contextlib.closing(Terminal()) as terminal:
        yield terminal


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(cli, terminal, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    cli.visit("<p>Hello")
    (cli.folder / "totals.js").touch()
    flags, set_up = SHELLS[shell]
    own = {"PATH": f"{cli.bin}:{os.environ['PATH']}", "HOME": str(cli.folder), "TERM": "xterm"}
    place = {"env": cli.environment | own, "cwd": cli.folder}
    if shell == "fish":
        for typed, word in COMPLETIONS:
            script = f'{set_up}; complete -C "session {typed}"'
            offered = subprocess.check_output([shell, *flags, "-c", script], text=True, **place)
            assert [line.split("\t")[0] for line in offered.splitlines()] == [word]
        return
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal.device)
    process = subprocess.Popen([shell, *flags], start_new_session=True, **streams, **place)
    try:
        terminal.type(f"bindkey -e; {set_up}; echo ready$?\n")
        until(lambda: "ready0" in terminal.shown())
        for n, (typed, word) in enumerate(COMPLETIONS):
            # After the tab, Control+A goes to the start, to have the line echoed and not run.
            terminal.type(f"session {typed}\t\x01echo line$(({n})) \n")
            line = until(lambda n=n: re.search(f"line{n} (.*)\n", terminal.shown()))[1]
            assert line.split()[-1] == word
    finally:
        process.kill()
        process.wait()


def test_completion_starts_no_broker_and_prints_no_error(fresh):
    def offered(line, **variables):
        asked = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), **variables}
        reply = fresh(env={"_SESSION_COMPLETE": "bash_complete", **asked})
        assert reply.err == ""
        return reply.out.split()

    for line in ["session -s ", "session act -- ", "session act nonsense ", "session -h zz"]:
        assert offered(line) == []
    assert offered("session -s ", BROWSERD_ADDRESS="nonsense") == []
    assert not fresh.processes()
    fresh("start", "shop")
    fresh.admin("stop")
    assert offered("session -s ") == ["plain,shop"]
    fresh.admin("status", code=3)


def test_colour_is_for_terminals_that_want_it(cli, terminal):
    cli.visit("<button>Save</button>")
    usual = {"TERM": "xterm", "NO_COLOR": ""}
    piped = cli.snapshot(env=usual).out
    assert "\x1b" not in piped

    def shown(*arguments, stream="stdout", code=0, **variables):
        before = len(terminal.shown())
        process = cli.spawn(*arguments, env=usual | variables, **{stream: terminal.device})
        process.communicate()
        assert process.returncode == code
        return until(lambda: (new := terminal.shown()[before:]).endswith("\n") and new)

    for warm in "01":
        coloured = shown("snapshot", BROWSERD_WARM=warm)
        assert re.search(r"\x1b\[36m\[\d+\]\x1b\[0m<button", coloured)
        assert re.sub(r"\x1b\[\d+m", "", coloured) == piped
    assert shown("snapshot", NO_COLOR="1") == shown("snapshot", TERM="dumb") == piped
    assert "\x1b" not in shown("snapshot", "--json")
    assert "\x1b[31merror USAGE:" in shown("act", stream="stderr", code=2)


def test_the_spinner_turns_while_waiting_and_is_erased_before_output(cli, site, terminal):
    cli.visit("<p>Hello")
    gate = site.gate()
    usual = {"TERM": "xterm", "NO_COLOR": ""}
    waiting = ["eval", f"fetch('/echo?gate={gate}').then(() => 42)"]
    with contextlib.closing(Terminal()) as plain:
        others = [
            cli.spawn(*waiting, env=usual | {"NO_COLOR": "1"}, stderr=plain.device),
            cli.spawn("mcp", env=usual, stdin=subprocess.PIPE, stderr=plain.device),
        ]
        piped = cli.spawn(*waiting, env=usual)
        process = cli.spawn(*waiting, env=usual, stdout=terminal.device, stderr=terminal.device)
        until(lambda: terminal.shown().count("\b") > 10)
        site.open(gate)
        assert process.wait() == 0
        until(lambda: terminal.shown().endswith("\n"))
        assert re.fullmatch(r"(.\x08)+\x1b\[K42\n", terminal.shown())
        assert cli.finish(piped).err == ""
        for other in others:
            other.communicate()
            assert other.returncode == 0
        assert plain.shown() == ""


@pytest.mark.parametrize(
    ("line", "nearest"),
    [("snapshto", "'snapshot'"), ("inspect consle", "'console'"), ("act hovr 1", "hover")],
)
def test_a_mistyped_word_suggests_the_nearest(fresh, line, nearest):
    assert f"Did you mean {nearest}?" in fresh(*line.split(), code=2)
