"""Faults of the broker's plumbing that no command can provoke on demand."""

import asyncio
import json
import os
import tracemalloc
import uuid
from unittest.mock import Mock

import pytest

from browserd.broker.cdp.connection import Connection
from browserd.broker.errors.control import NoDeviceList
from browserd.broker.page.network.request_log import brief_url
from browserd.broker.page.reporting.journal import Journal
from browserd.broker.page.reporting.secrets import Secrets
from browserd.broker.page.sources.source_maps import SourceMap
from browserd.broker.page.storage.downloads import Downloads
from browserd.broker.policy import NetworkRules, Policy
from browserd.broker.sessions.settings import emulating
from browserd.v1.control_pb2 import Emulation


def test_a_refused_post_is_logged_once_without_its_text_unless_its_tab_has_gone(caplog):
    connection, transport = Connection("secret"), Mock(is_closing=lambda: False)
    connection.connection_made(transport)
    for method, refusal in [
        ("Page.enable", "Session with given id not found."),
        ("Fetch.enable", "Invalid pattern hunter2"),
        ("Fetch.enable", "Invalid pattern hunter2"),
    ]:
        connection.root.post(method)
        sent = json.loads(transport.write.call_args.args[0][:-1])
        reply = {"id": sent["id"], "error": {"code": -32000, "message": refusal}}
        connection.data_received(json.dumps(reply).encode() + b"\0")
    [record] = caplog.records
    assert record.method == "Fetch.enable" and "hunter2" not in str(vars(record))


def test_the_event_loop_runs_while_a_scripts_download_is_copied(tmp_path):
    guid, kept = str(uuid.uuid4()), tmp_path / "kept"
    policy = Policy(NetworkRules(), scripts="any", downloads="allow", is_remote=False)
    downloads = Downloads(kept, tmp_path / "held", policy, Journal(Secrets()), lambda: None)
    # A copy from a pipe cannot end until the loop has written to it.
    os.mkfifo(written := tmp_path / guid)

    async def download():
        with open(os.open(written, os.O_RDWR), "wb") as pipe:
            downloads.begin({"guid": guid, "suggestedFilename": "rows.csv", "url": ""})
            sizes = {"receivedBytes": 3, "totalBytes": 3}
            downloads.progress({"guid": guid, "state": "completed", "filePath": written, **sizes})
            await asyncio.sleep(0)
            assert downloads.running and not downloads.finished()
            pipe.write(b"a,b")
        await downloads.wait_for_copies(30)

    asyncio.run(download())
    assert [(path.name, path.read_text()) for path in downloads.finished()] == [("rows.csv", "a,b")]


def test_a_long_line_of_a_source_map_is_read_in_little_memory():
    text = json.dumps({"sources": ["a.ts"], "mappings": ",".join(["CACA"] * 100_000)}).encode()
    tracemalloc.start()
    try:
        found = SourceMap(text, "http://a.test/")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.at(0, 99_999).line == 99_999 and peak < 8 * len(text)


def test_a_playwright_that_cannot_list_its_devices_is_named(monkeypatch):
    monkeypatch.setenv("PLAYWRIGHT_NODEJS_PATH", "/absent/node")
    with pytest.raises(NoDeviceList, match="Nothing was done"):
        asyncio.run(emulating.changed(Emulation(), Emulation(device="Pixel 7"), tab=None))


@pytest.mark.parametrize(
    ("url", "page_url", "brief"),
    [
        ("http://a.test/x?y", "http://a.test/page", "/x?y"),
        ("http://a.test/x", "http://ada:pw@a.test/", "/x"),
        ("http://a.test:pw@a.test/x", "http://a.test/", "/x"),
        ("http://a.test:81/x", "http://a.test/", "http://a.test:81/x"),
        ("http://a.test.b.test/x", "http://a.test/", "http://a.test.b.test/x"),
        ("data:,x", "about:blank", "data:,x"),
    ],
)
def test_a_url_loses_its_origin_only_if_that_is_the_pages(url, page_url, brief):
    assert brief_url(url, page_url) == brief
