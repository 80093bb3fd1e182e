"""A session that lets go of an attached browser leaves every tab and frame as it was."""

import contextlib
import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from local_fleet import free_port
from support.faults import kill
from support.programs import listens, their_browser
from support.waiting import until

# It tells its server which built-ins are proxies, since those alone print with no name. The last
# listener of `navigate` sees whether a link to an app was cancelled, and opens no app itself.
WITNESS = """<script>
const name = location.hash.slice(1);
const owners = [window, Notification, ...[Element, CSSStyleRule, MessageChannel, MediaDevices, Clipboard,
  XMLHttpRequest, Response, CredentialsContainer, CanvasRenderingContext2D].map((type) => type.prototype)];
function replaced() {
  return owners.flatMap((owner) => Object.entries(Object.getOwnPropertyDescriptors(owner))
    .filter(([, {value, get, set}]) => [value, get, set].some((one) =>
      typeof one === 'function' && one.name && Function.prototype.toString.call(one).startsWith('function () { [native')))
    .map(([key]) => key)).concat(Object.keys(window).filter((key) => /browserd/i.test(key)));
}
function blocksApps() {
  let blocked;
  navigation.addEventListener('navigate', (event) => { blocked = event.defaultPrevented; event.preventDefault() }, {once: true});
  Object.assign(document.createElement('a'), {href: 'mailto:ada@example.test'}).click();
  return blocked;
}
let restored = false;
addEventListener('pageshow', (event) => (restored = event.persisted));
const report = () => fetch('/witness', {method: 'POST', body: JSON.stringify(
  {name, restored, hooked: replaced().length > 0, blocksApps: blocksApps()})}).finally(() => setTimeout(report, 300));
addEventListener('load', () => setTimeout(report));
</script>"""
FRAMES = {"top", "same", "cross", "nested", "other"}


def reports(site, names):
    """What those documents say of themselves from now on."""
    start = len(site.posts)

    def latest():
        said = [json.loads(body) for path, body in site.posts[start:] if path == "/witness"]
        by_name = {one["name"]: one for one in said if one["name"] in names}
        return by_name.keys() == names and list(by_name.values())

    return until(latest)


def wait_until_hooked(site, is_hooked, names=FRAMES):
    until(
        lambda: all(one["hooked"] == one["blocksApps"] == is_hooked for one in reports(site, names))
    )


@contextlib.contextmanager
def attached(cli, folder, url, *options):
    flags = (
        "--headless",
        "--disable-background-timer-throttling",
        f"--remote-debugging-port={(port := free_port())}",
    )
    with their_browser(folder, "about:blank", *flags):
        until(lambda: listens(port))
        cli("start", "--attach", port, "--url", url, *options)
        yield port


@pytest.fixture
def session(fresh, site, tmp_path):
    """It has two tabs, and the first has frames in its own process and in others."""

    def document(name, host, *frames):
        inner = "".join(f"<iframe src={frame}></iframe>" for frame in frames)
        return f"{site.page(WITNESS + inner, host)}#{name}"

    cross = document("cross", "localhost", document("nested", "127.0.0.1"))
    top = document("top", "127.0.0.1", document("same", "127.0.0.1"), cross)
    with attached(fresh, tmp_path / "theirs", top):
        fresh.act("tab", "new", document("other", "127.0.0.1"))
        wait_until_hooked(site, True)
        yield fresh


def test_hibernating_waking_and_ending_under_another_broker(session, site):
    assert "<sys>" not in session("hibernate")
    wait_until_hooked(site, False)
    session.act("tab", 1)
    wait_until_hooked(site, True)
    kill(session.broker_pid())
    session("end")
    wait_until_hooked(site, False)


def test_ending_after_the_keeper_was_killed(session, site):
    kill(*session.processes("keeper"), session.broker_pid())
    session("end")
    wait_until_hooked(site, False)


def test_a_keeper_that_leaves_with_no_broker(session, site):
    session.admin("stop")
    shutil.rmtree(session.home / "sessions")
    wait_until_hooked(site, False)


def test_a_page_that_is_busy_at_the_end(fresh, site, tmp_path):
    gate = site.gate()
    with attached(fresh, tmp_path / "theirs", f"{site.page(WITNESS)}#top"):
        fresh.eval(f"""void setTimeout(() => {{ const request = new XMLHttpRequest();
            request.open('GET', '/echo?gate={gate}', false); request.send() }}, 1500)""")
        until(lambda: site.hits[gate])
        fresh("end")
        site.open(gate)
        wait_until_hooked(site, False, {"top"})


def test_a_page_in_the_back_forward_cache(fresh, site, tmp_path):
    gate = site.gate()
    away = site.page(
        f"<button onclick=\"fetch('/echo?gate={gate}').then(() => history.back())\">Back</button>"
    )
    with attached(fresh, tmp_path / "theirs", f"{site.page(WITNESS)}#top"):
        fresh.act("goto", away)
        fresh.eval("history.back()")
        wait_until_hooked(site, True, {"top"})
        fresh.act("goto", away)
        fresh.eval("document.querySelector('button').click()")
        fresh("end")
        site.open(gate)
        wait_until_hooked(site, False, {"top"})
        assert reports(site, {"top"})[0]["restored"]


def test_what_a_page_has_kept_or_wrapped_acts_as_native(fresh, site, tmp_path):
    page = """<script>const kept = showSaveFilePicker, inner = fetch, own = fetch = (...all) => inner(...all);
    const pick = () => kept({types: 1}).then(() => 'a handle', (error) => error.name)</script>
    <button onclick="pick().then((outcome) => this.after(outcome, ` ${fetch === own};`))">Save</button>"""
    with attached(fresh, tmp_path / "theirs", site.page(page)) as port:
        assert "a handle true" in fresh.act("click", "css=button")
        fresh("end")
        with sync_playwright() as playwright:
            tabs = (
                playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}").contexts[0].pages
            )
            [tab] = [one for one in tabs if one.url != "about:blank"]
            tab.click("button")
            tab.get_by_text("TypeError true").wait_for()
