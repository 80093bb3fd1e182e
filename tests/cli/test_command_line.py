"""The client: bad input, help, output, and the warm client being no more than a cache."""

import subprocess
import sys

import pytest

from support.waiting import until

FORM = "<label>City <input></label><button>Save</button>"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["start", "../x"], "cannot name a session"),
        (["snapshot", "-s", "a b"], "cannot name a session"),
        (["-s", "", "snapshot"], "cannot name a session"),
        (["start", "x" * 64], "1 to 63"),
        (["start", "https://example.com"], "--url"),
        (["start", "--viewport", "big"], "1280x720"),
        (["snapshoot"], "No such command"),
        (["snapshot", "--in", "x"], "not an element's number"),
        (["snapshot", "--timeout", "0"], "--timeout"),
        (["act"], "needs a step"),
        (["act", "clik", "5"], "Did you mean click?"),
        (["act", "click"], "number is missing"),
        (["act", "click", "Save"], '"Save" is not an element\'s number'),
        (["act", "click", "-5"], "not an element's number"),
        (["act", "click", "9" * 30], "not an element's number"),
        (["act", "click", "5,", "click", "6"], "a space on each side"),
        (["act", "fill", "5", "two", "words"], "quote text"),
        (["act", "fill", "5", "-x"], "put `--` before"),
        (["act", "fill", "5", "--"], "nothing follows"),
        (["act", "fill", "5", "--env", "NOT_SET"], "no variable that is set"),
        (["act", "fill", "5", "--stdin"], "standard input is empty"),
        (["act", "fill", "5", "\udcff"], "not valid UTF-8"),
        (["act", "scroll", "sideways"], "up, down, left or right"),
        (["act", "wait", "nan"], "not a number"),
        (["act", "upload", "5", "missing.txt"], "No such file"),
        (["eval", " "], "empty"),
    ],
)
def test_a_wrong_command_line_exits_2_and_starts_nothing(fresh, arguments, says):
    reply = fresh(*arguments, code=2)
    assert says in reply.err and reply.err.startswith("error ") and len(reply.err) < 330
    assert not reply.out and not fresh.home.exists()


def test_what_only_the_broker_can_judge(cli):
    page = cli.visit(FORM)
    city = page.number("City")
    for arguments, code, reason in [
        (["snapshot", "--find", "("], 2, "BAD_PATTERN"),
        (["snapshot", "--max-bytes", "10"], 2, "at least 500"),
        (["snapshot", "--in", "999"], 1, "UNKNOWN_NUMBER"),
        (["act", "click", "0"], 1, "UNKNOWN_NUMBER"),
        (["act", "click", "css=(("], 2, "BAD_SELECTOR"),
        (["act", "click", "css=*"], 1, "SELECTOR_NOT_UNIQUE"),
        (["act", "fill", city, "x", ",", "press", "Entre"], 2, "BAD_KEY"),
        (["act", "fill", city, "x", ",", "goto", "not a url"], 2, "BAD_URL"),
        (["act", "goto", "file:///no/such/page.html"], 2, "no such file"),
        (["act", "goto", "javascript:alert(1)"], 3, "SCHEME_NOT_ALLOWED"),
        (["act", "wait", "-1"], 2, "from 0 to"),
        (["start", "other", "--viewport", "1x1"], 2, "from 100"),
        (["snapshot", "-s", "nobody"], 3, "NO_SUCH_SESSION"),
        (["screenshot", "no/such/folder.png"], 2, "FILE_FAILED"),
    ]:
        reply = cli(*arguments, code=code)
        assert reason in reply.err and len(reply.err) < 330
    assert cli.snapshot().out == page.out


def test_ways_to_write_a_number_and_a_text(cli):
    city = cli.visit(FORM).number("City")
    for target, words, value in [
        (city, ["--", "-x"], "-x"),
        (f"[{city}]", ["--", ","], ","),
        (f"*[{city}]", ["--", "--json"], "--json"),
        ("css=input", ["-5"], "-5"),
        (city, ["--", "--"], "--"),
        (city, ['Zoë 你好 👩‍💻 "$(x)" \\'], 'Zoë 你好 👩‍💻 "$(x)" \\'),
        (city, [""], ""),
    ]:
        assert cli.act("fill", target, *words, "--quiet").out.startswith("ok filled")
        assert cli.eval("(field) => field.value", city) == value


def test_a_url_needs_no_scheme(cli, site):
    url = site.page("Here")
    assert url in cli("start", "--url", url.removeprefix("http://"))
    assert "Here" in cli.act("goto", url.replace("http://127.0.0.1", "localhost"))


def test_json_is_the_reply_with_the_protos_names(cli):
    page = cli.visit(
        f"{FORM}<script>document.querySelector('button').onclick = () => document.body.append('Saved')</script>"
    )
    element = cli("--json", "snapshot").json["snapshot"]["elements"][1]
    assert element == {
        "number": int(page.number("Save")),
        "kind": "button",
        "name": "Save",
        "states": {},
        "is_new": False,
    }
    failed = cli.act("click", page.number("Save"), "--json", ",", "click", "999", code=1).json
    assert (failed["error"]["reason"], failed["error"]["metadata"]) == (
        "UNKNOWN_NUMBER",
        {"number": "999"},
    )
    assert [outcome["element"]["name"] for outcome in failed["outcomes"]] == ["Save"]
    assert "Saved" in failed["changes"][0]["text"]


@pytest.mark.parametrize("program", ["session", "browserd"])
def test_every_command_has_an_example(fresh, program):
    listed = fresh("--help", program=program).out.partition("Commands:\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in listed.splitlines()]
    assert len(names) >= 3
    for name in names:
        assert (
            f"  {program} {name}"
            in fresh(name, "--help", program=program).out.partition("Examples:")[2]
        )


def test_the_warm_client_changes_nothing_but_speed(cli):
    cli.visit(FORM)
    until(lambda: list(cli.home.glob("run/warm-*")))
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert "grpc" not in cli.snapshot(env=traced).err
    assert "grpc" in cli.snapshot(env=traced | {"BROWSERD_WARM": "0"}).err
    for arguments in (
        ["snapshot"],
        ["act", "click", "999"],
        ["act", "--help"],
        ["nope"],
        ["eval", "'é'"],
        [],
    ):
        assert cli(*arguments, code=None) == cli(*arguments, code=None, env={"BROWSERD_WARM": "0"})
    assert cli("screenshot", "shot.png").out == f"{cli.folder / 'shot.png'}\n"
    assert (cli.folder / "shot.png").read_bytes().startswith(b"\x89PNG")


def test_the_second_command_has_a_warm_client_and_a_dead_one_is_replaced(fresh):
    fresh.may_fork = False
    fresh("start")
    assert "grpc" not in fresh.snapshot(env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    [warm] = fresh.processes("client.warm")
    warm.kill()
    until(lambda: not fresh.processes("client.warm"))
    assert "about:blank" in fresh.snapshot()
    until(lambda: fresh.processes("client.warm"))
    fresh.admin("stop", "--end-sessions")
    until(lambda: not fresh.processes(), what="the warm client to leave")


@pytest.mark.parametrize("warm", ["0", "1"])
def test_a_reader_that_leaves_early_ends_it_quietly(cli, warm):
    cli.visit("<p>Some words that fill the pipe.</p>" * 9000)
    process = cli.spawn("snapshot", "--all", env={"BROWSERD_WARM": warm})
    assert process.stdout.readline().startswith("Test | ")
    process.stdout.close()
    with process:
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_the_client_loads_no_broker_code():
    script = (
        "import sys, browserd.client.warm.direct, browserd.client.cli.admin; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "browserd.client.cli" in loaded
    assert not [name for name in loaded if name.startswith(("browserd.broker", "playwright"))]
