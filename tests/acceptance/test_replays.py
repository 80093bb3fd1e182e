"""A distilled script, and `recheck`, fail when the job fails, and only then."""

import contextlib
import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import Error

from support.replays import change, distill, source_of, verified
from support.site import PAGES
from support.waiting import until

# Each step has one effect, and the last leaves nothing on the page to tell a failure by.
SHOP = """<input aria-label=Item id=item><button onclick="cart.textContent = `In the cart: ${item.value}`">Add</button>
<button onclick="pay()">Pay</button><button onclick="fetch('/echo?status=201', {method: 'POST'})">Rate</button>
<p id=cart></p><p id=note role=status></p><script>pay = () => note.textContent =
  `Order ${Math.floor(1e9 * (1 + Math.random()))} placed at ${new Date().toLocaleTimeString()}`</script>"""
LABELS = """<input aria-label=Label id=label><button onclick="add(label.value)">Make</button>
<div id=list></div><p id=note></p><script>
add = (name) => { const button = list.appendChild(document.createElement('button')); button.textContent = `Unshared ${name}`;
  button.onclick = () => { fetch(`/echo`, {method: 'POST', body: name}); note.textContent = `Shared ${name} at /${name.toLowerCase()}` } };
[].forEach(add)</script>"""


def recheck_of_a_copy(cli, site, url, old, new):
    """Returns what `recheck` says of a copy of the session's page, in which a text is replaced."""
    copy = site.file(*site.pages[url.partition(str(site.port))[2]])
    change(site, copy, old, new)
    cli.write({(name := f"{copy.rpartition('/')[2]}.jsonl"): cli("trace").out.replace(url, copy)})
    return cli("recheck", name, code=1)


def test_each_broken_effect_is_named_by_the_script_and_by_recheck(cli, site, script):
    cli("start", "--url", url := site.page(SHOP))
    cli.act(
        "fill", "text=Item", "Tea", ",", "click", "text=Add", ",", "click", "text=Pay", "--quiet"
    )
    cli.act("click", "text=Rate")
    mutations = [
        (2, "id=item", "id=item oninput=value=null", "Tea"),
        (3, "In the cart", "Sold out", "Sold out: "),
        (4, "placed", "failed", "failed at"),
        (5, "status=201", "status=500", "POST /echo 500"),
    ]
    with ThreadPoolExecutor(5) as pool:
        same = pool.submit(cli, "recheck")
        copies = [pool.submit(recheck_of_a_copy, cli, site, url, *it[1:3]) for it in mutations]
        distill(cli, "--param", "item=Tea")
        script.run(item="Jam")
    assert "no difference in 5 steps" in same.result()
    for (step, old, new, finding), recheck in zip(mutations, copies, strict=True):
        assert f"DIFFERS: step {step} (" in recheck.result() and finding in recheck.result()
        change(site, url, old, new)
        assert finding in script.failure_at(step)
        change(site, url, new, old)


def test_a_parameter_reaches_the_names_and_checks_that_hold_it(cli, site, script):
    cli("start", "--url", url := site.page(LABELS))
    cli.act("fill", "text=Label", "Docs", ",", "click", "text=Make")
    cli.act("click", "text=Unshared Docs")
    distill(cli, "--param", "label=Docs")
    change(site, url, "[].forEach", "['Docs', 'Music videos'].forEach")
    script.run(label="Music")
    assert site.posts[-1] == ("/echo", b"Music")
    change(site, url, "Shared ${name}", "Shared Docs")
    assert "does not show `Shared Music" in script.failure_at(4, label="Music")


def test_a_bare_host_is_the_base_url_and_an_earlier_path_keeps_its_value(cli, site):
    site.pages["/admin/login"] = b"<input aria-label=User>", {"Content-Type": "text/html"}
    cli("start", "--url", f"127.0.0.1:{site.port}")
    cli.act("goto", site.url("admin/login"))
    cli.act("fill", "text=User", "admin", ",", "goto", site.url("echo?text=admin"))
    assert "/admin keeps its value" in distill(cli, "--param", "user=admin")
    assert 'page.goto(params["base_url"])' in source_of(cli)
    assert '"/admin/login"' in source_of(cli) and 'quote(params["user"])' in source_of(cli)


def test_a_scripts_error_shows_no_secret(cli, site, script, monkeypatch):
    cli("start", "--url", url := site.page("<input type=password aria-label=PIN>"))
    cli.act("fill", "text=PIN", "--env", "PIN", env={"PIN": "otter-9"})
    distill(cli)
    monkeypatch.setenv("PIN", "otter-9")
    change(site, url, "type=password", "type=checkbox")
    with pytest.raises(Error, match=r"(?s)step 2: .*\*\*\*") as raised:
        script.run()
    assert "otter" not in str(raised.value)


def test_a_failed_save_after_a_quiet_step_fails_the_script(cli, site, script):
    url = site.page(
        """<button onclick="draft.hidden = false">Write</button><p id=note></p><div id=draft hidden><p>Your draft is below<p>It is not saved<p>It has no title</p>
        <button onclick="fetch('/echo?status=200', {method: 'POST'}).then(({ok}) => note.textContent = ok ? 'Done' : 'Publishing failed')">Publish</button>"""
    )
    cli("start", "--url", url)
    cli.act("click", "text=Write", "--quiet")
    cli.act("click", "text=Publish")
    distill(cli)
    assert "Your draft" not in source_of(cli).partition("check.step(3")[2]
    change(site, url, "status=200", "status=500")
    assert "it did not send `POST /echo 200`" in script.failure_at(3)
    change(site, url, ">Publish<", ">Retire<")
    assert "does not show `Publish`" in script.failure_at(2)


def test_recheck_says_what_is_there_in_place_of_a_text(cli, site):
    texts = {
        "Order: placed": "Order: failed",
        "Status code 200": "Status code 500",
        "Balance 25000": "Balance 99000",
        "Order 3 items": "Order 9 items",
    }
    lines = "".join(f"<p>{text}" for text in texts)
    url = site.page(f"<button onclick=\"out.innerHTML = '{lines}'\">Go</button><div id=out>")
    cli("start", "--url", url)
    cli.act("click", "text=Go")
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda pair: recheck_of_a_copy(cli, site, url, *pair), texts.items())
    for (old, new), reply in zip(texts.items(), replies, strict=True):
        assert f"no longer shows `{old}`; the page now shows `{new}`" in reply


@contextlib.contextmanager
def answering_in_turn(site, path, bodies):
    class InTurn(dict):
        def __getitem__(self, asked):
            if asked == path:
                return next(bodies).encode(), super().__getitem__(asked)[1]
            return super().__getitem__(asked)

    pages, site.pages = site.pages, InTurn(site.pages)
    try:
        yield
    finally:
        site.pages = pages


def test_a_number_that_a_reload_changes_is_no_difference(cli, site):
    def page(ms, age):
        return (
            f"<title>Shop</title><p>Made in {ms}ms<p>Opened <time datetime=2020-01-02>{age}</time>"
        )

    cli(
        "start",
        "--url",
        url := site.file(page(40, "lately").encode(), {"Content-Type": "text/html"}),
    )
    # The first few loads agree by chance, as two runs would.
    loads = (page(ms, "long ago") for ms in itertools.chain([1, 1, 1], itertools.count(2)))
    with answering_in_turn(site, url.partition(str(site.port))[2], loads):
        same = cli("recheck")
    assert "no difference" in same and "second browser" not in same


def test_two_runs_that_fail_in_two_ways_excuse_nothing(cli, site):
    say = "fetch('/stock').then((reply) => reply.text()).then((text) => out.append(text))"
    site.pages["/stock"] = b"The page is published", {}
    cli("start", "--url", site.page(f'<button onclick="{say}">Go</button><p id=out>'))
    cli.act("click", "text=Go")
    answers = iter(["The page is held for review", "That slug was already in use"])
    with answering_in_turn(site, "/stock", answers):
        assert "now shows `The page is held for review`" in cli("recheck", code=1)


def test_a_verified_script_holds_to_the_numbers_that_did_not_vary(cli, site, script):
    url = site.page(
        """<button onclick="out.append(`Balance 25000, ticket ${Math.random()}`)">Go</button><p id=out></p>
        <input aria-label=Item oninput="price.textContent = `It costs ${value.length}`"><p id=price></p>"""
    )
    cli("start", "--url", url)
    cli.act("click", "text=Go", ",", "fill", "text=Item", "Tea")
    assert "step 2 had other numbers" in verified(cli, "--param", "item=Tea")
    script.run(item="Coffee")
    change(site, url, "25000", "99000")
    assert "it shows `Balance 99000" in script.failure_at(2, item="Coffee")


def test_a_step_is_checked_by_a_state_a_label_or_a_late_result(cli, site, script):
    url = site.page(
        f"""<button onclick="ariaPressed = true">Bold</button><button aria-label=Star onclick="ariaLabel = 'Unstar'">*</button>
        <button onclick="out.textContent = 'Sending'; answer.then(() => out.textContent = 'Delivered').then(() => fetch('/late'))">Send</button><p id=out></p>
        <script>answer = new Promise((done) => new EventSource('/echo?gate={(gate := site.gate())}').onerror = done)</script>"""
    )
    cli("start", "--url", url)
    cli.act("click", "text=Bold", ",", "click", "text=Star", ",", "click", "text=Send")
    site.open(gate)
    until(lambda: site.hits["/late"])
    cli.act("hover", "text=Bold")
    distill(cli)
    script.run()
    assert "aria-pressed" in source_of(cli).partition("check.step(3")[0]
    for step, old in [(4, "Delivered"), (3, "Unstar")]:
        change(site, url, old, "Refused")
        assert f"does not show `{old}`" in script.failure_at(step)


def test_a_script_scrolls_to_an_option_and_drags_a_slider(cli, site, script):
    slider = """<div style="width: 300px; height: 20px; position: relative"><div id=knob role=slider aria-label=Level aria-valuenow=0 aria-valuemax=50
      style="position: absolute; width: 20px; height: 20px; background: red"></div></div><script>
    onpointermove = (event) => { if (!event.buttons) return;
      knob.ariaValueNow = Math.round((event.clientX - 18) / 5.6); knob.style.left = `${knob.ariaValueNow * 5.6}px` }</script>"""
    page = (PAGES / "targets/target-virtual-options.html").read_text()
    cli("start", "--url", site.page(page + slider))
    cli.act("select", "listbox=Guest", "Guest 20", ",", "fill", "text=Level", "45")
    cli.eval("[chosen, knob.ariaValueNow]")
    distill(cli, "--param", "guest=Guest 20", "--param", "level=45")
    assert script.run(guest="Guest 61", level=7) == ["Guest 61", "7"]


def test_a_script_clicks_a_box_that_selects_all_and_keeps_no_state(cli, site, script):
    boxes = "<label><input type=checkbox class=row>Ann</label><label><input type=checkbox class=row>Bob</label>"
    select_all = (
        "checked = false; for (const box of document.querySelectorAll('.row')) box.checked = true"
    )
    cli(
        "start",
        "--url",
        site.page(f'<input type=checkbox aria-label=All onchange="{select_all}">{boxes}'),
    )
    cli.act("check", "text=All")
    cli.eval("document.querySelectorAll(':checked').length")
    distill(cli)
    assert script.run() == 2


def test_a_timer_a_stray_write_and_a_step_that_failed_late_are_no_difference(cli, site, script):
    stray = "fetch('/headers?status=400', {method: 'POST'});"
    timer = "let n = Math.floor(Math.random() * 1e6); setInterval(() => progress.textContent = `Copied ${n += 7} files`, 90)"
    url = site.page(
        f"""<button onclick="{stray} fetch('/echo', {{method: 'POST'}})">Save</button>
        <button onclick='out.textContent = `${{++n}} added`; this.disabled = n > 1'>Add</button><p id=out></p><script>n = 0</script>
        <button onclick="{timer}">Start</button><p id=progress></p><input aria-label=Note>"""
    )
    cli("start", "--url", url)
    cli.act("click", "text=Save")
    cli.act("click", "text=Add", "--times", 5, "--timeout", 3000, code=1)
    cli.act("click", "css=#absent", "--timeout", 300, code=1)
    cli.act("click", "text=Start")
    cli.act("fill", "text=Note", "soon")
    change(site, url, stray, "")
    assert "step 3 failed" in distill(cli)
    assert "range(2)" in source_of(cli) and "absent" not in source_of(cli)
    script.run()
    same = cli("recheck")
    assert "no difference in 5 steps" in same and "second browser" not in same


# The page saves some time after an edit, and takes no notice of one that is made before it is ready.
EDITOR = """<input aria-label=Title oninput="if (ready) setTimeout(save, 1200)"><p id=banner></p><p id=out></p>
<button onclick="fetch('PREVIEW').then((reply) => reply.text()).then(() => out.append('Previewed'))">Preview</button>
<script>ready = false; setTimeout(() => { ready = true; fetch('READY') }, 1000);
save = () => { banner.append('Not yet published'); fetch('/echo?status=201', {method: 'POST'}) }</script>"""


@pytest.mark.parametrize("is_slow", [True, False], ids=["in_a_pause", "in_the_next_step"])
def test_a_timers_effect_may_come_early_or_late_but_must_come(cli, site, script, is_slow):
    gate, posts = site.gate(), len(site.posts)
    page = EDITOR.replace("PREVIEW", f"/echo?gate={gate}").replace("READY", f"/ready/{gate}")
    site.pages[f"/ready/{gate}"] = b"", {}
    cli("start", "--url", url := site.page(page))
    until(lambda: site.hits[f"/ready/{gate}"])
    cli.act("fill", "text=Title", "Tea")
    with ThreadPoolExecutor(3) as pool:
        saved = pool.submit(lambda: (until(lambda: site.posts[posts:]), site.open(gate)))
        if is_slow:
            saved.result()
        cli.act("click", "text=Preview")
        step = 2 if "writes" in json.loads(cli("trace").lines[-1]).get("meanwhile", {}) else 3
        same = pool.submit(cli, "recheck")
        broken = pool.submit(recheck_of_a_copy, cli, site, url, "status=201", "status=500")
        distill(cli)
        script.run()
    assert "no difference" in same.result() and "second browser" not in same.result()
    assert f"step {step} (" in broken.result() and "POST /echo 500" in broken.result()
    change(site, url, "setTimeout(save, 1200)", "save()")
    script.run()
    change(site, url, "save()", "null")
    assert "it did not send `POST /echo 201`" in script.failure_at(step)


def test_a_timer_that_the_recording_outran_is_no_difference(cli, site):
    page = EDITOR.replace("PREVIEW", "/parts?text=A&pause=0").replace("READY", "/echo")
    cli("start", "--url", url := site.page(page.replace("if (ready)", "if (false)")))
    cli.act("fill", "text=Title", "Tea", ",", "click", "text=Preview")
    change(site, url, "if (false)", "")
    change(site, url, "pause=0", "pause=1500")
    assert "no difference" in cli("recheck")


def test_a_page_that_now_comes_with_an_error_fails_its_own_step(cli, site):
    cli("start", "--url", url := site.file(b"", {"Content-Type": "text/html"}))
    del site.pages[url.partition(str(site.port))[2]]
    assert "VERIFY_FAILED: step 1 (goto)" in (failed := verified(cli, code=1))
    assert "the page came with the status 404" in failed
    assert "now comes with the status 404" in cli("recheck", code=1)


def test_why_tells_a_librarys_handler_from_none(cli, site):
    library = b"document.onclick = ({target}) => { if (target.id) target.after('Opened') }"
    site.pages["/node_modules/menu.js"] = library, {"Content-Type": "text/javascript"}
    cli.visit(
        "<button id=a>Menu</button><button>Dead</button><script src=/node_modules/menu.js></script>"
    )
    assert "only library code ran" in cli.act("click", "text=Menu", "--why")
    assert "no handler ran" in cli.act("click", "text=Dead", "--why")


def test_a_script_takes_whole_names_and_options_by_their_group(cli, site, script):
    url = site.page(
        """<select aria-label=City id=city><optgroup label=Maine><option value=me>Portland</optgroup><optgroup label=Oregon><option value=or>Portland</select>
        <ul><li>Tea <button onclick="out.append(`Tea to ${city.value}`)">Send</button><li>Jam <button>Send</button></ul><p id=out></p>"""
    )
    cli("start", "--url", url)
    cli.act("select", "text=City", "Oregon: Portland", ",", "click", "css=li:first-child button")
    distill(cli)
    decoys = "<li>Green Tea <button>Send</button><li>Tea <button>Don't send</button>"
    change(site, url, "<li>Tea ", decoys)
    script.run()


def test_a_script_returns_what_was_read_last(cli, script):
    cli.visit(
        "<h1>Stock</h1><table id=t><tr><th>Item<th>Left<tr><td>Tea<td>4<tr><td>Jam<td>2</table>"
    )
    for flags, result in [
        (["--in", "css=#t", "--as", "csv"], "Item,Left\nTea,4\nJam,2"),
        (
            ["--in", "css=#t", "--as", "jsonl"],
            [{"Item": "Tea", "Left": "4"}, {"Item": "Jam", "Left": "2"}],
        ),
        (["--in", "css=h1", "--as", "markdown"], "# Stock"),
        (["--find", "^Jam|Stock"], "Stock\nJam 2"),
    ]:
        cli.snapshot(*flags)
        distill(cli)
        assert script.run() == result
    cli.act("reload")
    assert [json.loads(line)["kind"] for line in cli("trace").lines] == ["start", "step", "step"]


def test_recheck_goes_on_past_a_playwright_script_and_takes_a_range(cli, site):
    second = site.page("<button onclick=\"this.after('Done')\">Go</button>")
    cli("start", "--url", site.page("First"))
    cli.write({"move.py": f"def run(page, params):\n    page.goto({second!r})"})
    cli("run", "move.py")
    cli.act("click", "text=Go")
    cli.act("goto", third := site.page("Third"))
    del site.pages[third.partition(str(site.port))[2]]
    assert "in 2 steps, without the script of step 2" in cli("recheck", "--steps", "1-3")
    assert "DIFFERS: step 4" in cli("recheck", "--steps", "3-", code=1)


def test_recheck_removes_a_header_that_was_removed(cli, site):
    page = "<script>fetch('/headers').then((r) => r.text()).then((t) => document.body.append(/x-team/i.test(t) ? 'With' : 'Without'))</script><body>"
    cli("start", "--url", site.page(page))
    cli("emulate", "--header", "X-Team: red")
    cli.act("reload", "--until", "With")
    cli("emulate", "--header", "X-Team:")
    cli.act("reload", "--until", "Without")
    assert "no difference" in cli("recheck")


def test_markdown_is_pasted_again_where_the_editor_needs_it(cli, script):
    paste = "event.preventDefault(); const html = event.clipboardData.getData('text/html'); this.innerHTML = this.textContent ? `<h1>${html}</h1>` : html"
    cli.visit(f'<div contenteditable aria-label=Letter id=box onpaste="{paste}"><h1>Old</h1></div>')
    cli.act("fill", "editor=Letter", "Plain words", "--as", "markdown")
    assert cli.eval("!box.querySelector('h1')")
    distill(cli)
    assert script.run() is True
