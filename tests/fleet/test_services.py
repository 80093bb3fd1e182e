"""How etcd and S3 answer where the builds that the other tests run do not."""

import asyncio
import contextlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from browserd.broker.config import BadConfig, Fleet
from browserd.broker.errors.fleet import EtcdUnavailable
from browserd.broker.fleet.etcd import Etcd
from browserd.broker.fleet.store import Store


class Strict(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        """S3, to a caller who may not list the bucket."""
        self.answer(403, "<Error><Code>AccessDenied</Code></Error>")

    def do_POST(self):
        """Upstream's etcd 3.4.23 hangs up on a bad token: etcd-io/etcd#15256."""
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/authenticate"):
            self.answer(200, json.dumps({"token": self.server.token}))
        elif self.headers["Authorization"] == self.server.token:
            empty = {"header": {"revision": 1}, "responses": [{"response_range": {}}]}
            self.answer(200, json.dumps(empty))

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Strict) as server:
        server.url, server.token = f"http://127.0.0.1:{server.server_port}", "first"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def secret(tmp_path):
    (path := tmp_path / "secret").write_text("s" * 32)
    return str(path)


async def test_an_etcd_that_hangs_up_on_a_bad_token(server, secret):
    etcd = Etcd(Fleet(etcd=(server.url,), etcd_user="root", etcd_password_file=secret))
    assert await etcd.get("key", str) is None
    server.token = "second"
    with contextlib.suppress(EtcdUnavailable):
        await etcd.get("key", str)
    assert await etcd.get("key", str) is None


async def test_a_bucket_that_cannot_be_listed_is_named(server, secret, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "fleet")
    store = Store(Fleet(store="s3://bucket/a", store_endpoint=server.url, store_key_file=secret))
    with pytest.raises(BadConfig, match="s3:ListBucket"):
        await store.require_listing()


def test_a_folder_store_reaches_the_disk(tmp_path, secret, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    store = Store(Fleet(store=str(tmp_path / "store"), store_key_file=secret))
    asyncio.run(store.put("sessions/a/b", b"state"))
    written = [tmp_path, tmp_path / "store", *tmp_path.glob("store/**/*")]
    assert len(written) == 5 and synced == {path.stat().st_ino for path in written}
    for removal, folder in [
        (store.delete("sessions/a/b"), "store/sessions/a"),
        (store.delete_under("sessions/a"), "store/sessions"),
    ]:
        synced.clear()
        asyncio.run(removal)
        assert synced == {(tmp_path / folder).stat().st_ino}
