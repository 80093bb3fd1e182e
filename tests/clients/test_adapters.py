"""Every declared operation and verb works through every adapter that offers it.

If one of the first four tests fails, add an example to support/examples.py.
"""

import os
import re
import shlex
import stat

import pytest

import browserd
from browserd.client.core import steps
from browserd.client.core.tools import catalogue
from browserd.client.mcp.tools import offers
from browserd.client.programs.session import session as program
from support import adapters
from support.examples import FILES, VARIABLES, examples

EXAMPLES = examples("http://127.0.0.1/a.html", "http://127.0.0.1/p/1")
LOGIN = """<form onsubmit="sent = pass.value; this.remove(); return false"><label>User <input></label>
<label>Password <input id=pass type=password></label><button>Log in</button></form>
<form id=join hidden><label>New password <input id=chosen type=password autocomplete=new-password></label>
<label>Repeat <input type=password autocomplete=new-password></label><button>Change</button></form>"""
# This one is unusual, so a file has the right mode only if the caller's umask was applied.
UMASK = 0o027
# These commands need a model, a person or a download, or are an adapter themselves.
TESTED_ELSEWHERE = {"doctor", "exec", "handoff", "install-browser", "mcp", "models"}
TESTED_ELSEWHERE |= {"writes approve", "writes deny"}


def commands_of(group):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from (f"{name} {inner}" for inner in commands_of(command))
        else:
            yield name


def test_every_command_has_an_example():
    lines = [shlex.split(one.cli.removeprefix("-s held ")) for one in EXAMPLES if one.cli]
    shown = {" ".join(words[:count]) for words in lines for count in (1, 2)}
    assert set(commands_of(program)) - shown == TESTED_ELSEWHERE


def test_every_method_of_the_sdk_has_an_example():
    shown = {one.sdk.name for one in EXAMPLES if one.sdk}
    for kind in (browserd.Session, browserd.AsyncSession):
        assert {name for name in dir(kind) if name[0] != "_"} - shown == {"name"}


def test_every_tool_has_an_example():
    calls = [one.mcp for one in EXAMPLES if one.mcp]
    assert {tool.name for tool, _ in offers(())} == {call.name for call in calls}
    parts = {call.keywords["what"] for call in calls if call.name == "inspect"}
    assert parts == set(catalogue.INSPECT.properties["what"]["enum"])


def test_every_form_and_option_of_a_verb_has_an_example_for_all_adapters():
    shown = set()
    for one in EXAMPLES:
        if one.cli and one.sdk and one.mcp and one.mcp.name == "act":
            for step in one.mcp.keywords["steps"]:
                form, _ = steps.find(step["verb"]).form_of(step["args"])
                shown |= {
                    (form.usage, ""),
                    *((form.usage, f"--{name}") for name in step["options"]),
                }
    forms = [form for verb in steps.VERBS for form in verb.forms]
    # Only the command line has a standard input.
    declared = {
        (form.usage, name) for form in forms for name in ("", *form.options) if name != "--stdin"
    }
    assert declared == shown


@pytest.fixture
def _umask():
    before = os.umask(UMASK)
    yield
    os.umask(before)


def check(cli, example, result):
    assert re.search(example.says, result), result
    if example.holds:
        assert cli.eval(example.holds) is True, result
    if example.saves:
        saved = (cli.folder / example.saves).stat()
        mode = 0o600 if example.is_private else 0o666 & ~UMASK
        assert saved.st_size and stat.S_IMODE(saved.st_mode) == mode


@pytest.mark.usefixtures("_umask")
@pytest.mark.parametrize(
    ("spelling", "adapter"),
    [
        ("cli", adapters.command_line),
        ("sdk", adapters.sync_sdk),
        ("sdk", adapters.async_sdk),
        ("mcp", adapters.mcp_server),
    ],
    ids=["cli", "sync", "async", "mcp"],
)
def test_every_example_works(with_defaults, site, monkeypatch, spelling, adapter):
    cli, url = with_defaults, site.url("adapters.html")
    # Downloads outlive a session, under its name.
    cli.environment |= VARIABLES | {"BROWSERD_SESSION": f"example-{adapter.__name__}"}
    cli.write(FILES)
    cli.lend_environment(monkeypatch)
    monkeypatch.chdir(cli.folder)
    faults = []
    with adapter(cli, url) as perform:
        for example in examples(url, site.page(LOGIN)):
            if call := getattr(example, spelling):
                try:
                    check(cli, example, perform(call))
                except (AssertionError, browserd.BrowserdError) as fault:
                    faults.append(f"{example.cli or call.name}: {fault}")
    assert not faults, "\n\n".join(faults)
    assert "NO_SUCH_SESSION" in cli.snapshot(code=3)
