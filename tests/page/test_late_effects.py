"""However a page is late, the reply has the effect or says what is pending."""

import re

import pytest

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
    assert [line for line in pages.act("click", "button=Go").lines[1:] if line[0] != "-"] == said


def test_the_backlog_of_quiet_steps_is_called_one(pages):
    pages.visit(button("out.innerHTML += '<p>Added'"))
    pages.act("click", "button=Go", "--quiet")
    assert "steps that were --quiet" in pages.act("click", "button=Go")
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
