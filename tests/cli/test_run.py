"""`session run FILE.js`, and what it shares with FILE.py: paths, params and flags."""

import json
import os

import pytest

ECHO = "async (params) => params"


def save(cli, name, content):
    path = cli.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def run(cli, source, *arguments, **options):
    save(cli, "job.js", source)
    return cli("run", "job.js", *arguments, **options)


def test_files_as_people_save_them(cli):
    cli.visit("<p>é</p>")
    text = "document.body.innerText + params.n"
    for source in [
        f"async (params) => {text}",
        f"async (params) => {{\n  return {text};\n}};\n",
        f"// Before.\n/* Too. */\nasync (params) => {text}; // After.\n/* End. */",
        f"\ufeff// é\r\nasync (params) => {{\r\n  return {text};\r\n}}\r\n",
        f"function (params) {{ return {text} }}",
        f"async function main(params) {{\n  return {text};\n}}\n",
    ]:
        assert run(cli, source, "--params", '{"n": 1}').out == '"é1"\n', source


def test_errors_name_the_files_own_line(cli):
    cli.visit("")
    for source, message, line in [
        ("// One.\r\nasync () => {\r\n  throw new Error('no');\r\n}", "Error: no", 3),
        ("async () => {\n  await 0;\n\n  null.x;\n};", "TypeError", 4),
        ("async () => {\n  const = 1;\n}", "SyntaxError", 2),
    ]:
        error = run(cli, source, code=1).err
        assert f"Script execution failed: {message}" in error
        assert f"(job.js, line {line})" in error
    assert "one function" in run(cli, "const a = 1;\nasync () => a", code=1)


def test_params_arrive_as_data(cli):
    cli.visit("")
    params = {"text": "`${window.hit = 1}`'\"); window.hit = 1; //\u2028é", "list": [1.5, None]}
    written = json.dumps(params, ensure_ascii=False)
    save(cli, "bom.json", written.encode("utf-8-sig"))
    save(cli, "wide.json", written.encode("utf-16"))
    assert run(cli, ECHO).json == {}
    for given in (written, "@bom.json", "@wide.json"):
        assert run(cli, ECHO, "--params", given).json == params
    assert run(cli, ECHO, "--params", "-", stdin=written).json == params
    assert cli.eval("window.hit") is None
    assert run(cli, ECHO, "--json").json == {"json": "{}", "events": []}


def test_values(cli):
    number = cli.visit("<button>Save</button>").number("Save")
    element = run(cli, "() => [document.querySelector('button')]").json
    assert element == [f"[{number}]<button>Save />"]
    assert run(cli, "() => 'xé'.repeat(11_000_000)").json == "xé" * 11_000_000


def test_read_only_and_request_id(cli):
    cli.visit("<p>Kept</p>")
    read = "async (params) => document.querySelector(params.css).innerText"
    assert run(cli, read, "--read-only", "--params", '{"css": "p"}').json == "Kept"
    assert "NOT_READ_ONLY" in run(cli, "() => document.body.remove()", "--read-only", code=1)
    assert "NOT_READ_ONLY" in cli("eval", "document.body.remove()", "--read-only", code=1)
    assert cli("eval", "document.body.innerText", "--read-only").json == "Kept"
    count = "() => window.runs = (window.runs ?? 0) + 1"
    assert [run(cli, count, "--request-id", name).json for name in "aab"] == [1, 1, 2]


def test_a_timeout_stops_the_script(cli):
    cli.visit("")
    assert "1000 ms" in run(cli, "() => { for (;;); }", "--timeout", 1, code=1)
    assert cli.eval("1 + 1") == 2


def test_where_scripts_may_be(cli):
    cli.visit("")
    root = cli.folder
    places = {
        "project/work/deep/a.js": True,
        "project/.claude/skills/x/a.js": True,
        ".agents/skills/a.js": True,
        "user/.claude/skills/a.js": True,
        "dotfiles/skills/a.js": True,
        "project/a.js": False,
        "project/work-other/a.js": False,
        "project/.claude/a.js": False,
        "other/.claude/skills/a.js": False,
        "user/a.js": False,
    }
    for place in places:
        save(cli, place, f"() => '{place}'")
    (root / "user/.agents").symlink_to(root / "dotfiles")
    (root / "project/.agents").mkdir()
    (root / "project/.agents/skills").symlink_to(root / "other")
    cli.folder = root / "project/work"
    cli.environment["HOME"] = str(root / "user")
    for place, is_allowed in places.items():
        reply = cli("run", root / place, code=0 if is_allowed else 3)
        assert reply.json == place if is_allowed else "Path not allowed" in reply, place

    (cli.folder / "link.js").symlink_to("../a.js")
    (cli.folder / "up").symlink_to("..")
    for way_out in ("link.js", "up/a.js", "deep/../../a.js", "../missing.py"):
        reply = cli("run", way_out, code=3)
        assert "Path not allowed" in reply and str(cli.folder) in reply
        assert ".claude/skills/" in reply and ".agents/skills/" in reply


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.js"], "cannot read missing.js"),
        (["loop.js"], "cannot read loop.js"),
        (["pipe.js"], "not a regular file"),
        (["a.txt"], "must end in .js or .py"),
        (["empty.js"], "empty"),
        (["latin.js"], "not UTF-8, at line 2"),
        (["large.js"], "limit of 4 MiB"),
        (["a.js", "--verify"], "--verify is for .py"),
        (["a.py", "--read-only"], "for JavaScript"),
        (["a.py", "--request-id", "x"], "for JavaScript"),
        (["a.js", "--params", "{'a': 1}"], "line 1 column 2"),
        (["a.js", "--params", ""], "not JSON"),
        (["a.py", "--params", "[1]"], "not a JSON object"),
        (["a.js", "--params", '{"a": NaN}'], "NaN"),
        (["a.js", "--params", '{"a": 1e999}'], "infinite"),
        (["a.js", "--params", '{"a": "\\ud800"}'], "surrogate"),
        (["a.js", "--params", '{"a":' + "[" * 100 + "]" * 100 + "}"], "100 deep"),
        (["a.js", "--params", "[" * 100_000], "100 deep"),
        (["a.js", "--params", "@missing.json"], "cannot read missing.json"),
        (["a.js", "--params", "@large.js"], "limit of 8 MiB"),
    ],
    ids=lambda value: " ".join(value)[:30] if isinstance(value, list) else "",
)
def test_bad_input_is_refused_before_any_session_is_needed(fresh, arguments, cause):
    for name in ("a.js", "a.py", "a.txt"):
        save(fresh, name, ECHO)
    save(fresh, "empty.js", "\ufeff\n")
    save(fresh, "latin.js", "// One.\n() => 'é'".encode("latin-1"))
    os.truncate(save(fresh, "large.js", ""), 9 << 20)
    os.mkfifo(fresh.folder / "pipe.js")
    (fresh.folder / "loop.js").symlink_to("loop.js")
    assert cause in fresh("run", *arguments, code=2)
