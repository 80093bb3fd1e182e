"""Traces, and the scripts that are distilled from them."""

import contextlib
import json
import re
import sqlite3

import pytest
import test_jobs as jobs

from support import apps
from support.cases import CASES, solve
from support.replays import Script, distill, run_alone, source_of, verified


def steps_of(cli, *flags):
    return [json.loads(line) for line in cli("trace", *flags).out.splitlines()[1:]]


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
    cli.eval(f"'{'x' * 60_000}'.length")
    [file] = [path for path in cli.home.glob("traces/*") if "x" * 60_000 in path.read_text()]
    with file.open("a") as trace:
        trace.write(file.read_text().splitlines(keepends=True)[-1] * 72)
    cli.eval("1")
    trace = cli("trace").out
    assert 2e6 < len(trace) < 2.3e6 and json.loads(trace.splitlines()[-1])["step"] == 3
    assert "the trace no longer has" in cli("distill", "-o", "flow.py")


# A script for one of these pages would test only Playwright's own waiting and typing.
PLAIN = ("moving-button", "rerendered-button", "controlled-input", "cookie-banner", "modal-inert")
HARD = [
    case
    for case in CASES
    if case["path"].startswith("hard/") and not case["page"].startswith(PLAIN)
]


@pytest.mark.slow
@pytest.mark.parametrize("case", HARD, ids=[case["page"] for case in HARD])
@pytest.mark.sampled
def test_a_hard_page(pages, site, playwright_browser, case, monkeypatch):
    first = pages.visit(site.url(case["path"]))
    begun = steps_of(pages)[-1]["step"]
    solve(pages, case, first)
    written = distill(pages, "--steps", f"{begun}-")
    monkeypatch.chdir(pages.folder)
    script = Script(playwright_browser, pages.folder)
    if case["page"] == "shadow-closed.html":
        why = f"step {begun + 1} cannot be replayed: Playwright cannot reach into a closed shadow"
        assert why in written
        with pytest.raises(NotImplementedError, match=why):
            script.run()
    else:
        script.run()
        assert 'to_have_title("PASS"' in source_of(pages)


@pytest.mark.slow
def test_the_django_jobs_outlast_changes_and_notice_breakage(cli, script, tmp_path, monkeypatch):
    def change(statements):
        with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as data:
            pristine.backup(data)
            data.executescript(statements)

    with apps.shop(tmp_path) as shop, contextlib.closing(sqlite3.connect(":memory:")) as pristine:
        with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as data:
            data.backup(pristine)
        jobs.create_order(cli, jobs.log_in(cli, shop))
        jobs.delete_orders(cli, tmp_path / "shop.db")
        assert "reads PW from the environment" in distill(cli, "--param", "ref=NEW-1")
        source = source_of(cli)
        assert 'os.environ["PW"]' in source and not re.search(r"nth|fragile|horse", source)
        # The only fixed wait is in the helper that gives a page's own timers their time.
        assert re.findall(r"sleep|wait_for_timeout", source) == ["wait_for_timeout"]
        monkeypatch.setenv("PW", "wrong one")
        assert "POST /admin/login/ 200" in script.failure_at(4)
        monkeypatch.setenv("PW", apps.PASSWORD)

        # New ids, in another order among the newest.
        change(
            "update shop_order set id = id + 5000; update shop_order set id = 11000 - id where id > 5270; update shop_customer set id = id + 700; update shop_order set customer_id = customer_id + 700"
        )
        script.run(ref="NEW-2")
        with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as data:
            assert data.execute(
                "select ref from shop_order where ref in ('NEW-2', 'ORD-0299', 'ORD-0296')"
            ).fetchall() == [("NEW-2",)]


@pytest.mark.slow
def test_a_code_editor_and_a_second_tab_carry_over(cli, site, script):
    cli.visit(
        """<link rel=stylesheet href=/npm/codemirror5/lib/codemirror.css><script src=/npm/codemirror5/lib/codemirror.js></script>
        <p id=out></p><script>CodeMirror(document.body, {value: 'old'}).on('change', (it) => out.textContent = `Runs ${it.getValue()}`)</script>"""
    )
    cli.act("fill", "css=.CodeMirror", "select name")
    jobs.flow(cli, f"tab new {site.url('swagger.html')} , {jobs.TRY_THE_CALL} , click text=Execute")
    distill(cli)
    script.run()
    assert "Runs select name" in source_of(cli) and "for CORS request" in source_of(cli)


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
    assert '"Hello Ada of team=red at ", Varying.' in source_of(cli)
    cli("state", "save", "login.json")
    assert run_alone(cli, {}, STORAGE_STATE="login.json").stdout == '"Getnoted"\n'

    (cli.folder / "saved.jsonl").write_text(cli("trace").out.replace("\n", "\r\n"), "utf-8-sig")
    assert "--state FILE" in verified(cli, "saved.jsonl", "--steps", "4-5", code=1)
    verified(cli, "saved.jsonl", "--steps", "4-5", "--state", "login.json")
    assert "download" not in source_of(cli)


def test_a_drag_by_a_distance_and_a_dropped_file_carry_over(cli, script):
    (cli.folder / "scan.txt").write_text("one")
    page = cli.visit(
        "<input type=range aria-label=Level style='width: 216px' onchange='level.textContent = value == 25 ? `A quarter` : `Elsewhere`'><p id=level></p>"
        "<p ondragover='return false' ondrop='got.textContent = `Got ${event.dataTransfer.files[0].name}`; return false'>Zone</p><p id=got></p>"
    )
    cli.act("drag", page.number("Level"), "--by", -50, 0)
    cli.act("upload", page.number("Zone"), "scan.txt")
    distill(cli)
    script.run()
    source = source_of(cli)
    assert "A quarter" in source and "Got scan.txt" in source


def test_a_trace_cannot_carry_code(cli):
    step = {"format": 1, "step": 1, "verb": "click", "ok": True, "outcome": "", "tab": 1}
    for line, cause in [
        (step | {"elements": [{"locator": "page.locator(__import__('os').getcwd())"}]}, "not one"),
        (step | {"elements": [{"locator": "page.context.browser"}]}, "not one"),
        (step, "step 1 of the trace lacks"),
        (step | {"args": {"times": "import os"}}, "step 1 of the trace lacks"),
        (step | {"step": "one"}, "line 2"),
        (step | {"format": 2}, "not in format 1"),
    ]:
        cli.write({"t.jsonl": f'{{"format": 1, "session": "a"}}\n{json.dumps(line)}'})
        assert cause in distill(cli, "t.jsonl", code=2)
    assert not (cli.folder / "flow.py").exists()


def test_fields_named_like_a_forms_own_properties_spoil_no_step(pages):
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
    pages.visit(
        f"<form>{fields}<span onclick='this.append(` has been pressed`)'>Go</span><span onclick=0>Go</span></form>"
    )
    pages.act(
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
    steps = steps_of(pages)[-4:]
    assert [one["ok"] for one in steps] == [True] * 4
    assert all(one["elements"][0].get("locator") for one in steps[2:])
