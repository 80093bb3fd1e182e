"""Emulation, routes, cookies, screenshots and PDFs."""

import base64
import json
import struct

import pytest

from support.waiting import until

SEEN = """[innerWidth, devicePixelRatio, /Pixel 7/.test(navigator.userAgent), navigator.language, (1.5).toLocaleString(),
  Intl.DateTimeFormat().resolvedOptions().timeZone, matchMedia('(prefers-color-scheme: dark)').matches]"""
PHONE = [412, 2.625, True, "de-DE", "1,5", "Asia/Tokyo", True]
FETCH = "fetch({!r}).then((reply) => reply.text(), () => 'failed')"
WHERE = "new Promise((got, no) => navigator.geolocation.getCurrentPosition((at) => got(at.coords.latitude), no))"


def test_emulation_and_routes_last(either_build, site):
    cli = either_build
    html = f"<meta name=viewport content=width=device-width><script>first = {SEEN}</script><a href=? target=_blank>New</a>"
    cli("start", "--url", site.page(html))
    plain = cli.eval(SEEN)
    cli(
        "emulate",
        "--device",
        "pixel 7",
        "--locale",
        "de_DE",
        "--timezone",
        "asia/tokyo",
        "--place",
        "-33.9,18.4",
    )
    shown = cli(
        "emulate",
        "--color-scheme",
        "dark",
        "--header",
        "X-Team: qa",
        "--header-env",
        "X-Key=KEY",
        env={"KEY": "s3cret-key"},
    )
    header = f"header: X-Key: *** at {site.url('')[:-1]}"
    assert {"device: Pixel 7", "timezone: Asia/Tokyo", header} <= set(shown.lines)
    cli("route", "mock", "/api/stock?*", "--body", '{"left": 0}')

    def holds():
        assert cli.eval(SEEN) == PHONE and cli.eval(WHERE) == -33.9
        headers = cli.eval(FETCH.format("/headers"))
        assert "X-Team: qa" in headers and "X-Key: ***" in headers and "Pixel 7" in headers
        assert cli.eval(FETCH.format("/api/stock?id=1")) == '{"left": 0}'

    holds()
    assert "tab 2 opened" in cli.act("click", "css=a")
    assert cli.eval("first")[2:] == PHONE[2:]
    holds()
    cli.act("tab", "close", 1)
    cli.admin("stop")
    holds()
    cli("hibernate")
    holds()
    assert cli.eval("first") == PHONE
    assert "locale" not in cli("emulate", "--locale", "")
    assert cli("emulate", "--reset").lines == ["(no emulation)"]
    cli.act("reload")
    assert cli.eval(SEEN) == plain and "X-Team" not in cli.eval(FETCH.format("/headers"))


def test_a_bad_setting_changes_nothing(cli):
    cli.visit("")
    for flags, cause in [
        (["--device", "iPhone 99"], "such as iPhone"),
        (["--timezone", "Mars/Base"], "not a timezone"),
        (["--locale", "german!"], "not a locale"),
        (["--place", "91,0"], "latitude"),
        (["--place", "nan,0"], "latitude"),
        (["--viewport", "5x5"], "from 100"),
        (["--color-scheme", "blue"], "light or dark"),
        (["--header", "Bad Name: 1"], "a header needs"),
        (["--auth", "ada"], "USER:PASSWORD"),
    ]:
        assert cause in cli("emulate", "--offline", *flags, code=2)
    assert cli("emulate").lines == ["(no emulation)"]


def test_clicks_land_on_a_page_that_a_phone_shrinks(cli):
    cli.visit(
        "<button style='position:absolute;left:850px;top:1200px' onclick='this.append(`ne`)'>Go</button>"
    )
    cli("emulate", "--device", "iPhone 15")
    assert "Gone" in cli.act("click", "css=button")


def test_offline_reaches_frames_too(cli, site):
    page = cli.visit(f"<iframe src={site.page('<button>In</button>', 'localhost')}></iframe>")
    inside = f"() => {FETCH.format('/echo?text=on')}", page.number(">In")
    cli("emulate", "--offline")
    assert cli.eval("navigator.onLine") is False and cli.eval(*inside) == "failed"
    cli("emulate", "--online")
    assert cli.eval(*inside) == "on"


def test_a_login_goes_to_its_own_origin_only(each_browser, site):
    cli = each_browser
    cli.visit("")
    cli("emulate", "--auth", "ada:wrong")
    assert "401" in cli.act("goto", site.url("private"))
    assert "sesame" not in cli(
        "emulate", "--auth-env", "LOGIN", "--json", env={"LOGIN": "ada:open sesame"}
    )
    assert "Welcome" in cli.act("reload")
    assert "401" in cli.act("goto", site.url("private", "localhost"))


@pytest.mark.one_build
def test_routes(each_browser, site):
    cli = each_browser
    cli.visit("")
    cli("route", "block", "*/echo*")
    (cli.folder / "stock.json").write_text('{"é": 1}')
    listed = cli("route", "mock", "/echo?text=a", "--file", "stock.json", "--status", 299)
    assert listed.lines == ["block */echo*", "mock /echo?text=a: 299, 9 B"]
    hits = site.hits["/echo"]
    put = f"fetch('{site.url('echo?text=a', 'localhost')}', {{method: 'PUT', headers: {{'X-A': 1}}}}).then((reply) => reply.json())"
    assert cli.eval(put) == {"é": 1} and cli.eval(FETCH.format("/echo?text=b")) == "failed"
    worker = site.file(
        f"{FETCH.format('/echo?text=a')}.then(postMessage)".encode(),
        {"Content-Type": "text/javascript"},
    )
    assert (
        cli.eval(
            f"new Promise((got) => new Worker('{worker}').onmessage = (event) => got(event.data))"
        )
        == '{"é": 1}'
    )
    history = cli("inspect", "network")
    assert (
        "blocked by a route" in history and "299, mocked" in history and site.hits["/echo"] == hits
    )
    assert "NO_SUCH_ROUTE" in cli("route", "remove", "echo", code=1)
    cli("route", "remove", "*/echo*")
    assert cli.eval(FETCH.format("/echo?text=b")) == "b"
    assert cli("route", "remove", "--all").lines == ["(no routes)"]
    assert cli.eval(FETCH.format("/echo?text=a")) == "a"


def test_a_routed_request_made_while_no_broker_runs_is_answered_by_the_next(fresh, site):
    gate, sent = site.gate(), site.gate()
    fresh("start", "--url", site.page(""))
    fresh("route", "mock", "/late", "--body", "Answered")
    fresh.eval(
        f"void fetch('/echo?gate={gate}').then(() => {{ late = {FETCH.format('/late')}; fetch('/echo?gate={sent}') }})"
    )
    fresh.admin("stop")
    site.open(gate)
    until(lambda: site.hits[sent])
    assert fresh.eval("late") == "Answered"


def test_cookies(cli, site):
    cli.visit("")
    sent = FETCH.format("/cookies")
    assert cli("cookies", "set", "theme", "dark").lines == ["set theme=*** 127.0.0.1/ session"]
    cli("cookies", "set", "sid", "abc", "--http-only", "--expire", "2h")
    cli("cookies", "set", "sid", "other", "--domain", "localhost")
    assert cli.eval(sent) == "theme=dark; sid=abc" and cli.eval("document.cookie") == "theme=dark"
    assert "sid=abc 127.0.0.1/ until 20" in cli("inspect", "cookies", "--reveal")
    assert "COOKIE_REFUSED" in cli("cookies", "set", "__Host-a", "b", code=1)
    assert "is empty" in cli("cookies", "clear", "", code=2)
    assert cli("cookies", "clear", "sid", "--domain", "127.0.0.1").lines == ["cleared 1 cookie"]
    assert cli.eval(sent) == "theme=dark"
    assert cli("cookies", "clear").lines == ["cleared 2 cookies"]
    assert cli("inspect", "cookies").lines == ["(no cookies)"]


def shot(cli, *flags):
    """Its size, and a function that gives the colour at a point."""
    cli("screenshot", "shot.png", *flags)
    png = (cli.folder / "shot.png").read_bytes()

    def colour(x, y):
        read = f"""async () => {{ const pen = new OffscreenCanvas(1, 1).getContext('2d'); const picture = new Image();
          picture.src = {json.dumps("data:image/png;base64," + base64.b64encode(png).decode())}; await picture.decode();
          pen.drawImage(picture, {-x}, {-y}); return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3) }}"""
        return cli.eval(read)

    return struct.unpack(">II", png[16:24]), colour


def test_screenshots(each_browser, site):
    cli, white = each_browser, [255, 255, 255]
    button = "<body style=margin:0><button style='position:absolute;left:50px;top:{}px;width:80px;height:40px;border:0;background:#00f'></button>"
    page = cli.visit(
        f"{button.format(2000)}<iframe style='position:absolute;left:300px;top:100px;border:0' src={site.page(button.format(50), 'localhost')}></iframe>"
        "<div style=height:3000px></div><script>changes = 0; new MutationObserver(() => changes++).observe(document, {subtree: true, childList: true, attributes: true})</script>"
    )
    changes = cli.eval("changes")
    size, colour = shot(cli)
    assert size == (1280, 720) and colour(351, 140) == white
    assert shot(cli, "--marks")[1](351, 140) != white
    size, colour = shot(cli, "--in", page.number("<button"))
    assert size == (80, 40) and colour(1, 1) == colour(78, 38) == [0, 0, 255]
    size, colour = shot(cli, "--full", "--marks")
    assert size == (1280, 3000) and colour(90, 2020) == [0, 0, 255] and colour(51, 1990) != white
    assert cli.eval("[changes, innerHeight]") == [changes, 720]


def test_pdf(each_browser):
    each_browser.visit("One<p style=break-before:page>Two")
    each_browser("pdf", "out.pdf")
    pdf = (each_browser.folder / "out.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Count 2" in pdf
