"""However a page is late, the reply has the effect or says what is pending."""

import re
import threading
import time

import pytest
from websockets.sync.server import serve

from support.waiting import until

# Each of these calls `done` about `ms` milliseconds after the click.
WAYS = {
    "timer": "setTimeout(done, ms)",
    "string timer": "window.later = done; setTimeout('later()', ms)",
    "variable": "setTimeout(() => isDone = true, ms)",
    "interval": "const t = setInterval(() => { clearInterval(t); done() }, ms)",
    "abort signal": "window.signal = AbortSignal.timeout(ms); signal.onabort = done",
    "task": "scheduler.postTask(done, {delay: ms})",
    "frames": "const end = Date.now() + ms, step = () => Date.now() < end ? requestAnimationFrame(step) : done(); step()",
    "animation": "b.animate({translate: ['0', '9px']}, ms).finished.then(done)",
    "fetch": "fetch(slow).then(done)",
    "xhr": "const x = new XMLHttpRequest(); x.open('GET', slow); x.onload = done; x.send()",
    "import": "import(slow).catch(done)",
    "image": "Object.assign(new Image(), {onerror: done, src: slow})",
    "decode": "Object.assign(new Image(), {src: slow}).decode().catch(done)",
    "font": "new FontFace('late', `url(${slow})`).load().catch(done)",
    "style": "document.head.append(Object.assign(document.createElement('link'), {rel: 'stylesheet', href: slow, onload: done, onerror: done}))",
    "event stream": "const s = new EventSource(slow); s.onerror = () => { s.close(); done() }",
    "hidden frame's request": "const f = document.body.appendChild(Object.assign(document.createElement('iframe'), {hidden: true})); f.contentWindow.fetch(location.origin + slow).then(done)",
    "worker": "worker.onmessage = done; worker.postMessage({ms})",
    "worker's request": "worker.onmessage = done; worker.postMessage({url: location.origin + slow})",
    "hidden frame": "onmessage = done; frames[0].postMessage(ms, '*')",
}
WORKER = "onmessage = ({data}) => data.url ? fetch(data.url).then(() => postMessage(0)) : setTimeout(() => postMessage(0), data.ms)"
TICKER = "<p>Ticks: <span id=t>0</span><script>setInterval(() => t.textContent++, 50); setInterval(() => fetch('/echo?beat'), 200)</script>"
PENDING = r"<sys>(still |a worker |the page (is|has set|shows) )"


@pytest.mark.parametrize("way", WAYS)
def test_an_effect_is_in_the_reply_or_is_said_to_be_pending(pages, site, way):
    frame = site.page(
        "<script>onmessage = ({data}) => setTimeout(() => parent.postMessage(0, '*'), data)</script>",
        "localhost",
    )
    pages.visit(
        f"""<button id=b>Go</button><p id=out></p><iframe hidden src={frame}></iframe>{TICKER}
        <script>let isDone = false, ms; const worker = new Worker(URL.createObjectURL(new Blob([{WORKER!r}])));
        const done = () => out.textContent = `Done in ${{['no', 'good', 'its own'][Math.min(2, ms / 600 | 0)]}} time`;
        setInterval(() => isDone && (isDone = false, done()), 40);
        b.onclick = () => {{ const slow = `/echo?delay=${{ms}}&${{Math.random()}}`; {WAYS[way]} }}</script>"""
    )
    # A counter is known for a ticker only once it has been seen to tick several times.
    until(lambda: pages.eval("t.textContent > 8"))
    for ms, effect in ((150, "Done in no time"), (700, "Done in good time")):
        pages.eval(f"ms = {ms}")
        assert effect in pages.act("click", "button=Go")
    pages.eval("ms = 6000")
    assert re.search(PENDING, pages.act("click", "button=Go", "--timeout", 2500).out)


def button(script, rest=""):
    return f"<button id=b>Go</button><div id=out></div>{rest}<script>b.onclick = () => {{ {script} }}</script>"


@pytest.mark.parametrize(
    "sign",
    [
        "<p aria-busy=true>Orders</p>",
        "<progress></progress>",
        "<div style='width: 30px; height: 30px; animation: turn 1s infinite'></div>",
    ],
)
def test_the_page_says_by_itself_that_it_is_not_ready(pages, sign):
    turn = "<style>@keyframes turn { to { rotate: 1turn } }</style>"
    script = f"out.innerHTML = {sign!r}; if (!window.never) setTimeout(() => out.textContent = 'Shipped', 1400)"
    pages.visit(button(script, turn))
    assert "+ Shipped" in pages.act("click", "button=Go").lines
    pages.eval("never = true")
    assert "shows that it is still loading" in pages.act("click", "button=Go")


def test_a_new_page_that_is_blank_or_counting_is_awaited_or_flagged(pages):
    assert "Drawn" in pages.visit(
        "<script>setTimeout(() => document.body.append('Drawn'), 1400)</script>"
    )
    assert "the page is still blank" in pages.visit("<div></div><script>0</script>")
    count = "const end = Date.now() + 1400, draw = () => (sum.textContent = Math.min(0, Date.now() - end) + 9000) < 9000 && requestAnimationFrame(draw)"
    assert "Sum 9000" in pages.visit(f"<p>Sum <b id=sum></b><script>{count}; draw()</script>")


def test_writes_are_named_on_one_line_and_beacons_and_heartbeats_are_not(cli, site):
    send = "const send = (url) => fetch(url, {method: 'POST'});"
    script = "send('/echo?status=201'); send('/echo?status=201'); navigator.sendBeacon('/cookies'); fetch('/echo')"
    cli.visit(button(script, f"<script>{send} setInterval(() => send('/headers'), 400)</script>"))
    until(lambda: sum(path == "/headers" for path, _ in site.posts) > 3)
    assert cli.act("click", "button=Go").lines == [
        "ok clicked []<button>Go />",
        "<sys>sent: POST /echo 201 ×2</sys>",
    ]


def test_a_wait_that_times_out_leaves_the_script_running(cli):
    work = "for (const end = Date.now() + 3000; Date.now() < end;); out.textContent = 'Imported'"
    cli.visit(button(f"out.textContent = 'Working'; setTimeout(() => {{ {work} }}, 1100)"))
    failed = cli.act("click", "button=Go", "--until", "Imported", "--timeout", 1500, code=1)
    assert "Nothing was done" not in failed and "stopped" not in failed
    assert "Imported" in cli.snapshot()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            "out.innerHTML = '<p>Loft<p>Offer<p>Barn<p>Viewing<p>Sold'",
            [
                "+ Loft",
                "+ Offer",
                "+ Barn",
                "+ Viewing",
                "+ Sold",
                "… the 1 line around these stayed",
            ],
        ),
        (
            "out.firstChild.after(out.lastChild)",
            ["+ Friday", '… "Friday" only moved, to after "Mill"'],
        ),
    ],
    ids=["replaced", "moved"],
)
def test_changes_keep_the_lines_that_explain_them(pages, script, said):
    first = "<script>out.innerHTML = '<p>Mill<p>Monday<p>Barn<p>Friday'</script>"
    pages.visit(button(script, first))
    assert [line for line in pages.act("click", "button=Go").lines[1:] if line[0] in "+…"] == said


def test_the_backlog_of_quiet_steps_is_called_one(pages):
    pages.visit(button("out.innerHTML += '<p>Added'"))
    pages.act("click", "button=Go", "--quiet")
    assert "earlier --quiet or --find steps" in pages.act("click", "button=Go")
    assert "--quiet" not in pages.act("click", "button=Go")


def test_a_button_behind_a_modal_that_was_shown_is_refused_without_waiting_for_timers(pages):
    closing = "<dialog id=d><button>Yes</button></dialog>"
    page = pages.visit(button("d.showModal(); setTimeout(() => d.close(), 4000)", closing))
    assert "<dialog" in pages.act("click", page.number("Go"))
    assert "Nothing was done" in pages.act("click", page.number("Go"), code=1)


def test_an_opener_that_polls_its_popup_is_given_time_to_notice(cli, site):
    child = site.page("<button onclick='window.close()'>Allow</button>", "localhost")
    poll = f"""const popup = open('{child}'), timer = setInterval(() => {{ if (!popup.closed) return;
      clearInterval(timer); setTimeout(() => out.textContent = 'Signed in', 800) }}, 500)"""
    cli.visit(button(poll))
    cli.act("click", "button=Go")
    assert "Signed in" in cli.act("click", "button=Allow")


def test_a_busy_frame_is_not_taken_to_lack_a_text(cli, site):
    gate = site.gate()
    work = f"const x = new XMLHttpRequest(); x.open('GET', '/echo?gate={gate}', false); x.send()"
    frame = site.page(f"<p>Scanning<script>onmessage = () => {{ {work} }}</script>", "localhost")
    cli.visit(f"<iframe src={frame}></iframe>")
    cli.eval("frames[0].postMessage(0, '*')")
    until(lambda: site.hits[gate])
    assert "TIMEOUT" in cli.act("wait", "--gone", "Scanning", "--timeout", 3500, code=1)
    site.open(gate)


def test_what_is_still_there_is_not_quoted_as_gone(pages):
    log = "<div role=status><div>Earlier answer</div><div id=latest></div></div>"
    ask = "latest.textContent = 'Thinking'; setTimeout(() => latest.textContent = 'Newest', 300)"
    pages.visit(button(ask, log))
    reply = pages.act("click", "button=Go")
    assert "Newest" in reply and not re.search("briefly.*Earlier", reply.out)


PARTS = "'/parts?text=One,Two,Three,Four&pause=250'"


@pytest.mark.parametrize(
    "script",
    [
        f"const s = new EventSource({PARTS}); s.onmessage = ({{data}}) => out.append(data); s.onerror = () => s.close()",
        f"fetch({PARTS}).then(async ({{body}}) => {{ for await (const text of body.pipeThrough(new TextDecoderStream())) out.append(text.slice(6).trim()) }})",
    ],
    ids=["event stream", "iterated response"],
)
def test_an_answer_that_comes_in_parts_is_whole(pages, script):
    pages.visit(button(script))
    assert pages.act("click", "button=Go").lines[-1] == "+ OneTwoThreeFour"


def test_each_answer_on_a_socket_is_whole(pages):
    def answer(socket):
        for question in socket:
            for part in ("processing", "writing", f"Answer {question}"):
                time.sleep(0.25)
                socket.send(part)

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        link = f"""<script>let asked = 0; const link = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
          link.onmessage = ({{data}}) => out.textContent = data</script>"""
        pages.visit(button("link.send(++asked)", link))
        until(lambda: pages.eval("link.readyState") == 1)
        for question in (1, 2):
            assert f"+ Answer {question}" in pages.act("click", "button=Go").lines
        pages.eval("link.close()")


def test_a_long_poll_that_begins_again_is_not_awaited(pages, site):
    gate = site.gate()
    poll = f"""<script>let poll; const listen = () => {{ poll?.abort(); poll = new AbortController();
      fetch('/echo?gate={gate}', poll).then(() => out.textContent = 'Answered', () => {{}}) }}; listen()</script>"""
    pages.visit(button("out.textContent = 'Paused'; listen()", poll))
    # If the reply waited for the poll, this would have answered it first.
    opener = threading.Timer(3, site.open, [gate])
    opener.start()
    assert "+ Paused" in pages.act("click", "button=Go").lines
    opener.cancel()


def test_a_toast_is_read_before_it_fades(pages):
    toast = """const toast = document.body.appendChild(document.createElement('div')); toast.textContent = 'Job saved';
      toast.style = 'position: fixed; bottom: 0; transition: opacity 2s';
      setTimeout(() => { toast.style.opacity = 0; setTimeout(() => toast.remove(), 2000) }, 300)"""
    pages.visit(button(toast))
    assert "+ Job saved" in pages.act("click", "button=Go").lines


def test_a_pane_that_has_only_grown_is_no_change(pages):
    pane = "<div id=log aria-label=Log style='height: 60px; overflow: auto'><p style='height: 200px'>First</div>"
    pages.visit(button("log.insertAdjacentHTML('beforeend', '<p>Second')", pane))
    assert pages.act("click", "button=Go").out.count("\n+ ") == 1


def test_a_slow_decoration_is_no_sign_of_loading(pages):
    logo = "<style>@keyframes turn { to { rotate: 1turn } }</style><svg width=99 style='animation: turn 20s infinite'></svg>"
    assert "still loading" not in pages.visit(f"<h1>Welcome</h1>{logo}")


def test_a_response_that_nobody_reads_is_not_named_as_open(pages, site):
    unread = site.file(b"{}", {"Content-Length": "", "Cache-Control": "no-store"})
    pages.visit(button(f"window.kept = fetch('{unread}'); out.textContent = 'Sent'"))
    assert "still" not in pages.act("click", "button=Go")


def test_a_timer_that_is_soon_due_is_named_after_a_change_too(pages):
    poll = "(async () => { for (;;) await new Promise((go) => setTimeout(go, 300)).then(() => fetch('/echo')) })()"
    for script, is_named in [
        ("setTimeout(() => out.textContent = 'Failed', 1900)", True),
        (poll, True),
        ("setTimeout(() => out.textContent = '', 8000)", False),
    ]:
        pages.visit(button(f"out.textContent = 'Saving'; {script}"))
        reply = pages.act("click", "button=Go")
        assert "+ Saving" in reply.lines
        assert bool(re.search("a timer that fires in|still loading", reply.out)) == is_named, script
