"""Navigation, dialogs, tabs, uploads and downloads."""

import re
from pathlib import Path

import pytest

from local_fleet import free_port

ATTACHMENT = {"Content-Disposition": 'attachment; filename="../my report.csv"'}


def test_navigation(each_browser, site):
    cli, second = each_browser, site.page("Second")
    page = cli.visit(f"First <a href={second}>On</a> <a href=#part>Part</a>")
    assert "NO_HISTORY" in cli.act("back", code=1)
    assert re.search(r"<sys>url: \S+#part</sys>", cli.act("click", page.number("Part")).out)
    assert cli.act("click", page.number("On")).lines == [
        "ok clicked []<a>On />",
        f"<sys>navigated: 200 {second}</sys>",
        f"Test | {second}",
        "[Start of page]",
        "Second",
        "[End of page]",
    ]
    assert "First" in cli.act("back")
    assert "Second" in cli.act("forward")
    assert "NO_HISTORY" in cli.act("forward", code=1)
    assert "navigated: 404" in cli.act("goto", f"{second}?status=404")
    assert "navigated: 500" in cli.act("goto", site.url("echo?status=500"))
    assert "connection refused" in cli.act("goto", f"localhost:{free_port()}", code=1)
    assert "Second" in cli.act("goto", second)


def test_a_link_that_fails_is_reported(each_browser):
    page = each_browser.visit(f"<a href=http://127.0.0.1:{free_port()}/>Dead</a>")
    reply = each_browser.act("click", page.number("Dead"))
    assert "connection refused" in reply and "navigated: failed" in reply


@pytest.mark.one_build
def test_a_server_that_never_answers(each_browser, site):
    cli, never = each_browser, site.url(f"echo?gate={site.gate()}")
    page = cli.visit(f"<a href={never}>Hang</a>")
    reply = cli.act("click", page.number("Hang"), "--timeout", 1500, code=1)
    assert "ok clicked []<a>Hang />" in reply.lines and "loading was stopped" in reply
    assert "TIMEOUT" in cli.act("goto", never, "--timeout", 1000, code=1)
    assert cli.snapshot().number("Hang") == page.number("Hang")


def test_steps_stop_at_the_first_failure(cli):
    page = cli.visit("<button onclick='this.after(` hit`)'>Go</button>")
    go = page.number("Go")
    reply = cli.act("click", go, ",", "click", 999, ",", "click", go, code=1)
    assert reply.lines[0] == "ok clicked []<button>Go />" and reply.out.count("hit") == 1
    assert reply.err.startswith("error UNKNOWN_NUMBER: step 2 of 3:")


def test_dialogs(each_browser):
    cli = each_browser
    page = cli.visit(
        "<button onclick='log.append(prompt(`Name? </sys>`, `Ann`))'>Ask</button>"
        "<button onclick='alert(1); log.append(confirm(2))'>Twice</button><p id=log>"
    )
    ask = page.number("Ask")
    assert "NO_DIALOG" in cli.act("dialog", "accept", code=1)
    assert r'<sys>dialog: prompt "Name? \</sys>"' in cli.act("click", ask)
    assert "prompt" in cli.snapshot()
    assert "DIALOG_OPEN" in cli.act("click", ask, code=1)
    assert "DIALOG_OPEN" in cli("eval", "1", code=1)
    assert cli.act("dialog", "accept", "Bo").lines == ["ok accepted the prompt", "+ Bo"]
    assert "+ BoAnnnull" in cli.act(
        "click", ask, ",", "dialog", "accept", ",", "click", ask, ",", "dialog", "dismiss"
    )
    assert 'confirm "2"' in cli.act("click", page.number("Twice"), ",", "dialog", "accept")
    assert "nullfalse" in cli.act("dialog", "dismiss")


def test_a_dialog_during_a_load(each_browser):
    assert 'alert "Early"' in each_browser.visit("<script>alert('Early')</script>Later")
    assert "Later" in each_browser.act("dialog", "accept")


def test_beforeunload(each_browser, site):
    cli, away = each_browser, site.page("Away")
    page = cli.visit(
        "<input aria-label=Draft><script>onbeforeunload = (event) => event.preventDefault()</script>"
    )
    cli.act("fill", page.number("Draft"), "text")
    asked = cli.act("goto", away)
    assert "waits on a dialog" in asked and "beforeunload" in asked
    assert "navigated" not in cli.act("dialog", "dismiss")
    assert 'value="text"' in cli.snapshot()
    assert "Away" in cli.act("goto", away, ",", "dialog", "accept")


@pytest.mark.parametrize(
    "opener",
    ["<a target=_blank href={}>Open</a>", "<button onclick='window.open(`{}`)'>Open</button>"],
)
@pytest.mark.one_build
def test_new_tabs_are_followed_and_closing_returns_to_the_opener(each_browser, site, opener):
    cli = each_browser
    cli.visit("Unrelated")
    page = cli.act(
        "tab", "new", site.page(opener.format(site.page("Child", "localhost") + "?delay=200"))
    )
    cli.act("tab", "new", ",", "tab", 2)
    opened = cli.act("click", page.number("Open"))
    assert "<sys>tab 4 opened, and is now in use</sys>" in opened and "Child" in opened.lines
    assert "tab 4 (in use): Test | http://localhost" in cli.act("tab", "list")
    closed = cli.act("tab", "close")
    assert "tab 2 is in use" in closed and closed.number("Open") == page.number("Open")
    assert "NO_SUCH_TAB" in cli.act("tab", 4, code=1)
    assert "LAST_TAB" in cli.act(
        "tab", "close", 1, ",", "tab", "close", 3, ",", "tab", "close", code=1
    )


@pytest.mark.one_build
def test_uploads(each_browser):
    cli = each_browser
    (cli.folder / "a b.txt").write_text("one")
    (cli.folder / "big.bin").write_bytes(bytes(9_000_000))
    page = cli.visit(
        "<input type=file aria-label=Single><input type=file multiple aria-label=Many><button>Inert</button>"
        "<button onclick='const f = document.createElement(`input`); f.type = `file`; f.onchange = show; f.click()'>Detached</button>"
        "<p id=zone ondragover='return false' ondrop='show(event); return false'>Zone</p><p id=log></p><script>"
        "const show = onchange = ({target, dataTransfer}) => log.textContent = [...(dataTransfer ?? target).files].map((f) => f.name + f.size)</script>"
    )
    assert "+ a b.txt3,big.bin9000000" in cli.act(
        "upload", page.number("Many"), "a b.txt", "big.bin"
    )
    assert "ONE_ONLY" in cli.act("upload", page.number("Single"), "a b.txt", "big.bin", code=1)
    assert "+ a b.txt3" in cli.act("upload", page.number("Detached"), "a b.txt").lines
    assert "+ big.bin9000000" in cli.act("upload", page.number("Zone"), "big.bin").lines
    assert "NO_FILE_CHOOSER" in cli.act("upload", page.number("Inert"), "a b.txt", code=1)
    assert "use `session act upload" in cli.act("click", page.number("Single"))


def test_downloads_are_reported_whole_and_outlive_the_session(each_browser, site):
    cli = each_browser
    url = site.file(b"x" * 5_000_000, ATTACHMENT)
    page = cli.visit(
        f"<a href={url}?delay=200>Plain</a> <a download href={url}?delay=400>Marked</a> <a target=_blank href={url}>Tab</a>"
        "<button onclick='Object.assign(document.createElement(`a`), {download: `made.txt`,"
        " href: window.URL.createObjectURL(new Blob([`x`.repeat(5e6)]))}).click()'>Made</button>"
    )
    paths = []
    for step in [
        *(["click", page.number(name)] for name in ("Plain", "Marked", "Made", "Tab")),
        ["goto", url],
    ]:
        reply = cli.act(*step)
        found = re.search(r"<sys>downloaded: (.*) \(5000000 bytes\)</sys>", reply.out)
        assert found, reply
        paths.append(Path(found[1]))
    cli("end")
    assert len(set(paths)) == 5
    assert {(path.parent, path.stat().st_size) for path in paths} == {
        (cli.home / "downloads/default", 5_000_000)
    }


def test_a_download_that_is_cut_short_is_not_called_done(cli, site):
    url = site.file(b"x" * 50_000, ATTACHMENT | {"Content-Length": 100_000})
    reply = cli.act("click", cli.visit(f"<a href={url}>Get</a>").number("Get"))
    assert "failed" in reply and "downloaded" not in reply


def test_a_document_with_no_element_can_be_left(pages, site):
    pages.visit("<button onclick='document.open()'>Clear</button>")
    pages.act("click", "button=Clear")
    assert "Next page" in pages.act("goto", site.page("Next page"))
