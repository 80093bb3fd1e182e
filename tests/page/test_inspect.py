import json
import re
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pytest
from playwright.sync_api import sync_playwright
from referencing import Registry, Resource

from support.cli import BROWSERS, numbers
from support.faults import kill
from support.site import ROOT
from support.waiting import until

JS = {"Content-Type": "text/javascript"}


def request_id(cli, *filters):
    return cli("inspect", "network", *filters, "--json").json["network"][-1]["id"]


def test_the_console_folds_filters_and_outlives_its_page(cli, site):
    cli.visit(
        "<script>for (const _ of 'ab') { console.warn('low', {n: 1}); console.log('%cpage %d', 'color: red', 2) } Promise.reject(Error('late')); null.x</script>"
    )
    cli.visit(site.page("Next", "localhost"))
    lines = cli("inspect", "console").lines
    assert re.fullmatch(r"warning: low \{n: 1\} \(×2\) at http\S+/p/\d+:1", lines[0])
    assert lines[1].startswith("log: page 2 (×2)")
    errors = cli("inspect", "console", "--level", "error").lines
    assert [line.split()[1] for line in errors] == ["TypeError:", "Error:"]
    assert "a level must be" in cli("inspect", "console", "--level", "loud", code=2)


def test_buffers_and_budgets_say_what_they_left_out(cli):
    cli.visit("<script>for (let n = 0; n < 1100; n++) console.log('line', n)</script>")
    until(lambda: "line 1099" in cli("inspect", "console"))
    reply = cli("inspect", "console", "--max-bytes", 600)
    assert len(reply.out.encode()) <= 601 and reply.lines[0] == "… 100 older lines no longer held"
    assert reply.lines[1].startswith(f"… {1002 - len(reply.lines)} lines left out")
    assert len(cli("inspect", "console").out.encode()) <= 8001


def test_why_requests_failed(each_browser, site):
    cli = each_browser
    urls = [
        site.url("echo?text=theirs", "localhost"),
        "http://nowhere.invalid/a",
        "/echo?status=503&text=try+later",
        "/echo?text=fine",
    ]
    cli.visit(
        f"<img src=/pixel.svg><button onclick='Promise.allSettled({json.dumps(urls)}.map((url) => fetch(url).then((reply) => reply.text()))).then(() => this.append(`ne`))'>Go</button>"
    )
    cli.act("click", "css=button", "--until", "Gone")
    failed = cli("inspect", "network", "--status", "failed", "--type", "xhr,fetch")
    assert len(failed.lines) == 3 and "blocked by CORS (MissingAllowOriginHeader)" in failed
    assert "host not found (DNS)" in failed and re.search(r"fetch: 503, \d+ B, \d+ ms", failed.out)
    assert "No 'Access-Control-Allow-Origin' header" in cli("inspect", "console")
    assert len(cli("inspect", "network", "--url", "pix*.svg").lines) == 1
    cli.visit(site.page("Elsewhere", "localhost"))
    assert cli("inspect", "network", request_id(cli, "--status", "5xx")).lines[-2:] == [
        "response body:",
        "  try later",
    ]
    assert "NO_SUCH_REQUEST" in cli("inspect", "network", 9999, code=1)
    assert "a type must be" in cli("inspect", "network", "--type", "ajax", code=2)


@pytest.mark.one_build
def test_frames_and_workers_are_seen_from_their_first_request(each_browser, site):
    cli = each_browser

    def worker(name):
        return site.file(
            f"console.log('in {name}'); fetch('/echo?text={name}').then((reply) => reply.text())".encode(),
            JS,
        )

    frame = site.page("<script>fetch('/echo?text=frame')</script>", "localhost")
    cli.visit(
        f"<iframe src={frame}></iframe><script>a = new Worker('{worker('dedicated')}'); b = new SharedWorker('{worker('shared')}');"
        f"navigator.serviceWorker.register('{worker('service')}')</script>"
    )
    for name in ("frame", "dedicated", "shared", "service"):
        until(
            lambda name=name: "fetch: 200" in cli("inspect", "network", "--url", f"text={name}"),
            what=name,
        )
    assert all(
        f"log: in {name}" in cli("inspect", "console")
        for name in ("dedicated", "shared", "service")
    )
    until(
        lambda: (
            cli("inspect", "network", request_id(cli, "--url", "text=dedicated")).lines[-1]
            == "  dedicated"
        )
    )
    assert "still loading" not in cli.act("reload")


@pytest.mark.parametrize("password", ['p@ss "wörd"/&1(!)', "otter"])
def test_secrets_are_masked_in_every_form(cli, site, password):
    send = """const p = pin.value; console.log('pin is', p);
      await fetch('/echo?text=' + encodeURIComponent(p), {method: 'POST', body: JSON.stringify({p}), headers: {Authorization: 'Bearer abc' + 123, 'X-Note': 'plain'}}).then((reply) => reply.text());
      await fetch('/echo', {method: 'POST', body: new URLSearchParams({p, password: 'scrip' + 'ted', next: '/?p=' + encodeURIComponent(p)})});
      await fetch('/echo', {method: 'POST', body: new FormData(this.form)}); this.append('t')"""
    cli.visit(
        f'<form><input id=pin name=p type=password><button type=button onclick="(async () => {{ {send} }})()">Sen</button></form>',
        headers={"Set-Cookie": "sid=c00kie; HttpOnly; Path=/"},
    )
    cli.act("fill", "css=#pin", password, ",", "click", "css=button", "--until", "Sent")
    ids = [one["id"] for one in cli("inspect", "network", "--json").json["network"]]
    cli("inspect", "network", "--har", "all.har")
    seen = "".join(cli("inspect", "network", one).out for one in ids)
    assert '{"p":"***"}' in seen and "Authorization: Bearer ***" in seen and "X-Note: plain" in seen
    seen += (
        (cli.folder / "all.har").read_text()
        + cli("inspect", "console").out
        + cli("inspect", "cookies").out
    )
    [log] = cli.home.glob("sessions/default.*/browser.log")
    assert "pin is" not in log.read_text(errors="replace")
    for leak in (
        "otter",
        "rd%22",
        "rd%2522",
        "wörd",
        quote("wörd"),
        "c00kie",
        "abc123",
        "scripted",
    ):
        assert leak not in seen
    revealed = cli("inspect", "network", request_id(cli, "--url", "text="), "--reveal")
    assert "Bearer abc123" in revealed and "sid=c00kie" in revealed and '{"p":"***"}' in revealed


def test_a_secret_typed_under_an_earlier_broker_stays_masked(fresh, site):
    fresh("start", "--url", site.page("<form action=/echo><input name=text type=password></form>"))
    fresh.act("fill", "css=input", "tr0ub4dor")
    fresh.admin("stop")
    assert "tr0ub4dor" not in fresh.act("press", "Enter")
    assert "/echo?text=***" in fresh("inspect", "network")
    # Its field has gone by now.
    for _ in range(2):
        kill(fresh.broker_pid())
        commands = (["list"], ["act", "reload"], ["snapshot"], ["trace"])
        seen = "".join(fresh(*command).out for command in commands)
        assert "/echo?text=***" in seen and "tr0ub4dor" not in seen


def test_playwright_replays_the_har(cli, site):
    moved = site.file(b"", {"Location": site.url("echo?text=moved")}) + "?status=302"
    script = f"""Promise.all([fetch('{moved}'), fetch('/echo?text=posted', {{method: 'POST', body: 'é'}}), fetch('/echo?text=raw', {{method: 'POST', body: new Uint8Array([255, 0, 128])}})].map(async (one) => (await one).text()))
        .then((texts) => out.append(texts.join(' ')))"""
    cookie = {"Set-Cookie": "har=c00kie; Path=/; HttpOnly; Expires=Wed, 21 Oct 2099 07:28:00 GMT"}
    url = site.page(f"<p id=out></p><img src=/pixel.svg><script>{script}</script>", headers=cookie)
    cli.visit(url)
    cli.act("wait", "--text", "moved posted raw", ",", "goto", site.page("Away", "localhost"))
    path = cli("inspect", "network", "--har", "visit.har").out.strip()
    har = json.loads(Path(path).read_text())
    schemas = [
        json.loads(one.read_text()) for one in ROOT.glob("node_modules/har-schema/lib/*.json")
    ]
    registry = Registry().with_resources(
        (one["$id"], Resource.from_contents(one)) for one in schemas
    )
    jsonschema.Draft6Validator({"$ref": "har.json#"}, registry=registry).validate(har)
    entries = {one["request"]["url"]: one for one in har["log"]["entries"]}
    [received], raw = entries[url]["response"]["cookies"], entries[site.url("echo?text=raw")]
    assert (received["expires"], received["httpOnly"]) == ("2099-10-21T07:28:00+00:00", True)
    assert {"name": "har", "value": "***"} in raw["request"]["cookies"]
    assert raw["request"]["postData"]["text"] == "/wCA" and "c00kie" not in json.dumps(har)
    hits = dict(site.hits)
    with sync_playwright() as playwright:
        args = [
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
        ]
        page = playwright.chromium.launch(
            executable_path=BROWSERS["shell"] or BROWSERS["full"], args=args
        ).new_page()
        page.route_from_har(path)
        page.goto(url)
        page.get_by_text("moved posted raw").wait_for()
        assert page.evaluate("document.images[0].naturalWidth")
    assert site.hits["/echo"] == hits["/echo"]


def test_a_har_has_the_browsers_timings_and_the_servers_headers(cli, site):
    cookie = {"Set-Cookie": "brief=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT; Max-Age=60"}
    cli.visit(url := site.page("Hello", headers=cookie))
    late, long = site.url("echo?text=late&delay=300"), site.url("parts?text=a,b,c,d&pause=200")
    for fetched in (late, long):
        cli.eval(f"fetch('{fetched}').then((reply) => reply.text())")
    path = Path(cli("inspect", "network", "--har", "visit.har").out.strip())
    entries = {one["request"]["url"]: one for one in json.loads(path.read_text())["log"]["entries"]}
    for entry in entries.values():
        phases = [
            spent for name, spent in entry["timings"].items() if name != "ssl" and spent != -1
        ]
        assert min(phases) >= 0 and sum(phases) == pytest.approx(entry["time"])
    assert entries[late]["timings"]["wait"] > 100 and entries[long]["timings"]["receive"] > 0
    response = entries[url]["response"]
    assert response["content"]["mimeType"] == "text/html; charset=utf-8"
    expires = datetime.fromisoformat(response["cookies"][0]["expires"])
    assert (expires - datetime.fromisoformat(entries[url]["startedDateTime"])).total_seconds() == 60


def test_downloads_are_listed_and_fetched(fresh, site):
    content = bytes(range(256)) * 20_000
    file = site.file(content, {"Content-Disposition": "attachment; filename=data.bin"})
    fresh("start", "--url", site.page(f"<a href={file}>Get</a>"))
    assert "(no downloads)" in fresh("inspect", "downloads")
    fresh.act("click", "css=a")
    until(lambda: "data.bin 5120 kB /" in fresh("inspect", "downloads"))
    fresh("inspect", "downloads", "data.bin")
    assert (fresh.folder / "data.bin").read_bytes() == content
    assert "there already" in fresh("inspect", "downloads", "data.bin", code=2)
    assert "NO_SUCH_DOWNLOAD" in fresh(
        "inspect", "downloads", "../../broker.log", "-o", "data.bin", code=1
    )
    assert (fresh.folder / "data.bin").read_bytes() == content


def test_storage(cli):
    cli.visit(
        "<script>localStorage.theme = 'dark'; localStorage.authToken = 't0p'; sessionStorage.step = 2</script>"
    )
    assert cli("inspect", "storage").lines == [
        "local authToken=***",
        "local theme=dark",
        "session step=2",
    ]
    assert "authToken=t0p" in cli("inspect", "storage", "--reveal")


def test_an_element(cli):
    page = cli.visit(
        "<body style=margin:0><input type=password value=hunter2 aria-label=PIN style='position:absolute;left:10px;top:20px;width:100px;height:30px;box-sizing:border-box'>"
    )
    reply = cli("inspect", "element", page.number("PIN"))
    assert reply.lines[1:3] == ['locator: page.get_by_label("PIN")', "box: 100x30 at 10,20"]
    assert 'tag: input type="password" value="***"' in reply and "position: absolute" in reply


def test_playwright_finds_each_element_by_its_locator(cli, site):
    rows = "".join(
        f"<tr><td><input type=checkbox></td><td><a href=#{n}>Order {n}</a></td><td><button>Delete</button></td></tr>"
        for n in (1, 12, 3)
    )
    cards = "".join(
        f"<div class=card><h3>{name}</h3><span class=buy onclick=0>Buy</span></div>"
        for name in ("Tea", "Jam")
    )
    frame = site.page("<button>Pay</button>", "localhost")
    page = cli.visit(
        f"""<button>Save</button><button>Save and add</button><button>Say "hi" \\ 'x'</button><a href=#c>Cart (2)</a>
        <label>City <input></label><label>Size <select><option>S</select></label><input placeholder=Search><textarea name=notes></textarea>
        <button data-testid=gear></button><button id=ember123></button><table>{rows}</table>{cards}<iframe title=Checkout src={frame}></iframe>
        <div><template shadowrootmode=open><button>Open</button></template></div><div><template shadowrootmode=closed><button>Shut</button></template></div>"""
    )
    found = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.connect_over_cdp(cli("cdp-url").out.strip(), no_defaults=True)
        for number in numbers(page.out, "^(?!.*Shut)"):
            details = cli("inspect", "element", number, "--json").json["element"]
            found[details["locator"]] = details["locator_note"]
            cli.eval(f"(el) => el.setAttribute('data-was', {number})", number)
            locator = eval(details["locator"], {"page": browser.contexts[0].pages[0]})
            assert locator.get_attribute("data-was", timeout=10_000) == number, details["locator"]
    assert [code for code, note in found.items() if note] == ['page.locator("#ember123")']
    assert {
        'page.get_by_role("button", name="Save", exact=True)',
        'page.get_by_role("link", name="Cart")',
        'page.get_by_role("row").filter(has_text="Order 3").get_by_role("button", name="Delete")',
        'page.locator("div.card").filter(has_text="Jam").get_by_text("Buy")',
        'page.get_by_title("Checkout").content_frame.get_by_role("button", name="Pay")',
        'page.get_by_test_id("gear")',
    } <= found.keys()
    assert "locator: none  # Playwright cannot reach" in cli(
        "inspect", "element", page.number("Shut")
    )


def test_bodies_are_still_kept_after_a_playwright_script(cli):
    cli.visit("")
    (cli.folder / "nothing.py").write_text("def run(page, params): pass")
    cli("run", "nothing.py")
    cli.eval("fetch('/echo?text=after').then((reply) => reply.text())")
    assert cli("inspect", "network", request_id(cli, "--url", "after")).lines[-1] == "  after"
