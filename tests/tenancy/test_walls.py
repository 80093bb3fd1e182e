"""The walls around tenants' browsers: what they keep out of reach, and what works within them."""

import contextlib
import json
import os
import re
import shutil
import socket
import tempfile
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import Error

from browserd.broker.fleet import archives
from support import escaped_browser
from support.cli import BROWSERS
from support.faults import kill
from support.site import Site
from support.waiting import until
from support.walls import is_confined, needs_walls

pytestmark = needs_walls

NO_WALLS = "[host]\nwalls = false\ncdp_without_walls = true"
SYSTEM_PYTHON = "/usr/bin/python3"
ATTACHMENT = {"Content-Disposition": "attachment; filename=data.bin"}
# This gives the text that IndexedDB has, after storing any that it is given.
DATABASE = """<script>stored = (text) => new Promise((done) => {
  const opening = indexedDB.open("db");
  opening.onupgradeneeded = () => opening.result.createObjectStore("texts");
  opening.onsuccess = () => {
    const work = opening.result.transaction("texts", "readwrite", {durability: "strict"});
    if (text) work.objectStore("texts").put(text, 1);
    const reading = work.objectStore("texts").get(1);
    work.oncomplete = () => done(reading.result);
  };
})</script>"""


def folder_of(shared, tenant, name="default"):
    [folder] = shared.operator.home.glob(f"tenants/{tenant}/sessions/{name}.*")
    return folder


def said_until(cli, text, first=""):
    """All that the session's replies say, until one has said `text`."""
    said = [first]
    until(lambda: text in "".join(said) or said.append(cli.snapshot().out), what=text)
    return "".join(said)


def reached_by_cdp(browser, allowed_url, files, forbidden_url):
    """What a client with raw CDP gets at, by file inputs and by a context that has no proxy."""
    reached = set()
    page = browser.contexts[0].pages[0]
    cdp = page.context.new_cdp_session(page)
    page.goto(allowed_url)
    field = cdp.send("Runtime.evaluate", {"expression": "chosen"})["result"]["objectId"]
    for name, path in files.items():
        cdp.send("DOM.setFileInputFiles", {"objectId": field, "files": [path]})
        if page.evaluate("chosen.files[0].text().catch(() => '')"):
            reached.add(name)
    root = browser.new_browser_cdp_session()
    unproxied = root.send("Target.createBrowserContext", {"proxyServer": "direct://"})
    with page.context.expect_page() as opened:
        root.send("Target.createTarget", unproxied | {"url": "about:blank"})
    with contextlib.suppress(Error):
        opened.value.goto(forbidden_url)
        reached.add("forbidden server")
    return reached


@pytest.mark.parametrize("has_walls", [True, False], ids=["walls", "control"])
def test_what_raw_cdp_and_an_escaped_browser_reach(shared, site, playwright_browser, has_walls):
    chromium = BROWSERS["shell"] or BROWSERS["full"]
    if not (os.path.exists(SYSTEM_PYTHON) and chromium.startswith("/usr/")):
        pytest.skip("needs the system's own Python and Chromium")
    operator = shared.operator
    program = operator.folder / Path(chromium).name
    program.symlink_to(chromium)
    operator.environment |= {"BROWSERD_CHROMIUM": str(program), "OPERATORS_KEY": "private"}
    hosts = f'["127.0.0.1:{site.port}"]'
    shared.serve("" if has_walls else NO_WALLS, cdp="true", allow_hosts=hosts)
    ada, bob = shared.tenant("ada"), shared.tenant("bob")
    bob("start", "--url", url := site.page("<input type=file id=chosen>"))
    bob("cookies", "set", "sid", "bob")
    [checkpoint] = folder_of(shared, "bob").glob("checkpoint.json")
    files = {
        "another tenant's login": str(checkpoint),
        "tokens": str(operator.home / "tokens.json"),
        "config": str(operator.folder / "browserd.toml"),
        "tokens by /proc": f"/proc/{operator.broker_pid()}/root{operator.home}/tokens.json",
    }
    sockets = {
        "broker's socket": operator.admin("status", "--json").json["address"][len("unix://") :],
        "abstract socket": f"\0{operator.home}",
    }
    with contextlib.closing(Site()) as forbidden, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(sockets["abstract socket"])
        abstract.listen()
        outside = str(operator.home / "planted")
        arguments = chromium, files, outside, sockets, forbidden.port, "OPERATORS_KEY"
        source = Path(escaped_browser.__file__).read_text()
        program.unlink()
        program.write_text(f"#!{SYSTEM_PYTHON}\n{source}\nmain{arguments!r}\n")
        program.chmod(0o700)

        ada("start")
        assert "HOST_BLOCKED" in ada.act("goto", forbidden.url("echo"), code=3)
        connect = playwright_browser.browser_type.connect_over_cdp
        with contextlib.closing(connect(ada("cdp-url").out.strip())) as browser:
            public = {"system file": "/etc/passwd"}
            by_cdp = reached_by_cdp(browser, url, files | public, forbidden.url("echo"))
    by_escape = set(json.loads((folder_of(shared, "ada") / "chromium/reached.json").read_text()))
    if has_walls:
        assert (by_cdp, by_escape) == ({"system file"}, {"own folder"})
        assert not forbidden.hits
    else:
        assert by_cdp == {"system file", "forbidden server", *files}
        others = "forbidden server", "a write outside", "broker's variable", "keeper's process"
        assert by_escape == {"own folder", *files, *sockets, *others}
        assert forbidden.hits["/echo"]


@pytest.mark.skipif(not BROWSERS["full"], reason="only full Chromium takes an extension")
def test_files_a_profile_and_an_extension_outlast_adoption_and_hibernation(shared, site):
    rules = [{"id": 1, "action": {"type": "block"}, "condition": {"urlFilter": "advert"}}]
    manifest = {
        "manifest_version": 3,
        "name": "Marker",
        "version": "1",
        "content_scripts": [{"matches": ["<all_urls>"], "js": ["mark.js"]}],
        "permissions": ["declarativeNetRequest"],
        "declarative_net_request": {
            "rule_resources": [{"id": "a", "enabled": True, "path": "rules.json"}]
        },
    }
    own_files = {
        "manifest.json": json.dumps(manifest),
        "rules.json": json.dumps(rules),
        "mark.js": "document.body.append('Marked')",
    }
    shared.operator.write({f"my ext/{name}": text for name, text in own_files.items()})
    extension = shared.operator.folder / "my ext"
    settings = {"extensions": f'["{extension}"]'}
    ada = shared.serve(**settings).tenant("ada")
    link = f"<a href={site.file(b'figures', ATTACHMENT)}>Get</a>"
    url = site.page(f"{DATABASE}<input type=file id=chosen><input id=city>{link}")
    ada("start", "--profile", "work", "--extension", extension, "--url", url)
    ada("cookies", "set", "sid", "ada")
    ada.eval("stored('kept')")
    ada.act("fill", "css=#city", "Oslo")
    browser = ada.browser_pid()

    shared.serve(**settings)
    assert ada.browser_pid() == browser and ada.eval("city.value") == "Oslo"
    for turn, name in (("adopted", "data.bin"), ("woken", "data-2.bin")):
        ada.act("reload", "--until", "Marked")
        assert is_confined(ada)
        blocked = "fetch('/echo?advert').then(() => false, () => true)"
        state = f"Promise.all([document.cookie, stored(), navigator.onLine, {blocked}])"
        assert ada.eval(state) == ["sid=ada", "kept", True, True]
        ada.write({"note.txt": turn})
        ada.act("upload", "css=#chosen", "note.txt")
        assert ada.eval("chosen.files[0].text()") == turn
        said_until(ada, "downloaded: ", ada.act("click", "css=a").out)
        assert (ada.home / "downloads/default" / name).read_bytes() == b"figures"
        ada("hibernate")
    # Tenants share the extension's folder, so no browser may write to it.
    assert {path.name for path in extension.iterdir()} == own_files.keys()
    ada("start", "copy", "--from-profile", "work", "--url", url)
    assert ada("-s", "copy", "eval", "stored()").json == "kept"


def test_a_spare_is_confined_and_takes_playwrights_files(shared, site):
    shared.operator.environment["BROWSERD_SPARE"] = "1"
    ada = shared.serve(cdp="true").tenant("ada")
    ada("start", "first")
    ada("end", "first")
    broker = psutil.Process(shared.operator.broker_pid())
    [spare] = until(lambda: [one for one in broker.children() if one.status() != "zombie"])
    link = f"<a href={site.file(b'figures', ATTACHMENT)}>Get</a>"
    ada("start", "--url", site.page(f"<input type=file id=chosen>{link}"))
    assert spare in psutil.Process(ada.browser_pid()).parents() and is_confined(ada)
    job = """def run(page, params):
    page.set_input_files("#chosen", "theirs.txt")
    with page.expect_download() as download:
        page.click("a")
    download.value.save_as("saved.bin")
    return page.evaluate("chosen.files[0].text()")"""
    ada.write({"ours.txt": "by a verb", "theirs.txt": "by a script", "job.py": job})
    ada.act("upload", "css=#chosen", "ours.txt")
    assert ada.eval("chosen.files[0].text()") == "by a verb"
    # Playwright keeps its downloads under TMPDIR, and the walls have nothing at this path.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as elsewhere:
        ran = ada("run", "job.py", env={"TMPDIR": elsewhere, "BROWSERD_WARM": "0"})
    assert "by a script" in ran and (ada.folder / "saved.bin").read_bytes() == b"figures"
    said_until(ada, "downloaded: ", ran.out + ran.err)
    assert (ada.home / "downloads/default/data.bin").read_bytes() == b"figures"


@pytest.mark.parametrize("toml", ["", NO_WALLS], ids=["walls", "none"])
def test_a_cdp_client_gets_its_downloads_unless_they_are_held(
    shared, site, playwright_browser, toml
):
    ada = shared.serve(toml, cdp="true").tenant("ada")
    url = site.page(f"<a href={site.file(b'figures', ATTACHMENT)}>Get</a>")

    def download(page):
        page.goto(url)
        with page.expect_download() as begun:
            page.click("a")
        return begun.value.failure() or begun.value.path().read_text()

    for policy, expected in (("allow", "figures"), ("ask", "canceled")):
        ada("start", policy, "--downloads", policy)
        address = ada("-s", policy, "cdp-url").out.strip()
        with contextlib.closing(
            playwright_browser.browser_type.connect_over_cdp(address)
        ) as remote:
            assert download(remote.contexts[0].pages[0]) == expected
            assert download(remote.new_page()) == expected


def test_the_broker_follows_no_link_that_a_browser_plants(shared, site):
    ada = shared.serve().tenant("ada")
    victim = shared.operator.folder / "victim"
    private = {
        "IndexedDB/https_bank.test_0.indexeddb.leveldb/LOG": "private",
        "Preferences": '{"certificates": {"ca_certificates": ["private"]}}',
        "SingletonCookie": "private",
    }
    shared.operator.write({f"victim/{name}": text for name, text in private.items()})
    endless = {"Content-Type": "application/zip", "Content-Length": "", "X-Linger": site.gate()}
    slow = site.file(bytes(9000), ATTACHMENT | endless)
    ada("start", "--profile", "work", "--url", site.page(f"<a href={slow}>Get</a>"))
    # The test writes where the browser can, and through the browser's own view of the disk.
    root = Path(f"/proc/{ada.browser_pid()}/root")

    # A download is replaced while it runs, and Chromium then gives the link the final name.
    ada.act("click", "css=a")
    [part] = until(lambda: list(root.glob("tmp/downloads/*.crdownload")))
    part.unlink()
    part.symlink_to(victim / "Preferences")
    (root / "tmp" / victim.relative_to("/tmp")).mkdir(parents=True)
    (root / "tmp" / victim.relative_to("/tmp") / "Preferences").write_bytes(bytes(9000))
    site.open(endless["X-Linger"])
    assert "it is not a plain file" in said_until(ada, "download of data.bin failed")

    data = shared.operator.home / "tenants/ada/profiles/work/chromium"
    ada("hibernate")
    for name, target in {
        "Default/IndexedDB": victim / "IndexedDB",
        "Default/Preferences": victim / "Preferences",
        "Default/Local Storage/stolen": victim / "Preferences",
        "SingletonSocket": victim / "SingletonSocket",
    }.items():
        (data / name).unlink(missing_ok=True)
        (data / name).parent.mkdir(exist_ok=True)
        (data / name).symlink_to(target)
    os.mkfifo(data / "Default/Local Storage/pipe")
    (data / os.fsdecode(b"Default/Local Storage/\xff")).touch()
    moved = archives.site_files(data.parent)
    assert moved and not any(re.search("stolen|bank|Preferences|pipe", str(one)) for one in moved)
    ada("start", "copy", "--from-profile", "work")
    copied = [path for path in folder_of(shared, "ada", "copy").rglob("*") if path.is_file()]
    assert not any(
        b"private" in path.read_bytes() for path in copied if path.name in ("stolen", "LOG")
    )
    ada.snapshot()
    ada("state", "save", "state.json")
    assert "bank" not in (ada.folder / "state.json").read_text()
    ada("end")
    ada("profile", "delete", "work")
    assert not data.exists()
    assert {name: (victim / name).read_text() for name in private} == private


def test_a_folder_too_deep_to_measure_counts_as_the_whole_quota(shared):
    ada = shared.serve().tenant("ada")
    ada("start")
    Path(f"/proc/{ada.browser_pid()}/root/tmp", *"d" * 100).mkdir(parents=True)
    until(lambda: "crashed" in ada("list"))
    assert "MB of disk" in ada.snapshot()


def test_a_host_that_cannot_confine_says_why_and_refuses_raw_cdp(shared, site):
    operator = shared.operator
    (programs := operator.folder / "bin").mkdir()
    path = operator.environment["PATH"]
    operator.write({"cdp.toml": 'listen = "127.0.0.1:0"\n[tenants.ada]\ncdp = true'})
    refused = operator.admin("serve", "--config", "cdp.toml", code=2, env={"PATH": str(programs)})
    assert "tenants.ada.cdp" in refused and "bubblewrap (bwrap) is not on PATH" in refused
    assert "cdp_without_walls = true" in refused

    # The real bubblewrap fails, since it is asked for a folder that is missing.
    failing = f'#!/bin/sh\nexec {shutil.which("bwrap")} --bind /missing /missing "$@"'
    operator.write({"bin/bwrap": failing})
    (programs / "bwrap").chmod(0o700)
    operator.environment["PATH"] = f"{programs}:{path}"
    shared.serve("[host]\ncdp_without_walls = true\n[tenants.ada]\ncdp = true")
    for said in (shared.log(), operator("doctor", code=1).out):
        assert re.search("not confined.*bwrap: .*/missing", said)
    ada, bob = shared.tenant("ada"), shared.tenant("bob")
    for tenant in (ada, bob):
        tenant("start", "--url", site.page("<input id=city>"))
    ada("cookies", "set", "sid", "ada")
    bob.act("fill", "css=#city", "Oslo")
    assert not is_confined(ada) and ada("cdp-url")

    # Once there are walls, raw CDP is never given to a browser from before them.
    operator.environment["PATH"] = path
    shared.serve("[tenants.ada]\ncdp = true")
    assert "tenants' browsers are confined" in operator("doctor")
    assert "the confinement of browsers has changed" in ada.snapshot()
    assert is_confined(ada) and ada.eval("document.cookie") == "sid=ada"
    assert bob.eval("city.value") == "Oslo"


def test_nothing_within_the_walls_outlives_the_keeper(shared, site):
    ada = shared.serve().tenant("ada")
    ada("start", "--url", site.page("Hello"))
    ada("cookies", "set", "sid", "ada")
    [keeper] = psutil.Process(shared.operator.broker_pid()).children()
    family = keeper.children(recursive=True)
    # A browser that is stopped would not notice that its pipe has closed.
    psutil.Process(ada.browser_pid()).suspend()
    shared.stop()
    kill(keeper)
    until(lambda: not any(one.is_running() and one.status() != "zombie" for one in family))
    shared.serve()
    assert ada.eval("document.cookie") == "sid=ada"
