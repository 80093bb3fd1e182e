"""A reply waits for what the action caused, and for nothing else."""

import random

import pytest

from support.waiting import until

SHOW = "<p id=out></p><script>const show = (text) => out.textContent = text; const get = (url) => fetch(url).then((r) => r.text())</script>"


def button(script):
    return f"<button id=b>Go</button>{SHOW}<script>b.onclick = async () => {{ {script} }}</script>"


@pytest.mark.parametrize(
    "script",
    [
        "setTimeout(() => show('Done'), 700)",
        "const sleep = () => new Promise((go) => setTimeout(go, 200)); await sleep(); await sleep(); show('Done')",
        "show(await get('/echo?text=Done&delay=600'))",
        "await get('/echo?delay=200'); await new Promise((go) => setTimeout(go, 200)); show(await get('/echo?text=Done&delay=200'))",
        "const x = new XMLHttpRequest(); x.open('GET', '/echo?delay=400'); x.onload = () => setTimeout(show, 200, 'Done'); x.send()",
        "await b.animate({translate: ['0', '99px']}, 600).finished; show('Done')",
        "let n = 0; const step = () => ++n < 20 ? (b.style.marginLeft = n + 'px', requestAnimationFrame(step)) : show('Done'); step()",
        "const s = document.createElement('script'); s.src = '/echo?delay=400&text=show(`Done`)'; document.head.append(s)",
        "const c = new MessageChannel(); c.port1.onmessage = () => setTimeout(show, 300, 'Done'); c.port2.postMessage(0)",
        "setTimeout(() => location = '/echo?text=Done&delay=300', 200)",
        "out.innerHTML = '<iframe src=\"/echo?text=Done&delay=400\"></iframe>'",
    ],
    ids="timer sleeps fetch chain xhr animation frames script message navigation iframe".split(),  # noqa: SIM905
)
def test_the_reply_has_the_result(pages, script):
    reply = pages.act("click", pages.visit(button(script)).number("Go"))
    assert "Done" in [line.strip("+ ") for line in reply.lines]


@pytest.mark.parametrize(
    "script",
    [
        # As RxJS makes every delay.
        "const t = setInterval(async () => { clearInterval(t); show(await get('/echo?text=Done&delay=300')) }, 300)",
        # As a GraphQL client reads again after a change.
        "const ask = () => get('/echo?text=Done&delay=300'); await ask(); show(await ask())",
        # As zone.js and error reporters wrap every callback.
        "const soon = (work) => setTimeout(() => work()); soon(() => soon(() => get('/echo?text=Done&delay=400').then(show)))",
        # As jQuery ends an animation.
        "let n = 0; const t = setInterval(() => { b.style.marginLeft = ++n + 'px'; if (n == 5) clearInterval(t), get('/echo?text=Done&delay=400').then(show) }, 13)",
    ],
    ids=["interval", "address", "wrapper", "exit"],
)
def test_work_that_only_looks_like_a_loop_is_awaited(pages, script):
    assert "+ Done" in pages.act("click", pages.visit(button(script)).number("Go")).lines


@pytest.mark.parametrize(
    "script",
    [
        "const r = indexedDB.open(`${Math.random()}`); r.onupgradeneeded = () => r.result.createObjectStore('s');"
        "r.onsuccess = () => { const t = r.result.transaction('s', 'readwrite'); t.objectStore('s').put(1, 1); t.oncomplete = done }",
        "const salt = new Uint8Array(8), key = await crypto.subtle.importKey('raw', salt, 'PBKDF2', false, ['deriveBits']);"
        "await crypto.subtle.deriveBits({name: 'PBKDF2', hash: 'SHA-256', salt, iterations: 3e5}, key, 256); done()",
        "const r = new FileReader(); r.onload = done; r.readAsDataURL(new Blob([new Uint8Array(1e7)]))",
        "document.startViewTransition(done)",
    ],
    ids=["database", "crypto", "file", "transition"],
)
def test_the_browsers_background_work_is_awaited(pages, script):
    done = "const done = () => get('/echo?text=Done&delay=200').then(show);"
    assert "+ Done" in pages.act("click", pages.visit(button(done + script)).number("Go")).lines


def test_the_open_request_of_a_poll_that_the_step_began_is_named(pages):
    poll = "const ask = () => fetch('/echo?delay=200').then(ask); ask()"
    reply = pages.act("click", pages.visit(button(poll)).number("Go"))
    assert "<sys>still loading: /echo?delay=200</sys>" in reply.lines


def test_a_debounce_and_then_a_fetch(pages):
    page = pages.visit(
        f"<input id=q aria-label=Search>{SHOW}<script>let timer; q.oninput = () => {{ clearTimeout(timer);"
        "timer = setTimeout(async () => show(await get(`/echo?delay=200&text=Found ${q.value}`)), 300) }</script>"
    )
    assert pages.act("type", page.number("Search"), "Ivy").lines == [
        'ok typed into []<input value="Ivy">Search />',
        "+ Found Ivy",
    ]


def test_a_timer_that_changed_nothing_last_time_is_awaited_again(pages):
    page = pages.visit(
        f"<input id=q aria-label=Search>{SHOW}<script>const debounce = (work) => {{ let timer;"
        "return () => { clearTimeout(timer); timer = setTimeout(() => work(), 300) } };"
        "q.oninput = debounce(() => q.value.length > 2 && show(`Found ${q.value}`))</script>"
    )
    assert len(pages.act("type", page.number("Search"), "I").lines) == 1
    assert pages.act("type", page.number("Search"), "vy").lines[1:] == ["+ Found Ivy"]


def test_a_repeating_timer_that_has_yet_to_change_anything_is_named(pages):
    page = pages.visit(button("setInterval(() => window.isReady && show('Done'), 5000)"))
    reply = pages.act("click", page.number("Go"))
    assert "no change seen" in reply and "the page has set a timer that fires in" in reply


def test_a_page_that_renders_after_it_loads(pages):
    assert (
        "Done"
        in pages.visit(f"{SHOW}<script>get('/echo?text=Done&delay=400').then(show)</script>").lines
    )


def test_what_was_going_on_anyway_is_neither_awaited_nor_reported(cli, site):
    page = cli.visit(
        button("show('Done')")
        + "<p>Ticks: <span id=t>0</span></p><script>setInterval(() => t.textContent++, 50);"
        f"setInterval(() => fetch('/echo?delay=150'), 100); fetch('/echo?gate={site.gate()}')</script>"
    )
    # A ticker is known as one only once it has been seen to tick.
    seen = set()
    until(lambda: seen.add(cli.snapshot("--find", "Ticks").out) or len(seen) > 3)
    assert cli.act("click", page.number("Go")).lines == ["ok clicked []<button>Go />", "+ Done"]
    assert cli.act("click", page.number("Go")).lines == [
        "ok clicked []<button>Go />; no change seen"
    ]


def test_what_is_still_pending_is_named(cli, site):
    gate = site.gate()
    page = cli.visit(button(f"show(await get('/echo?text=Done&gate={gate}'))"))
    reply = cli.act("click", page.number("Go"), "--timeout", 1500)
    assert f"<sys>still loading: /echo?text=Done&gate={gate}</sys>" in reply.lines
    site.open(gate)
    assert "Done" in cli.act("wait", "--text", "done").lines[-1]


def test_failed_requests_and_page_errors_get_a_line(cli, site):
    other = site.url("echo", "localhost")
    page = cli.visit(button(f"fetch('/echo?status=503'); await fetch('{other}')"))
    reply = cli.act("click", page.number("Go"))
    assert "GET /echo?status=503, status 503</sys>" in reply
    assert f"GET {other}, blocked by CORS" in reply
    assert "<sys>page error: TypeError: Failed to fetch at " in reply


def test_a_flood_of_errors_is_cut(cli):
    reply = cli.act(
        "click",
        cli.visit(button("for (let n = 0; n < 500; n++) reportError(Error(n))")).number("Go"),
    )
    assert len(reply.out) < 400 and "498 more events" in reply


def test_waits(cli):
    # Each click asks for a new order, which comes later than a step would wait for it by itself.
    order = "const id = ++orders; show('Busy'); setTimeout(() => { show(`All  done ${id}`); history.pushState(0, '', `/orders/${id}`) }, 1500)"
    witness = "<script>orders = 0; onkeydown = () => shown = out.textContent</script>"
    go = cli.visit(button(order) + witness).number("Go")
    assert "+ All done 1" in cli.act("click", go, "--until", "all done 1").lines
    for number, wait in [(2, ["--gone", "Busy"]), (3, ["--url", "*/orders/3"])]:
        # The key makes the page note what it shows as soon as the wait is over.
        reply = cli.act("click", go, ",", "wait", *wait, ",", "press", "x", "--quiet")
        assert cli.eval("shown") == f"All  done {number}" and "+ All done" not in reply
    for step in (
        ["wait", "--text", "Never"],
        ["wait", "--gone", "Go"],
        ["wait", "--url", "*/no"],
        ["wait", 0, "--until", "Never"],
    ):
        assert "WAIT_TIMEOUT" in cli.act(*step, "--timeout", 600, code=1)


def test_a_modal_that_opens_and_closes(pages):
    page = pages.visit(
        button("d.showModal()")
        + "<dialog id=d aria-label=Sure><button onclick='d.close(); show(`Done`)'>Yes</button></dialog>"
    )
    opened = pages.act("click", page.number("Go"))
    assert opened.lines[1:] == ["+ *[]<dialog>Sure />", "+ *[]<button>Yes />"]
    assert pages.act("click", opened.number("Yes")).lines[1:] == ["- dialog Sure", "+ Done"]


@pytest.mark.parametrize(
    "advance",
    ["steps.children[at].hidden = true; steps.children[++at].hidden = false", "draw(++at)"],
    ids=["hidden", "replaced"],
)
def test_a_control_that_gives_way_to_a_lookalike_comes_with_its_number(pages, advance):
    page = pages.visit(
        f"""<div id=steps></div><script>let at = 0;
        const advance = () => {{ {advance} }};
        const draw = (shown) => steps.innerHTML = ["Name", "Address", "Payment"].map((name, index) =>
          `<section ${{index == shown ? "" : "hidden"}}><h2>${{name}}</h2>
          <button onclick="advance()">Next</button></section>`).join("");
        draw(0)</script>"""
    )
    page = pages.act("click", page.number("Next"))
    assert page.lines[-2:] == ["+ ## Address", "+ *[]<button>Next />"]
    assert "+ ## Payment" in pages.act("click", page.number("Next"))


def test_a_record_that_goes_is_reported_though_the_next_differs_only_in_digits(pages):
    page = pages.visit(
        """<div id=view></div><button onclick="draw(2)">Delete</button><script>
        const draw = (first) => view.innerHTML = `<p>Order ${first}</p><p>Order ${first + 1}</p>
          <hr><p>${10 - first} in all</p>`; draw(1)</script>"""
    )
    changes = pages.act("click", page.number("Delete")).lines[1:]
    assert changes == ["- Order 1", "+ Order 3", "+ 8 in all"]


def test_controls_that_are_drawn_again_and_have_no_twins_come_with_new_numbers(pages):
    page = pages.visit(
        """<ul id=list></ul><p id=log></p><script>
        const draw = () => list.innerHTML = "<li>Seat <button>Take</button></li>".repeat(2);
        list.onclick = () => { draw(); log.append("Taken.") }; draw()</script>"""
    )
    page = pages.act("click", page.number("Take"))
    assert "Taken.Taken." in pages.act("click", page.number("Take"))


def test_a_control_that_is_only_drawn_again_is_not_reported(pages):
    page = pages.visit(
        """<div id=form></div><script>const draw = (note) => form.innerHTML =
        `<p>${note}</p><p><button onclick="draw('Saved')">Save</button></p>`; draw("Draft")</script>"""
    )
    assert pages.act("click", page.number("Save")).lines[1:] == ["- Draft", "+ Saved"]


@pytest.mark.parametrize("seed", range(3))
def test_the_changes_are_exactly_the_lines_that_came_and_went(cli, seed):
    chance = random.Random(seed)
    names = [f"{a}{b}{c}" for a in "bcdfg" for b in "aeiou" for c in "klmn"]
    shown = chance.sample(names, 30)
    page = cli.visit(
        button(
            "out.replaceChildren(...window.next.map((text) => Object.assign(document.createElement('div'), {textContent: text})))"
        )
    )
    before = []
    for _ in range(6):
        cli.eval(f"window.next = {shown}")
        lines = cli.act("click", page.number("Go")).lines[1:]
        added = [line[2:] for line in lines if line[0] == "+"]
        is_region = any("around these stayed" in line for line in lines)
        assert [name for name in added if not (is_region and name in before)] == [
            name for name in shown if name not in before
        ]
        assert [line[2:] for line in lines if line[0] == "-"] == [
            name for name in before if name not in shown
        ]
        before = shown
        gone = chance.sample(shown, chance.randint(0, 4))
        shown = [name for name in shown if name not in gone]
        for name in chance.sample(
            [name for name in names if name not in before], chance.randint(1, 5)
        ):
            shown.insert(chance.randint(0, len(shown)), name)


def test_going_round_in_circles_gets_a_nudge(cli):
    page = cli.visit(
        button("show(out.textContent == 'On' ? 'Off' : 'On')")
        + "".join(f"<button>Idle {n}</button>" for n in "abcde")
    )
    nudged = [n for n in range(1, 13) if "the same action" in cli.act("click", page.number("Go"))]
    assert nudged == [5, 8, 12]
    idle = ["changed nothing" in cli.act("click", page.number(f"Idle {n}")) for n in "abcde"]
    assert idle == [False] * 4 + [True]


def test_paging_and_scrolling_that_make_progress_get_none(cli):
    page = cli.visit(
        f"<button onclick='show(`Page ${{++n}}`)'>Next</button>{SHOW}<script>n = 1</script><p style='height: 9000px'>"
    )
    for _ in range(6):
        assert "<sys>" not in cli.act("click", page.number("Next"))
    for _ in range(6):
        assert "<sys>" not in cli.act("scroll", "down")
