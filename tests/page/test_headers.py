"""Which requests get the headers of `emulate --header`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from support.waiting import until

FLAGS = "--header", "X-Team: qa", "--header-env", "X-Key=KEY"
KEY = {"KEY": "k3y-0f-ours"}
WAYS = ["fetch", "picture", "redirect", "frame", "worker", "shared", "service"]
PAGE = """<script>
new Worker('/worker.js'), new SharedWorker('/shared.js'), navigator.serviceWorker.register('/service.js');
for (const host of HOSTS) {
  fetch(`${host}/fetch`, {mode: 'no-cors'});
  fetch(`/away?${host}/redirect`, {mode: 'no-cors'});
  document.write(`<img src=${host}/picture><iframe src=${host}/frame></iframe>`);
}</script>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, hosts = urlsplit(self.path), json.dumps(self.server.hosts)
        name, kind, body = url.path[1:], "text/html", ""
        sent = self.headers["X-Team"], self.headers["X-Key"]
        self.server.seen[f"http://{self.headers['Host']}", name] = sent
        if name == "page":
            body = PAGE.replace("HOSTS", hosts)
        elif name.endswith(".js"):
            kind = "text/javascript"
            body = f"for (const host of {hosts}) fetch(host + '/{name[:-3]}', {{mode: 'no-cors'}})"
        self.send_response(302 if name == "away" else 200)
        self.send_header("Location", url.query)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hosts = [
            f"http://{name}:{server.server_port}" for name in ("127.0.0.1", "localhost")
        ]
        server.seen = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def with_headers(cli, server, url):
    server.seen.clear()
    cli.act("goto", url)
    return server.seen[url.rpartition("/")[0], "plain"] == ("qa", KEY["KEY"])


def test_headers_go_to_the_first_origin_and_to_no_other(each_browser, server):
    cli, (own, other) = each_browser, server.hosts
    cli("start")
    assert "X-Team: qa at the first origin opened" in cli("emulate", *FLAGS, env=KEY)
    cli.act("goto", f"{own}/page")
    until(lambda: all((host, way) in server.seen for host in server.hosts for way in WAYS))
    for (host, name), sent in list(server.seen.items()):
        if name in ("page", *WAYS) or host == other:
            assert sent == (("qa", KEY["KEY"]) if host == own else (None, None)), (host, name)
    assert not with_headers(cli, server, f"{other}/plain")
    cli.act("goto", own.replace("//", "//ada:sesame@") + "/login")
    assert server.seen[own, "login"][0] == "qa"


def test_a_websocket_of_another_origin_gets_no_header(cli, server):
    own, other = server.hosts
    cli("start", "--url", f"{own}/plain")
    for origin, sent in [(own, None), ("*", "qa")]:
        cli("emulate", *FLAGS, "--origin", origin, env=KEY)
        url = other.replace("http", "ws")
        cli.eval(f"new Promise((done) => new WebSocket('{url}/socket').onclose = () => done(0))")
        assert server.seen.pop((other, "socket"))[0] == sent


def test_the_origin_is_kept_and_a_star_means_every_host(fresh, server):
    cli, (own, other) = fresh, server.hosts
    cli("start")
    cli("emulate", *FLAGS, env=KEY)
    assert with_headers(cli, server, f"{own}/plain")
    cli.admin("stop")
    assert not with_headers(cli, server, f"{other}/plain")
    assert f"X-Key: *** at {other}" in cli("emulate", *FLAGS, "--auth", "ada:sesame", env=KEY)
    assert with_headers(cli, server, f"{other}/plain")
    assert "header" not in cli("emulate", "--header", "x-team:", "--header", "X-Key:")
    assert "header: X-Key: ***" in cli("emulate", *FLAGS, "--origin", "*", env=KEY).lines
    cli("hibernate")
    assert all(with_headers(cli, server, f"{host}/plain") for host in server.hosts)
    assert "header" not in cli("emulate", "--header", "x-team:", "--header", "X-Key:")
    assert "only for headers" in cli("emulate", "--auth", "a:b", "--origin", "*", code=2)
