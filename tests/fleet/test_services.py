"""How etcd and S3 answer where the builds that the other tests run do not."""

import asyncio
import contextlib
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from browserd.broker.config import BadConfig, Fleet
from browserd.broker.errors import StorageFailed
from browserd.broker.errors.fleet import EtcdUnavailable
from browserd.broker.fleet.etcd import Etcd
from browserd.broker.fleet.store import Store


class Strict(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        """S3 over a slow link, to a caller who may not list the bucket."""
        if not (stored := self.server.objects.get(self.path)):
            return self.answer(403, "<Error><Code>AccessDenied</Code></Error>")
        self.send_response(200)
        self.send_header("Content-Length", str(len(stored)))
        self.send_header("Last-Modified", self.date_time_string())
        self.send_header("ETag", '"1"')
        self.end_headers()
        for byte in stored:
            time.sleep(self.server.seconds_to_send / len(stored))
            self.wfile.write(bytes([byte]))

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.path.startswith("/bucket/"):
            return self.answer(404, "<Error><Code>NoSuchBucket</Code></Error>")
        self.server.objects[self.path] = body
        self.answer(200, "")

    def do_DELETE(self):
        if self.path.endswith("/locked"):
            return self.answer(403, "<Error><Code>AccessDenied</Code></Error>")
        self.server.objects.pop(self.path, None)
        self.answer(204, "")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if "?delete" in self.path:
            # Google Cloud Storage and Alibaba's OSS lack DeleteObjects.
            self.answer(400, "<Error><Code>NotImplemented</Code></Error>")
        elif self.path.endswith("/authenticate"):
            self.answer(200, json.dumps({"token": self.server.token}))
        elif self.headers["Authorization"] == self.server.token:
            empty = {"header": {"revision": 1}, "responses": [{"response_range": {}}]}
            self.answer(200, json.dumps(empty | {"result": {"TTL": "20"}}))
        elif self.path.endswith("/keepalive"):
            # Since CVE-2026-33413, etcd checks the token of a renewal, which is a stream.
            error = {self.server.code_field: 16, "message": "etcdserver: invalid auth token"}
            self.answer(401, json.dumps({"error": error}))
        # Otherwise it hangs up on a bad token, as upstream's 3.4.23 does: etcd-io/etcd#15256.

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Strict) as server:
        server.url, server.token = f"http://127.0.0.1:{server.server_port}", "first"
        server.objects = {}
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def secret(tmp_path):
    (path := tmp_path / "secret").write_text("s" * 32)
    return str(path)


@pytest.fixture
def etcd(server, secret):
    return Etcd(Fleet(etcd=(server.url,), etcd_user="root", etcd_password_file=secret))


@pytest.fixture
def open_store(server, secret, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "fleet")
    return lambda url: Store(Fleet(store=url, store_endpoint=server.url, store_key_file=secret))


async def test_an_etcd_that_hangs_up_on_a_bad_token(server, etcd):
    assert await etcd.get("key", str) is None
    server.token = "second"
    with contextlib.suppress(EtcdUnavailable):
        await etcd.get("key", str)
    assert await etcd.get("key", str) is None


@pytest.mark.parametrize("code_field", ["grpc_code", "code"], ids=["etcd 3.5", "etcd 3.6"])
async def test_a_lease_is_renewed_though_the_token_has_expired(server, etcd, code_field):
    assert await etcd.renew(1)
    server.token, server.code_field = "second", code_field
    assert await etcd.renew(1)


async def test_a_bucket_that_cannot_be_listed_is_named(open_store):
    with pytest.raises(BadConfig, match="s3:ListBucket"):
        await open_store("s3://bucket/a").require_listing()


async def test_a_bucket_that_does_not_exist_is_named(open_store):
    with pytest.raises(StorageFailed, match="does not exist"):
        await open_store("s3://misspelt/a").put("state", b"login")


async def test_a_login_is_deleted_from_any_s3_server_or_the_log_says_so(server, open_store, caplog):
    store = open_store("s3://bucket/a")
    for name in ("state", "locked"):
        await store.put(name, b"login")
        await store.delete(name)
    assert list(server.objects) == ["/bucket/a/locked"]
    [warning] = caplog.messages
    assert "locked" in warning and "credentials" in warning


async def test_a_slow_download_goes_on_while_bytes_come(server, open_store, monkeypatch):
    monkeypatch.setattr("browserd.broker.fleet.store._SILENCE_SECONDS", 3)
    store, server.seconds_to_send = open_store("s3://bucket/a"), 4
    await store.put("data.zip", b"site data")
    assert await store.get("data.zip") == b"site data"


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
