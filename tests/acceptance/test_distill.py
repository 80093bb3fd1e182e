"""Traces, and the scripts that are distilled from them."""

import contextlib
import json
import re
import sqlite3
import subprocess
import sys

import pytest
import test_jobs as jobs

import browserd
from support import apps
from support.cases import CASES, solve
from support.cli import BROWSERS

PW = {"PW": apps.PASSWORD}


def steps_of(cli, *flags):
    return [json.loads(line) for line in cli("trace", *flags).out.splitlines()[1:]]


def verified(cli, *flags, **options):
    browser = {"BROWSERD_CHROMIUM": BROWSERS["shell"] or BROWSERS["full"]}
    return cli(
        "distill",
        "-o",
        "flow.py",
        "--verify",
        *flags,
        **options | {"env": browser | options.get("env", {})},
    )


def replay(cli, params, **variables):
    environment = (
        cli.environment | {"BROWSERD_CHROMIUM": BROWSERS["shell"] or BROWSERS["full"]} | variables
    )
    command = [sys.executable, "flow.py", json.dumps(params)]
    return subprocess.run(command, cwd=cli.folder, env=environment, capture_output=True, text=True)


def test_a_trace_outlives_its_session_and_holds_no_secret(fresh, site):
    html = "<form action=/echo><table><tr><td>Ada<td><label>PIN <input id=pin data-testid=t name=text type=password></label></table><input name=k aria-label=Key></form>"
    fresh("start", "--url", site.page(html))
    fresh.act(
        "fill",
        "css=#pin",
        "otter",
        ",",
        "press",
        "§",
        ",",
        "fill",
        "css=[name=k]",
        "--env",
        "KEY",
        env={"KEY": "k3y/va lue"},
    )
    fresh.act("fill", 999, "typed-in-vain", code=1)
    fresh.admin("stop")
    fresh.act("goto", site.url("echo?text=k3y%2Fva+lue&password=plain"))
    fresh("end")
    stored = "".join(path.read_text() for path in fresh.home.glob("traces/*"))
    assert not re.search("otter|§|k3y|vain|plain", stored)
    steps = steps_of(fresh)
    assert [(one["step"], one["verb"], one["ok"]) for one in steps] == [
        (1, "goto", True), (2, "fill", True), (3, "press", True), (4, "fill", True), (5, "fill", False), (6, "goto", True),
    ]  # fmt: skip
    identity = {
        "name": "PIN",
        "label": "PIN",
        "id": "pin",
        "test_id": "t",
        "row": "Ada PIN",
        "role": "textbox",
    }
    assert (
        identity.items() <= steps[1]["elements"][0].items()
        and steps[3]["args"]["variable"] == "KEY"
    )
    assert "NO_SUCH_TRACE" in fresh("-s", "other", "trace", code=3)


def test_a_trace_is_bounded(cli):
    cli.visit("")
    with browserd.session("default", home=cli.home) as session:
        for _ in range(75):
            session.eval(f"'{'x' * 60_000}'.length")
    trace = cli("trace").out
    assert len(trace) < 4.3e6 and json.loads(trace.splitlines()[-1])["step"] == 76
    assert "the trace no longer has" in cli("distill", "-o", "flow.py")


HARD = [case for case in CASES if case["path"].startswith("hard/")]


@pytest.mark.slow
@pytest.mark.parametrize("case", HARD, ids=[case["page"] for case in HARD])
def test_a_hard_page(cli, site, case):
    solve(cli, case, cli.visit(site.url(case["path"])))
    if case["page"] == "shadow-closed.html":
        failed = verified(cli, code=1)
        assert (
            "step 2 cannot be replayed: Playwright cannot reach into a closed shadow root"
            in failed.out
        )
        assert "VERIFY_FAILED: step 2" in failed
        return
    verified(cli)
    assert 'to_have_title("PASS"' in (cli.folder / "flow.py").read_text()


@pytest.mark.slow
def test_the_django_jobs_outlast_changes_and_notice_breakage(cli, tmp_path):
    def change(script):
        with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as data:
            pristine.backup(data)
            data.executescript(script)

    with apps.shop(tmp_path) as shop, contextlib.closing(sqlite3.connect(":memory:")) as pristine:
        with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as data:
            data.backup(pristine)
        jobs.create_order(cli, jobs.log_in(cli, shop))
        jobs.filter_and_read(cli)
        jobs.delete_orders(cli, tmp_path / "shop.db")
        change("")
        assert "reads PW from the environment" in verified(cli, "--param", "ref=NEW-1", env=PW)
        source = (cli.folder / "flow.py").read_text()
        assert 'os.environ["PW"]' in source and not re.search(
            r"sleep|wait_for_timeout|nth|fragile|horse", source
        )
        assert "VERIFY_FAILED: step 4 (click)" in verified(
            cli, "--param", "ref=NEW-1", env={"PW": "wrong one"}, code=1
        )

        # New ids, in another order among the newest.
        change(
            "update shop_order set id = id + 5000; update shop_order set id = 11000 - id where id > 5270; update shop_customer set id = id + 700; update shop_order set customer_id = customer_id + 700"
        )
        done = replay(cli, {"ref": "NEW-2"}, **PW)
        assert done.returncode == 0, done.stderr
        with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as data:
            assert data.execute(
                "select ref from shop_order where ref in ('NEW-2', 'ORD-0299', 'ORD-0296')"
            ).fetchall() == [("NEW-2",)]

        change(
            "create trigger broken before insert on shop_order begin select raise(abort, 'broken'); end"
        )
        assert "AssertionError" in replay(cli, {}, **PW).stderr

        change("")
        cli("cookies", "clear")
        cli("run", "flow.py", env=PW)
        assert "Successfully deleted 2 orders" in cli.snapshot()


@pytest.mark.slow
def test_the_datasette_and_swagger_jobs(cli, site, tmp_path):
    with apps.shop(tmp_path), apps.datasette(tmp_path) as datasette:
        cli("start")
        jobs.query(cli, datasette)
        jobs.flow(cli, f"tab new {site.url('swagger.html')} , {jobs.TRY_THE_CALL}")
        cli.act("click", "text=Execute")
        verified(cli)
    assert "for CORS request" in (cli.folder / "flow.py").read_text()


def test_downloads_scripts_and_prompts_carry_over_from_a_loaded_login(cli, site):
    hostile = '"); import os; os._exit(0) # \\ \'\'\' """'
    file = site.file(b"a,b", {"Content-Disposition": "attachment; filename=report.csv"})
    url = site.page(
        f"<a href={file}>Get</a><button id=b onclick='said.textContent = `Hello ${{prompt()}} of ${{document.cookie}} at 10:${{Date.now()}}`'></button><p id=said></p>"
        f"<script>b.textContent = {json.dumps(hostile)}</script>"
    )
    cli("start")
    cli("cookies", "set", "team", "red", "--domain", "127.0.0.1")
    page = cli.act("goto", url)
    cli.act("click", page.number("Get"), ",", "click", "css=#b", ",", "dialog", "accept", "Ada")
    (cli.folder / "note.js").write_text("// Notes.\nasync (params) => (said.title = params.title);")
    cli("run", "note.js", "--params", '{"title": "noted", "on": true}')
    cli.eval("() => {\n  return /\\d/.test('1');\n};")
    cli.eval("await Promise.resolve(1)")
    cli.eval("(link) => link.text + said.title", page.number("Get"))
    verified(cli)
    assert (cli.folder / "report.csv").read_text() == "a,b"
    assert 'get_by_text("Hello Ada of team=red at")' in (cli.folder / "flow.py").read_text()
    assert "AssertionError" in replay(cli, {}).stderr
    cli("state", "save", "login.json")
    assert replay(cli, {}, STORAGE_STATE="login.json").stdout == '"Getnoted"\n'
    assert cli("run", "flow.py").json == "Getnoted"

    (cli.folder / "saved.jsonl").write_text(cli("trace").out.replace("\n", "\r\n"), "utf-8-sig")
    assert "--state FILE" in verified(cli, "saved.jsonl", "--steps", "4-5", code=1)
    verified(cli, "saved.jsonl", "--steps", "4-5", "--state", "login.json")
    assert "download" not in (cli.folder / "flow.py").read_text()


def test_a_drag_by_a_distance_and_a_dropped_file_carry_over(cli):
    (cli.folder / "scan.txt").write_text("one")
    page = cli.visit(
        "<input type=range aria-label=Level style='width: 216px' onchange='level.textContent = value == 25 ? `A quarter` : `Elsewhere`'><p id=level></p>"
        "<p ondragover='return false' ondrop='got.textContent = `Got ${event.dataTransfer.files[0].name}`; return false'>Zone</p><p id=got></p>"
    )
    cli.act("drag", page.number("Level"), "--by", -50, 0)
    cli.act("upload", page.number("Zone"), "scan.txt")
    verified(cli)
    source = (cli.folder / "flow.py").read_text()
    assert "A quarter" in source and "Got scan.txt" in source


def test_a_trace_cannot_carry_code(fresh):
    step = {"format": 1, "step": 1, "verb": "click", "ok": True, "outcome": "", "tab": 1}
    for line, cause in [
        (step | {"elements": [{"locator": "page.locator(__import__('os').getcwd())"}]}, "not one"),
        (step | {"elements": [{"locator": "page.context.browser"}]}, "not one"),
        (step, "step 1 of the trace lacks"),
        (step | {"step": "one"}, "line 2"),
        (step | {"format": 2}, "not in format 1"),
    ]:
        (fresh.folder / "t.jsonl").write_text(
            f'{{"format": 1, "session": "a"}}\n{json.dumps(line)}'
        )
        assert cause in fresh("distill", "t.jsonl", "-o", "flow.py", code=2)
    assert not (fresh.folder / "flow.py").exists()


def test_fields_named_like_a_forms_own_properties_spoil_no_step(cli):
    names = [
        "children",
        "matches",
        "textContent",
        "parentNode",
        "closest",
        "shadowRoot",
        "ariaHidden",
    ]
    fields = "".join(f"<input name={name}>" for name in names)
    cli.visit(
        f"<form>{fields}<span onclick='this.append(` has been pressed`)'>Go</span><span onclick=0>Go</span></form>"
    )
    cli.act(
        "hover",
        "css=form",
        ",",
        "fill",
        "css=[name=matches]",
        "a",
        ",",
        "click",
        "css=span:first-of-type",
    )
    assert [one["ok"] for one in steps_of(cli)] == [True] * 4
    assert all(one["elements"][0].get("locator") for one in steps_of(cli)[2:])
