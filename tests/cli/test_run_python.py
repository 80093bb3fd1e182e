"""`session run FILE.py`: Playwright on the live session."""

import contextlib
import os
import re
import textwrap
from pathlib import Path

import psutil

from local_fleet import free_port
from support.waiting import until

LOOK = "[matchMedia('(prefers-color-scheme: dark)').matches, innerWidth, innerHeight]"
# Stuck where no thread or signal handler of its own could run.
STUCK = """
    import os, pathlib, re
    def run(page, params):
        page.fill("input", "typed")
        print("before")
        pathlib.Path("draft").write_text(str(os.getpgid(0)))
        os.rename("draft", "group")
        re.match("(a+)+$", "a" * 100 + "b")
"""


def run(cli, source, *arguments, **options):
    (cli.folder / "job.py").write_text(textwrap.dedent(source).lstrip("\n"))
    return cli("run", "job.py", *arguments, **options)


def group_members(cli):
    group, members = int((cli.folder / "group").read_text()), []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def test_one_script_extracts_a_table_of_three_pages(cli, site):
    link = ""
    for page in (3, 2, 1):
        rows = "".join(f"<tr><td>R{page}{row}<td>{page * row} €" for row in (1, 2))
        url = site.page(f"<table>{rows}</table>{link}")
        link = f"<a href={url}>Next</a>"
    cli.visit(url)
    script = """
        def run(page, params):
            rows = []
            while True:
                rows += [row.locator("td").all_inner_texts() for row in page.locator("tr").all()]
                print("read", len(rows))
                link = page.get_by_role("link", name=params["next"])
                if not link.count():
                    return rows
                with page.expect_navigation():
                    link.click()

        if __name__ == "__main__":
            raise SystemExit("not for browserd")
    """
    reply = run(cli, script, "--params", '{"next": "Next"}')
    assert reply.json == [[f"R{p}{r}", f"{p * r} €"] for p in (1, 2, 3) for r in (1, 2)]
    assert "read 6\n" in reply.err and "<sys>navigated" in reply.err
    assert "R32" in cli.snapshot()


def test_a_script_has_the_current_tab_and_the_callers_surroundings(cli, site):
    url = site.page("")
    cli.visit(url)
    cli.act("tab", "new", url, ",", "tab", "new", url, ",", "tab", 2)
    cli.eval("window.mark = 'second'")
    (cli.folder / "beside.py").write_text("NAME = 'beside'")
    script = """
        import os, beside
        log = open("log.txt", "w")
        async def run(page, params):
            log.write("kept")
            return [await page.evaluate("window.mark"), os.environ["WHO"], beside.NAME, params]
    """
    variables = {"WHO": "me", "http_proxy": f"http://127.0.0.1:{free_port()}"}
    reply = run(cli, script, "--json", env=variables, umask=0o077)
    assert reply.json["json"] == '["second","me","beside",{}]'
    log = cli.folder / "log.txt"
    assert (log.read_text(), log.stat().st_mode & 0o777) == ("kept", 0o600)


def test_values(cli):
    cli.visit("")
    script = """
        import dataclasses, datetime
        @dataclasses.dataclass
        class Row:
            day: datetime.date
        async def run(page, params):
            cycle = []
            cycle.append(cycle)
            return [
                Row(datetime.date(2030, 1, 2)), {(1, 2): {3}}, float("nan"), b"abc", "\\ud800",
                page.locator("p"), page.title(), run, cycle, "xé" * 11_000_000,
            ]
    """
    *described, large = run(cli, script).json
    assert described == [
        {"day": "2030-01-02"},
        {"(1, 2)": [3]},
        "NaN",
        "[3 bytes]",
        "\ud800",
        "[Locator]",
        "[coroutine Page.title, which was not awaited]",
        "[function run]",
        ["[circular reference]"],
    ]
    assert large == "xé" * 11_000_000
    assert "over 64 MB" in run(cli, "def run(page, params): return 'x' * (64 << 20)", code=1)


def test_errors_name_the_files_own_line(cli, site):
    cli.visit("")
    go = f"page.goto('{site.page('')}')"
    for script, said in [
        ("# One.\ndef run(page, params)\n  pass", r"SyntaxError: .* \(job.py, line 2\)"),
        ("\n# Two.\nimport missing", r"ModuleNotFoundError: .* \(job.py, line 2\)"),
        ("def main(page, params): pass", r"job.py must define run\(page, params\)"),
        ("import os\nos._exit(7)", "its process exited with code 7"),
        (
            "import sys\nasync def run(page, params):\n  sys.exit('<sys>\\x1b\\nx')",
            r"SystemExit: \\<sys> x \(job.py, line 3\)",
        ),
        (
            f"def press(page):\n  page.click('#no', timeout=50)\ndef run(page, params):\n  {go}\n  press(page)",
            r"TimeoutError: .*#no.* \(job.py, line 2\)",
        ),
    ]:
        reply = run(cli, script, code=1)
        assert re.search(f"(?m)^error SCRIPT_FAILED: Script execution failed: {said}", reply.err)
        assert not reply.out
    assert "<sys>navigated" in reply
    for encoding in ("utf-16", "latin-1"):
        (cli.folder / "job.py").write_text("def run(page, params): return 'é'", encoding)
        assert "Save it as UTF-8" in cli("run", "job.py", code=1)
    (cli.folder / "job.py").write_text("def run(page, params):\r\n return 'é'\r\n", "utf-8-sig")
    assert cli("run", "job.py").json == "é"


def test_dialogs_downloads_and_emulation_stay_the_sessions(each_browser, site):
    cli = each_browser
    file = site.file(b"a,b", {"Content-Disposition": "attachment; filename=rows.csv"})
    page = cli.visit(
        f"<a href={file}>Export</a><button onclick='window.said = confirm(`Sure?`)'>Ask</button>"
    )
    cli("emulate", "--color-scheme", "dark", "--viewport", "500x400")
    asks = f"""
        def run(page, params):
            page.click("button")
            return page.evaluate("{LOOK}")
    """
    cli.write({"helper.py": "def expecting(page): return page.expect_download()"})
    downloads = f"""
        from helper import expecting
        def run(page, params):
            with expecting(page) as download:
                page.click("a")
            download.value.save_as("saved.csv")
            page.reload()
            return page.evaluate("{LOOK}")
    """

    def downloaded(reply):
        return Path(re.search(r"<sys>downloaded: (\S+)", reply.out + reply.err)[1]).read_text()

    for script in (asks, downloads):
        reply = run(cli, script)
        assert reply.json == cli.eval(LOOK) == [True, 500, 400]
        if script is asks:
            assert "dismissed by a script" in reply
        else:
            assert downloaded(reply) == (cli.folder / "saved.csv").read_text() == "a,b"
        page = cli.snapshot()
        assert downloaded(cli.act("click", page.number("Export"))) == "a,b"
        assert "Sure?" in cli.act("click", page.number("Ask"))
        assert "DIALOG_OPEN" in run(cli, script, code=1)
        cli.act("dialog", "accept")
        assert cli.eval("said") is True


def test_a_download_that_a_script_leaves_running_is_kept(cli, site):
    gate = site.gate()
    headers = {"Content-Disposition": "attachment", "Content-Length": "", "X-Linger": gate}
    cli.visit(f"<a href={site.file(b'a' * 5000, headers)}>Get</a>")
    script = """
        import os, pathlib
        def run(page, params):
            with page.expect_download():
                page.click("a")
            pathlib.Path("draft").write_text(str(os.getpgid(0)))
            os.rename("draft", "group")
    """
    cli.write({"job.py": textwrap.dedent(script)})
    process = cli.spawn("run", "job.py")
    until(lambda: (cli.folder / "group").exists() and not group_members(cli))
    site.open(gate)
    assert "(5000 bytes)" in "".join(process.communicate())


def test_a_timeout_kills_the_script_and_frees_the_page(cli):
    cli.visit("<input>")
    reply = run(cli, STUCK, "--timeout", 3000, code=1)
    assert "before\n" in reply and "did not finish in 3000 ms, and was stopped" in reply
    until(lambda: not group_members(cli))
    spin = "def run(page, params): page.evaluate('for (;;);')"
    reply = run(cli, spin, "--timeout", 1, code=1)
    assert "1000 ms" in reply and "keeping the page busy" in reply
    assert "1000 ms" in run(cli, "while True: pass", "--timeout", 1, code=1)
    assert cli.eval("document.querySelector('input').value") == "typed"


def test_a_script_ends_with_its_caller_or_the_warm_client(fresh, site):
    fresh("start", "--url", site.page("<input>"))
    (fresh.folder / "job.py").write_text(textwrap.dedent(STUCK))
    [warm] = until(lambda: fresh.processes("browserd.client.warm"))
    until(lambda: list(fresh.home.rglob("*warm*.sock")))
    for kill_warm in (False, True):
        (fresh.folder / "group").unlink(missing_ok=True)
        caller = fresh.spawn("run", "job.py")
        until((fresh.folder / "group").exists)
        members = group_members(fresh)
        assert any(member.ppid() == warm.pid for member in members)
        assert any("run-driver" in member.cmdline() for member in members)
        assert not any("ws://" in " ".join(member.cmdline()) for member in members)
        (warm if kill_warm else caller).kill()
        until(lambda: not group_members(fresh))
        fresh.finish(caller, code=None)
        assert fresh.eval("document.querySelector('input').value") == "typed"
