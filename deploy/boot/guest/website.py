"""Runs in the guest, and serves the page that the trials log in to, on port 8000 of loopback."""

import html
import time
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# The page begins to fill memory once this file exists.
_STARTING_SIGNAL = Path("/run/fill-memory")
_PAGE = """<!doctype html><title>Account</title><h1>Signed in as {name}</h1>
<input aria-label=Note>
<button onclick="new Worker(window.URL.createObjectURL(new Blob(['for (;;);'])))">Spin</button>
<button onclick="fetch('/signal').then(() => {{
  for (const hoard = []; ; ) hoard.push(new Uint8Array(5e7).fill(1));
}})">Fill memory</button>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        while path == "/signal" and not _STARTING_SIGNAL.exists():
            time.sleep(0.2)
        self.send_response(303 if path == "/login" else 200)
        if path == "/login":
            # Chromium itself would not keep a cookie that has no expiry.
            self.send_header("Set-Cookie", f"name={query}; HttpOnly")
            self.send_header("Location", "/")
        self.send_header("Content-Type", "text/html")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get("name")
        self.wfile.write(
            _PAGE.format(name=html.escape(cookie.value) if cookie else "no one").encode()
        )


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
