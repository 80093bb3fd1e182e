"""Script and download policy, and the pages that a shared broker never shows."""

import json

import pytest
from websockets.sync.client import connect

import browserd
from browserd.v1.act_pb2 import ActRequest, Goto, Step
from support.cli import BROWSERS
from support.waiting import until


def download_page(site, name="report.txt", body=b"figures"):
    file = site.file(body, {"Content-Disposition": f'attachment; filename="{name}"'})
    return site.page(f'<a href="{file}">Get</a>')


def test_scripts_are_refused_by_every_route(fresh, site):
    cli, page = fresh, site.page("<button>Go</button>")
    (cli.folder / "job.py").write_text("open('ran', 'w')")
    (cli.folder / "job.js").write_text("() => document.title = 'changed'")
    for mode in ("read-only", "none"):
        cli("start", "--url", page, "--scripts", mode)
        cli.admin("stop")
        for command in (
            ("cdp-url",),
            ("run", "job.py"),
            ("act", "goto", " DATA:text/html,<script>1</script>"),
            ("act", "tab", "new", "data:text/html,x"),
            ("route", "mock", "*", "--body", "1"),
            ("route", "mock", "*", "--status", "302", "--header", "Location: /echo"),
        ):
            assert f"--scripts {mode}" in cli(*command, code=3), command
        cli.act("goto", "javascript:document.title='changed'", code=3)
        for command in (("eval", "document.title = 'changed'"), ("run", "job.js")):
            assert f"--scripts {mode}" in cli(*command, code=3 if mode == "none" else 1)
        read = cli("eval", "--read-only", "document.title", code=3 if mode == "none" else 0)
        assert ("Test" in read) == (mode == "read-only")
        cli("route", "mock", "/api", "--status", "503")
        assert "changed" not in cli.act("click", cli.find("Go"))
        assert "Test" in cli("list") and not (cli.folder / "ran").exists()
        cli("end")


def test_a_denied_download_leaves_no_file(fresh, site):
    fresh("start", "--url", download_page(site), "--downloads", "deny")
    assert "<sys>download of report.txt failed: the policy is" in fresh.act("click", 1)
    assert "no downloads" in fresh("inspect", "downloads")
    files = (path for path in fresh.home.rglob("*") if {"downloads", "held"} & {*path.parts})
    assert not any(path.is_file() for path in files)


def test_a_download_past_the_disk_quota_is_refused(shared, site):
    ada = shared.serve(disk_mb=40).tenant("ada")
    ada("start", "--url", download_page(site, "large.bin", bytes(41 << 20)))
    assert "large.bin failed: it would pass the tenant's disk quota" in ada.act("click", 1)
    until(lambda: not list(shared.operator.home.glob("**/downloads/*/*")))


def test_a_held_download_waits_for_an_approver(shared, site):
    limits = {"downloads": '"ask"', "scripts": '"read-only"'}
    shared.serve(**limits)
    ada, boss = shared.tenant("ada"), shared.tenant("ada", "--approver")
    ada("start", "--url", download_page(site), "--downloads", "allow", "--scripts", "any")
    assert "--scripts read-only" in ada("eval", "document.title = 1", code=1)
    assert "no right to raw CDP" in ada("cdp-url", code=3)
    replies = [ada.act("click", 1), ada.act("click", 1, "--json")]
    assert "<sys>download held for approval: report.txt (7 bytes)</sys>" in replies[0]
    shared.serve(**limits)
    assert ada("inspect", "downloads").out.count("held for approval") == 2
    assert "is held until" in ada("inspect", "downloads", "report.txt", code=3)
    for verb in ("approve", "deny"):
        assert "--approver" in ada("downloads", verb, "report.txt", code=3)
        assert "no held download" in boss("downloads", verb, "../record.json", code=3)
    assert not list(ada.home.rglob("report*")) and not list(ada.folder.rglob("report*"))
    assert boss("downloads", "deny", "report-2.txt").lines == ["denied report-2.txt"]
    assert boss("downloads", "approve", "report.txt").lines == ["approved report.txt"]
    replies += [ada.snapshot(), ada("inspect", "downloads", "--json")]
    assert "report-2.txt failed: an approver denied it" in replies[2]
    assert [path.read_text() for path in ada.home.rglob("report*")] == ["figures"]
    assert [one["name"] for one in replies[3].json["downloads"]] == ["report.txt"]
    assert not any(str(shared.operator.home) in reply for reply in replies)
    ada("end")
    assert not list(shared.operator.home.rglob("report*"))


def test_a_shared_broker_closes_pages_of_its_own_machine(shared, site, tmp_path):
    if BROWSERS["full"]:
        shared.operator.environment["BROWSERD_CHROMIUM"] = BROWSERS["full"]
    ada = shared.serve(cdp="true").tenant("ada")
    (file := tmp_path / "private.txt").write_text("the operator's own")
    page = site.page("Hello")
    ada("start", "--url", page)
    on_the_wire = browserd.session(
        address=ada.environment["BROWSERD_ADDRESS"], token=ada.environment["BROWSERD_TOKEN"]
    )
    for url in (file.as_uri(), "chrome://version/", f"view-source:{page}"):
        with pytest.raises(browserd.BrowserdError, match="URLs are not opened"):
            # The `session` command would supply a file from its own machine.
            on_the_wire.call("Act", ActRequest(steps=[Step(goto=Goto(url=url))]))
        with connect(ada("cdp-url").out.strip(), proxy=None) as cdp:
            cdp.send(json.dumps({"id": 1, "method": "Target.createTarget", "params": {"url": url}}))
            assert "result" in json.loads(cdp.recv())
        said = []

        def closed(said=said, url=url):
            said.append(ada.snapshot(code=None))
            return any(f"shows no {url.partition(':')[0]}: page" in reply for reply in said)

        until(closed)
        assert not any("the operator's own" in reply for reply in said)
        until(lambda: "1 tab" in ada.act("tab", "list"))
