"""The Python SDK, on a real broker and browser."""

import asyncio
import inspect
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import sync_playwright

import browserd
from browserd import step
from browserd.v1.control_pb2 import EmulateRequest, Emulation
from browserd.v1.files_pb2 import PrintPdfRequest
from browserd.v1.session_pb2 import ListSessionsRequest
from support.cli import BROWSER_ARGS
from support.site import ROOT, Site
from support.waiting import until

FORM = """
<button onclick="log('save')" ondblclick="log('twice')" onmouseenter="log('over')">Save</button>
<button>Save all</button> <a href="#open">Open</a> <button>Open</button>
<input id=user aria-label=User> <input id=code aria-label=Code>
<label><input id=agree type=checkbox>Agree</label>
<select id=size aria-label=Size><option>S<option>M</select>
<input id=file type=file aria-label=File>
<button onclick="log(prompt('Name?'))">Ask</button>
<button id=grip onpointerdown="log('held')">Grip</button>
<div style="height:9000px"></div><button onclick="this.remove()">Far away</button>
<script>seen = []; log = (what) => seen.push(what)</script>
"""


@pytest.fixture(autouse=True)
def environment(monkeypatch, shared_home, tmp_path):
    for name in [name for name in os.environ if name.startswith("BROWSERD_")]:
        if name != "BROWSERD_CHROMIUM":
            monkeypatch.delenv(name)
    monkeypatch.setenv("BROWSERD_HOME", str(shared_home.home))
    monkeypatch.setenv("BROWSERD_CHROMIUM_ARGS", BROWSER_ARGS)
    monkeypatch.chdir(tmp_path)


def names(cli):
    return [one["name"] for one in cli("list", "--json").json.get("sessions", [])]


def raised(kind, function, *arguments, **options):
    with pytest.raises(kind) as caught:
        function(*arguments, **options)
    return caught.value


def test_importing_the_package_imports_nothing():
    code = "import sys; was = set(sys.modules); import browserd; print(set(sys.modules) - was)"
    done = subprocess.run(
        [sys.executable, "-S", "-c", code], cwd=ROOT / "proto", capture_output=True
    )
    assert done.stdout == b"{'browserd'}\n"
    assert browserd.__all__ == sys.modules[browserd.Session.__module__.rpartition(".")[0]].__all__


def test_the_example_places_an_order(shared_home):
    shop = Site(ROOT / "examples")
    command = [sys.executable, ROOT / "examples/sdk_order.py", shop.url("shop.html")]
    done = subprocess.run(command, capture_output=True, text=True)
    shop.close()
    assert (done.stdout, done.stderr) == ("Order placed for Ivy Quinn, by Courier.\n", "")
    assert "order" not in names(shared_home)


def test_bad_input_is_refused_before_any_broker_starts(tmp_path):
    s = browserd.session("none", home=tmp_path / "home")
    for misuse in (
        lambda: browserd.session("no spaces"),
        lambda: browserd.session(ulr="x"),
        lambda: browserd.session(viewport="800x600"),
        lambda: browserd.session(idle="soon"),
        lambda: browserd.session(home="a", address="127.0.0.1:1"),
        lambda: s.click("Save"),
        lambda: s.click(-1),
        lambda: s.click(),
        lambda: s.wait(1, text="x"),
        lambda: s.wait(float("nan")),
        lambda: s.scroll("sideways"),
        lambda: s.close_tab(0),
        lambda: s.act([step.back()]),
        lambda: s.upload(1, "missing.txt"),
        lambda: s.eval(" "),
        lambda: s.eval("1", timeout_ms=-1),
        lambda: s.eval("1", params={"a": object()}),
        lambda: s.run("a.txt"),
        lambda: s.call("Nothing", EmulateRequest()),
        lambda: s.call("Act", EmulateRequest()),
    ):
        raised(browserd.UsageError, misuse)
    assert raised(browserd.NoSuchSession, s.snapshot).metadata == {"name": "none"}
    assert not (tmp_path / "home").exists()


def test_finding_and_acting(site, tmp_path):
    with browserd.session("verbs", url=site.page(FORM), viewport=(900, 600)) as s:
        assert s.eval("[innerWidth, innerHeight]") == [900, 600]
        assert s.snapshot().snapshot.elements[0].name == "Save"
        for query, name in {
            "Save": "Save",
            "save": "Save",
            "*e  ALL": "Save all",
            "far*": "Far away",
        }.items():
            assert s.find(query).name == name
        assert raised(browserd.ElementNotFound, s.find, "Far").candidates[0].name == "Far away"
        assert s.find("Open", "a").kind == "a"
        several = raised(browserd.AmbiguousElement, s.find, "Open")
        assert [one.kind for one in several.candidates] == ["a", "button"]
        assert 'button "Open"' in str(several)
        assert raised(browserd.ElementNotFound, s.find, "Agrre").candidates[0].name == "Agree"

        save, agree = s.find("Save"), s.find("Agree")
        (tmp_path / "note.txt").write_text("hello")
        s.hover(save)
        s.dblclick(save.number)
        s.drag("css=#grip", by=(40, 0))
        assert {"over", "twice", "held"} <= set(s.eval("seen"))
        reply = s.act(
            step.fill("css=#user", "ad"),
            step.type("css=#user", "am"),
            step.press("Backspace"),
            step.fill("css=#code", "hunter2-xyz", secret=True),
            step.check(agree),
            step.select("css=#size", "M"),
            step.upload("css=#file", "note.txt"),
        )
        assert "hunter2" not in f"{reply}{s.snapshot()}"
        state = "async () => [user.value, code.value.length, agree.checked, size.value, await file.files[0].text()]"
        assert s.eval(state) == ["ada", 11, True, "M", "hello"]

        late = raised(
            browserd.TimedOut, s.act, step.uncheck(agree), step.wait(text="Never"), timeout_ms=2000
        )
        assert len(late.partial.outcomes) == 1 and s.eval("(box) => box.checked", agree) is False

        ask = s.find("Ask")
        s.click(ask)
        raised(browserd.DialogOpen, s.click, save)
        raised(browserd.DialogOpen, s.find, "Save")
        s.accept_dialog("Ivy")
        s.click(ask)
        s.dismiss_dialog()
        assert [one for one in s.eval("seen") if one != "over"][-2:] == ["Ivy", None]

        s.scroll("down", 2)
        assert s.eval("scrollY") > 600
        s.click(far := s.find("Far away"))
        raised(browserd.StaleElement, s.click, far)

        first, second = s.eval("location.href"), site.page("Second")
        for move, url in (
            (step.goto(second), second),
            (step.back(), first),
            (step.forward(), second),
            (step.reload(), second),
            (step.new_tab(first), first),
            (step.use_tab(1), second),
            (step.close_tab(), first),
        ):
            s.act(move)
            assert s.eval("location.href") == url
        assert first in s.list_tabs().text


def test_scripts_inspection_and_playwright(site, tmp_path, shared_home):
    with browserd.session("tools", url=site.page(FORM)) as s:
        (tmp_path / "a.js").write_text("async (params) => params.n + 1")
        (tmp_path / "a.py").write_text("def run(page, params):\n    return [page.title(), params]")
        assert s.run("a.js", {"n": 1}) == 2
        assert s.eval("undefined") is None
        assert "nope" in raised(browserd.ScriptError, s.eval, "nope()").message
        with ThreadPoolExecutor(4) as pool:
            echoed = pool.map(lambda n: s.eval("(p) => p.n", params={"n": n}), range(8))
            assert list(echoed) == list(range(8))

        s.eval(
            "async () => { console.warn('hm'); await (await fetch('/echo?text=hi&status=404')).text() }"
        )
        assert [one.text for one in s.console("warning").console] == ["hm"]
        [request] = s.network(statuses="4xx", types="fetch").network
        response = s.network(request.id).network[0].response
        assert response.body == "hi", response.note
        assert s.run(tmp_path / "a.py", {"n": 1}) == ["Test", {"n": 1}]
        assert s.screenshot().startswith(b"\x89PNG")
        assert s.call("PrintPdf", PrintPdfRequest())[0].pdf.startswith(b"%PDF")
        assert "tools" in [
            one.name for one in s.call("ListSessions", ListSessionsRequest()).sessions
        ]

        s.call("Emulate", EmulateRequest(changes=Emulation(color_scheme="dark")))
        dark = "matchMedia('(prefers-color-scheme: dark)').matches"
        s.new_tab(url := site.page("<p>Second"))
        with s.page() as page:
            assert page.url == url and page.evaluate(dark)
            page.goto(after := site.page(FORM))
            page.get_by_label("User").fill("from Playwright")
        assert any(after in event.text for event in s.events)
        assert s.find("User").states["value"] == "from Playwright" and s.eval(dark)

        with sync_playwright() as own:
            with s.page(own) as page:
                assert page.url == after
            assert not page.context.browser.is_connected()

        with browserd.session("tools", url=url) as attached:
            assert attached.eval("location.href") == after
        assert "tools" in names(shared_home)
    assert "tools" not in names(shared_home)


def test_a_block_ends_only_what_it_started(shared_home):
    with pytest.raises(KeyError), browserd.session("owned"):
        raise KeyError
    assert "owned" not in names(shared_home)
    with browserd.session("owned") as s:
        s.end()
        shared_home("start", "owned")
    browserd.session("owned").end()
    raised(browserd.NoSuchSession, s.end)


async def test_async_calls_and_their_cancelling(site, shared_home):
    async def cancel_at(gate, call):
        task = asyncio.ensure_future(call)
        while not site.hits[gate]:
            assert not task.done(), task.result()
            await asyncio.sleep(0.02)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    async with browserd.async_session("async", url=site.page(FORM)) as s:
        assert inspect.iscoroutinefunction(s.find)
        await s.click(await s.find("Save"))
        assert "save" in await s.eval("seen")
        with pytest.raises(browserd.ElementNotFound):
            await s.find("Nothing like it")
        async with s.page() as page:
            await page.get_by_label("User").fill("async")

        gate = site.gate()
        await s.eval(
            "(p) => { agree.onclick = () => { fetch(p.url) } }",
            params={"url": f"/echo?gate={gate}"},
        )
        steps = step.click("css=#agree"), step.wait(100), step.fill("css=#user", "too late")
        await cancel_at(gate, s.act(*steps))
        site.open(gate)
        # It would not get its turn if the wait went on.
        assert await s.eval("user.value", timeout_ms=20_000) == "async"
    assert "async" not in names(shared_home)

    gate = site.gate()
    await cancel_at(
        gate, browserd.async_session("async", url=site.url(f"echo?gate={gate}")).__aenter__()
    )
    until(lambda: "async" not in names(shared_home))


def test_a_shared_broker(shared, site):
    token = shared.serve(cdp="true").token("acme")
    wrong = browserd.session(address=shared.address, token="wrong")
    assert raised(browserd.BrowserdError, wrong.start).reason == "BAD_TOKEN"
    with browserd.session("far", url=site.page(FORM), address=shared.address, token=token) as s:
        s.click(s.find("Save"))
        assert "save" in s.eval("seen")
        with s.page() as page:
            assert "save" in page.evaluate("seen")
        assert shared.operator.admin("status", "--json").json["sessions"] == 1


USER_SCRIPT = """
from typing import assert_type
import browserd
from browserd.v1.act_pb2 import ActResponse
from browserd.v1.snapshot_pb2 import Element
from playwright import async_api, sync_api

with browserd.session("shop", url="x") as s:
    assert_type(s.find("Save"), Element)
    assert_type(s.click(3), ActResponse)
    with s.page() as page:
        assert_type(page, sync_api.Page)
    s.find(3)  # type: ignore[arg-type]
    browserd.session(ulr="x")  # type: ignore[call-arg]
    browserd.sesion  # type: ignore[attr-defined]

async def main() -> None:
    async with browserd.async_session() as s:
        assert_type(await s.click(await s.find("Save", kind="a")), ActResponse)
        assert_type(await s.act(browserd.step.back(), until="x"), ActResponse)
        async with s.page() as page:
            assert_type(page, async_api.Page)
"""


@pytest.mark.slow
def test_a_type_checker_sees_the_sdk(tmp_path):
    shutil.copytree(ROOT / "proto/browserd", tmp_path / "installed/browserd")
    shutil.copytree(ROOT / "client", tmp_path / "installed/browserd/client")
    (tmp_path / "user.py").write_text(USER_SCRIPT)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "user.py"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "installed")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
