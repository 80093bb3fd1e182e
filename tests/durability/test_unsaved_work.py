"""Hibernation loses no work, or its reply says what it lost."""

import asyncio

import pytest
from playwright.sync_api import sync_playwright

from browserd.broker.config import UNLIMITED
from browserd.broker.sessions.lifetime.browser_process import BrowserProcess
from browserd.broker.sessions.persistence import checkpoints, records
from browserd.broker.sessions.persistence.sealing import Sealer
from browserd.broker.sessions.settings.tenant import Tenant
from local_fleet import free_port
from support.faults import kill
from support.waiting import until

GUARDS = {
    "cancels": "addEventListener('beforeunload', (event) => event.preventDefault())",
    "sets a value": "addEventListener('beforeunload', (event) => { event.returnValue = true })",
    "returns a text": "onbeforeunload = () => 'Stay'",
    "asks": "onbeforeunload = () => confirm('Leave?')",
}
# It tells its server each time that it is asked.
EDITOR = """<script>let dirty = true; addEventListener('beforeunload', (event) => {
  navigator.sendBeacon(location.pathname + '/asked'); if (dirty) event.preventDefault() })</script>"""
HARMLESS = (
    "<script>addEventListener('beforeunload', () => false); onbeforeunload = () => {}</script>"
)


def is_live(cli):
    return cli("list").out.split()[1] != "hibernated"


def asked_twice_more(site, url):
    path = f"/{url.split('/', 3)[3]}/asked"
    before = site.hits[path]
    until(lambda: site.hits[path] >= before + 2)


@pytest.mark.one_build
def test_a_guard_keeps_an_idle_session_for_as_long_as_it_objects(either_build, site):
    cli, url = either_build, site.page(EDITOR)
    cli("start", "--idle", "1s", "--url", url)
    cli.act("tab", "new", site.page(HARMLESS))
    asked_twice_more(site, url)
    assert is_live(cli)
    assert "woke" not in cli.act("tab", 1)
    cli.eval("dirty = false")
    until(lambda: not is_live(cli))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_guard_in_a_frame_that_an_earlier_broker_saw_load(fresh, site, host):
    url = site.page(EDITOR, host)
    fresh("start", "--idle", "2s", "--url", site.page(f"<iframe hidden src={url}></iframe>"))
    kill(fresh.broker_pid())
    fresh("list")
    asked_twice_more(site, url)
    assert is_live(fresh)


def test_a_page_that_is_too_busy_to_answer_is_kept(fresh, site):
    gate = site.gate()
    busy = f"""<button onclick="setTimeout(() => {{ const request = new XMLHttpRequest();
      request.open('GET', '/echo?gate={gate}', false); request.send() }}, 1500)">Work</button>"""
    fresh("start", "--idle", "3s", "--url", site.page(busy))
    fresh.act("click", "css=button", "--quiet")
    until(lambda: site.hits[gate])
    # A session that began later, and may idle for longer, is the clock.
    fresh("start", "later", "--idle", "5s")
    until(lambda: "later hibernated" in fresh("list"))
    assert is_live(fresh)
    assert "in tab 1, any unsaved work, since its page did not answer" in fresh("hibernate")
    site.open(gate)


def test_hibernate_says_what_it_lost(cli, site):
    cli.visit(HARMLESS)
    cli.act("tab", "new", site.page("<input>"), ",", "fill", "css=input", "draft")
    for guard in GUARDS.values():
        cli.act("tab", "new", site.page(f"<script>{guard}</script>"))
    guarded = "unsaved work that its page warned of (beforeunload)"
    assert cli("hibernate").lines == [
        "hibernated default",
        "<sys>lost by hibernating: in tab 2, input that was not submitted</sys>",
        *(f"<sys>lost by hibernating: in tab {tab}, {guarded}</sys>" for tab in range(3, 7)),
    ]


def test_frames_that_run_no_script_are_not_taken_for_busy(each_browser, site):
    cli, plain = each_browser, site.page("Plain", "localhost")
    refusing = site.page("", "localhost", headers={"X-Frame-Options": "deny"})
    pdf = site.file(b"%PDF-1.4", {"Content-Type": "application/pdf"})
    cli.visit(f"""<iframe></iframe><iframe sandbox src={plain}></iframe><iframe srcdoc=Text></iframe>
        <iframe src={refusing}></iframe><iframe src={pdf}></iframe><iframe hidden src={plain}></iframe>
        <p style="height: 9999px"></p><iframe loading=lazy src={plain}></iframe>""")
    cli.act("tab", "new", f"http://127.0.0.1:{free_port()}", code=None)
    cli.act("tab", "new", pdf, code=None)
    assert cli("hibernate").lines == ["hibernated default"]


def test_what_playwright_typed_counts_too(cli, site):
    cli.visit("Start")
    url = cli("cdp-url").out.strip()
    with sync_playwright() as playwright:
        page = playwright.chromium.connect_over_cdp(url).contexts[0].pages[0]
        page.goto(site.page("<input>"))
        page.fill("input", "draft")
    assert "in tab 1, input that was not submitted" in cli("hibernate")


async def test_a_save_that_overlaps_hibernation_keeps_every_tab(fresh, site):
    def open_tabs():
        fresh("start", "--url", site.page("One"))
        fresh.act("tab", "new", site.page("Two"))
        fresh.admin("stop")

    await asyncio.to_thread(open_tabs)
    [folder] = fresh.home.glob("sessions/*")
    process = BrowserProcess(
        Tenant("", fresh.home, UNLIMITED, Sealer(fresh.home)), folder, records.load(folder)
    )
    await process.adopt()
    running = process.running
    root, saves = running.browser.connection.root, []
    post = root.post

    async def save_while_closing():
        await running.browser.close_tab(running.browser.tabs[2])
        await running.checkpointer.save_or_warn()
        post("Browser.close")

    # The browser is made to close so slowly that a periodic save comes between two tabs.
    root.post = lambda method, **params: (
        saves.append(asyncio.create_task(save_while_closing()))
        if method == "Browser.close"
        else post(method, **params)
    )
    await process.close()
    await asyncio.gather(*saves)
    assert saves and len(checkpoints.load(folder, "").tabs) == 2
