"""A real web server on loopback, reachable as both 127.0.0.1 and localhost."""

import base64
import collections
import contextlib
import itertools
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from oracle import variants

ROOT = Path(__file__).parents[2]
PAGES = ROOT / "tests/pages"


class Site:
    """Serves a folder, node_modules under /npm/, and whatever `page` is given.

    On any URL, `delay=MS` holds the answer back, `gate=NAME` holds it until `open(NAME)`, and
    `status=N` sets its status. /echo?text=T answers with T, and /cookies with the cookies that
    it was sent, /headers with all the headers, and /private only to ada with `open sesame`.
    /parts?text=A,B&pause=MS sends those words as an event stream, with a pause before each.
    A file whose headers have `X-Linger: NAME` keeps its connection until `open(NAME)`.
    """

    def __init__(self, folder=PAGES, tls=None):
        self._scheme = "https" if tls else "http"
        self.folder = folder
        self.pages = {}
        # These paths were made here, so no two tests can have the same one.
        self._unique = set()
        self.hits = collections.Counter()
        self.posts = []
        self._gates = collections.defaultdict(threading.Event)
        self._ids = itertools.count()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.site = self
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True).start()

    def url(self, path, host="127.0.0.1"):
        return f"{self._scheme}://{host}:{self.port}/{path}"

    def page(self, html, host="127.0.0.1", headers=None):
        document = f"<!doctype html><meta charset=utf-8><title>Test</title>{html}"
        kind = {"Content-Type": "text/html; charset=utf-8"}
        return self.file(document.encode(), kind | (headers or {}), host)

    def among(self, path, surroundings):
        """The URL of one of the folder's pages, in these variants of oracle/variants.py."""
        page = variants.altered((self.folder / path).read_text(), surroundings)
        # Beside the page itself, so that what it loads is found.
        moved = path.replace(".html", f".{next(self._ids)}.html")
        self._unique.add(f"/{moved}")
        self.pages[f"/{moved}"] = page.encode(), {"Content-Type": "text/html; charset=utf-8"}
        hosts = [
            variants.FRAME_HOSTS[name] for name in surroundings if name in variants.FRAME_HOSTS
        ]
        return self.page(variants.framed(self.url(moved)), hosts[0]) if hosts else self.url(moved)

    def file(self, body, headers, host="127.0.0.1"):
        path = f"p/{next(self._ids)}"
        self._unique.add(f"/{path}")
        self.pages[f"/{path}"] = body, headers
        return self.url(path, host)

    def forget_test(self):
        """Drops the pages at paths that a test chose, which the next test may expect to be missing."""
        self.pages = {path: page for path, page in self.pages.items() if path in self._unique}

    def gate(self):
        """A fresh name for `gate=`."""
        name = f"g{next(self._ids)}"
        self._gates[name].clear()
        return name

    def open(self, gate):
        self._gates[gate].set()

    def close(self):
        for gate in list(self._gates.values()):
            gate.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.directory = str(
            ROOT / "node_modules" if path.startswith("/npm/") else self.server.site.folder
        )
        return super().translate_path(path.removeprefix("/npm"))

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.site.posts.append((urlsplit(self.path).path, body))
        self.do_GET()

    do_PUT = do_PATCH = do_DELETE = do_POST

    def do_GET(self):
        site = self.server.site
        parts = urlsplit(self.path)
        query = dict(parse_qsl(parts.query))
        site.hits[parts.path] += 1
        if "gate" in query:
            site.hits[query["gate"]] += 1
            site._gates[query["gate"]].wait()
        time.sleep(int(query.get("delay", 0)) / 1000)
        with contextlib.suppress(ConnectionError):
            if parts.path == "/parts":
                return self._stream(query["text"].split(","), int(query["pause"]) / 1000)
            if parts.path == "/echo":
                body, headers = query.get("text", "").encode(), {"Content-Type": "text/plain"}
            elif parts.path == "/cookies":
                body, headers = self.headers.get("Cookie", "").encode(), {}
            elif parts.path == "/headers":
                body, headers = str(self.headers).encode(), {"Content-Type": "text/plain"}
            elif parts.path == "/private":
                wanted = f"Basic {base64.b64encode(b'ada:open sesame').decode()}"
                known = self.headers.get("Authorization") == wanted
                query["status"] = 200 if known else 401
                body = b"Welcome" if known else b"Who are you?"
                headers = {"WWW-Authenticate": 'Basic realm="site"', "Content-Type": "text/plain"}
            elif parts.path in site.pages:
                body, headers = site.pages[parts.path]
            else:
                return super().do_GET()
            self.send_response(int(query.get("status", 200)))
            for name, value in ({"Content-Length": len(body)} | headers).items():
                if value != "":
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
            if "X-Linger" in headers:
                site._gates[headers["X-Linger"]].wait()

    def _stream(self, words, pause):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for word in words:
            time.sleep(pause)
            self.wfile.write(f"data: {word}\n\n".encode())

    def log_message(self, *_):
        pass
