"""A reply says only what is true, and says it in few round trips."""

import hashlib
import json
import random
import re
import string
import sys

import pytest

from oracle import variants
from oracle.devtools import devtools
from oracle.walk import Walked, Walker
from support import counting_browser
from support.cli import BROWSERS
from support.libraries import library_page
from support.site import PAGES
from support.waiting import until

FOLDERS = ("golden", "hard", "wild", "replies")


def walk(cli, seed, urls, steps):
    walked = Walked()
    cli("start")
    with devtools(cli("cdp-url").out) as tab:
        walker = Walker(
            lambda *words: cli("--json", *words, code=None).json, tab, random.Random(seed), walked
        )
        for url in urls:
            walker.walk(url, steps)
    assert not walked.untrue, "\n\n".join(walked.untrue)
    return walked.tally


def test_a_random_walk_over_our_pages_and_their_variants(cli, site, long):
    chance = random.Random(1)
    paths = sorted(
        f"{name}/{page.name}" for name in FOLDERS for page in (PAGES / name).glob("*.html")
    )
    paths = [path for path in paths if not re.search(variants.UNWALKABLE, path)]
    urls = [
        site.among(path, chance.choice([(), *variants.SURROUNDINGS]))
        for path in chance.sample(paths, 9)
    ][: None if long else 5]
    tally = walk(cli, 1, urls, 4)
    assert tally["clicks"] > len(urls) // 2 and tally["changes"] > len(urls) and tally["pictures"]


def test_a_random_walk_over_a_real_library(cli, site, bundles):
    assert walk(cli, 2, [library_page("radix", site, bundles)], 15)["changes"] > 2


def test_a_click_that_changes_one_line_takes_eight_round_trips(fresh, site, tmp_path):
    log, wrapper = tmp_path / "calls", tmp_path / "counting-headless-shell"
    browser = BROWSERS["shell"] or pytest.skip("no shell Chromium is installed")
    wrapper.write_text(
        f'#!/bin/sh\nexec "{sys.executable}" "{counting_browser.__file__}" "{log}" "{browser}" "$@"\n'
    )
    wrapper.chmod(0o755)
    html = "<button onclick='count.textContent++'>More</button><p>Count <b id=count>0</b>"
    page = fresh("start", "--url", site.page(html), env={"BROWSERD_CHROMIUM": str(wrapper)})
    counts = []
    for click in range(1, 7):
        before = len(log.read_text().splitlines())
        assert f"+ Count {click}" in fresh.act("click", page.number("More")).lines
        calls = [line.split() for line in log.read_text().splitlines()[before:]]
        assert sum(method == "Input.dispatchMouseEvent" for _, method in calls) == 3
        counts.append(len({depth for depth, _ in calls}))
    # The broker also reads the cookies about once a second, whatever else it is doing. Two of the
    # round trips are the trace's readings of the page, before the step and after it.
    assert 3 <= min(counts) <= 8, counts


@pytest.mark.parametrize("seed", range(3))
def test_no_run_of_a_secret_is_shown_however_it_is_cut_or_escaped(cli, seed):
    chance = random.Random(seed)
    alphabet = [
        string.ascii_lowercase,
        string.ascii_letters + string.digits,
        string.ascii_letters + '|/>\\"<[]&é ',
    ][seed]
    secret = "".join(chance.choices(alphabet, k=chance.randint(12, 40))).strip().replace("  ", " x")
    page = cli.visit(
        """<input type=password id=key aria-label=Key><button id=go>Echo</button><button onclick='out.remove()'>Clear</button>
        <button onclick='confirm("-".repeat(390) + key.value)'>Ask</button><div id=out></div><script>
        const add = (parent, tag, text) => Object.assign(parent.appendChild(document.createElement(tag)), {textContent: text});
        go.onclick = () => {
          for (let pad = 20; pad < 260; pad += 7) {
            const text = ".".repeat(pad) + " " + key.value + " " + ",".repeat(200);
            add(out, "p", text), add(out, "button", text), add(out, "textarea", text);
            add(out, "a", "link").href = `/?${"_".repeat(pad)}=${encodeURIComponent(key.value)}`;
            console.log(text);
          }
          const table = add(out, "table", "");
          for (const row of [table.insertRow(), table.insertRow()]) add(row, "td", key.value), add(row, "td", "=".repeat(30) + key.value).rowSpan = 2;
          document.title = "~".repeat(190) + key.value;
          fetch(`/missing?${"_".repeat(100)}=${encodeURIComponent(key.value)}`);
          reportError(Error("!".repeat(180) + key.value));
        }</script>"""
    )
    said = [cli.act("fill", page.number("Key"), "--env", "KEY", env={"KEY": secret})]
    said.append(cli.act("click", page.number("Echo"), "--json"))
    for flags in (
        [],
        ["--all", "--urls"],
        ["--text"],
        ["--find", "."],
        ["--urls", "--max-bytes", 700],
    ):
        said.append(cli.snapshot(*flags))
    buttons = re.findall(r"\[(\d+)\]<button>\.", said[3].out)
    assert len(buttons) > 30 and "***" in said[3]
    said += [cli.act("hover", number, "--quiet") for number in buttons[6:12]]
    said += [cli("inspect", "element", buttons[9]), cli.act("tab", "list"), cli("list")]
    said += [
        cli("inspect", "console"),
        cli("inspect", "network"),
        cli.act("click", page.number("Clear")),
    ]
    said += [cli.act("click", number, code=1) for number in buttons[6:9]]
    said += [cli.act("click", page.number("Ask")), cli.act("dialog", "dismiss"), cli("trace")]
    everything = "".join(map(repr, said)) + (cli.home / "broker.log").read_text()
    for text in (everything, everything.replace("\\", "")):
        leaked = [run for at in range(len(secret) - 5) if (run := secret[at : at + 6]) in text]
        assert not leaked, re.findall(f".{{0,60}}{re.escape(leaked[0])}.{{0,30}}", text)[:3]


def test_the_words_of_a_passphrase_are_not_masked_on_their_own(pages):
    page = pages.visit(
        "<input type=password aria-label=Key><p>The battery is correct.<p>Key kq7Zr2vXw9…"
    )
    for secret in ("correct horse battery staple", "kq7Zr2vXw9Lm4Tb8"):
        pages.act("fill", page.number("Key"), secret)
    assert pages.snapshot().lines[3:5] == ["The battery is correct.", "Key ***…"]


def button(script, rest=""):
    return f"<button id=b>Go</button><p id=out>Start</p>{rest}<script>b.onclick = async () => {{ {script} }}</script>"


@pytest.mark.parametrize(
    ("script", "rest", "says"),
    [
        (
            "pad.getContext('2d').fillRect(0, 0, 9, 9)",
            "<canvas id=pad aria-label=Pad></canvas>",
            "at []<canvas>Pad />",
        ),
        ("out.style.color = 'red'", "", 'at "Start"'),
        ("out.dataset.done = ''", "<style>[data-done] { color: red }</style>", 'at "Start"'),
        (
            "out.insertAdjacentHTML('beforeend', '<svg width=9 height=9><rect width=9 height=9 /></svg>')",
            "",
            'near "Start"',
        ),
        ("scrollTo(0, 500)", "<p style='height: 3000px'>", "across the page"),
        ("out.animate({color: 'red'}, {duration: 500, fill: 'forwards'})", "", 'at "Start"'),
    ],
    ids=["canvas", "style", "attribute", "icon", "scroll", "animation"],
)
def test_a_change_of_the_picture_alone_is_told(pages, script, rest, says):
    reply = pages.act("click", pages.visit(button(script, rest)).number("Go"))
    assert reply.lines[0].endswith(f"; the text is the same, but the picture changed {says}")


@pytest.mark.parametrize(
    "script",
    [
        "out.className = 'unstyled'",
        "out.hidden = true; out.hidden = false",
        "out.textContent = 'Start'",
        "b.className = 'focused'",
    ],
)
def test_what_draws_nothing_is_no_change(pages, script):
    page = pages.visit(button(script, "<style>.focused { color: red }</style>"))
    assert pages.act("click", page.number("Go")).lines == [
        "ok clicked []<button>Go />; no change seen"
    ]


@pytest.mark.parametrize("draw", ["out.textContent = text", "out.innerHTML = `<b>${text}</b>`"])
def test_a_counter_that_a_poll_draws_is_never_taken_for_a_ticker(pages, draw):
    poll = f"<script>let n = 0, drawn = 0; setInterval(() => {{ const text = `In basket: ${{n}}`; {draw}; drawn++ }}, 150)</script>"
    pages.visit(button("n++", poll))
    go = pages.act("wait", "--text", "In basket: 0") and pages.find("Go")
    for count in range(1, 6):
        said = pages.act("click", go).out
        until(lambda: pages.eval("out.textContent") == f"In basket: {count}")  # noqa: B023
        drawn = pages.eval("drawn")
        until(lambda: pages.eval("drawn") > drawn)  # noqa: B023
        assert f"In basket: {count}" in said + pages.act("hover", go).out


def test_react_is_awaited_through_its_slices(pages):
    page = pages.visit(
        """<div id=root></div><script src=/npm/react/umd/react.production.min.js></script>
        <script src=/npm/react-dom/umd/react-dom.production.min.js></script><script>const h = React.createElement;
        const Slow = () => { for (const end = performance.now() + 6; performance.now() < end;); return null };
        function App() {
          const [n, set] = React.useState(0);
          return [h("button", {onClick: () => React.startTransition(() => set(n + 1))}, "More"), h("p", null, `Count ${n}`),
            ...Array.from({length: n && 40}, () => h(Slow))];
        }
        ReactDOM.createRoot(root).render(h(App))</script>"""
    )
    for count in (1, 2, 3):
        assert pages.act("click", page.number("More")).lines[1:] == [f"+ Count {count}"]


def test_what_the_page_took_away_by_itself_is_told(pages):
    page = pages.visit(button("", "<p id=offer>Offer ends soon"))
    pages.eval("offer.remove()")
    assert pages.act("click", page.number("Go")).lines[1:] == ["~ (gone) Offer ends soon"]


def test_a_snapshot_tells_of_a_toast_that_came_and_went_and_of_no_other(pages):
    pages.visit(
        "<div class=toast hidden id=a>Upload failed</div><div role=status hidden id=b></div><p role=alert id=c>"
    )
    pages.eval(
        "async () => { a.hidden = false; b.textContent = 'Never seen'; c.textContent = 'Still here';"
        "await new Promise((go) => setTimeout(go, 500)); a.hidden = true }"
    )
    told = [line for line in pages.snapshot().lines if "<sys>" in line]
    assert told == ["<sys>shown briefly, and gone again: Upload failed</sys>"]
    assert "<sys>" not in pages.snapshot()


def test_a_beacon_is_not_awaited(pages, site):
    page = pages.visit(button(f"fetch('/echo?gate={site.gate()}', {{keepalive: true}})"))
    assert "still loading" not in pages.act("click", page.number("Go"))


def test_a_ticker_does_not_make_a_disabled_button_worth_waiting_for(pages):
    page = pages.visit(
        "<button disabled id=b>Pay</button><script>let ticks = 0;"
        "setInterval(() => b.disabled = ++ticks < 400, 10)</script>"
    )
    # It would have been enabled within the five seconds that a busy page is given.
    assert "ELEMENT_DISABLED" in pages.act("click", page.number("Pay"), code=1)


def test_a_wait_takes_one_text_and_not_the_ends_of_two(pages):
    pages.visit(
        "<div style='display: flex'><div>New order</div><div>Saved searches</div></div><p>Read the <a href=#>terms</a> first"
        "<p>Dear Ada,<br>thank you<table><tr><td>Total<td>12 items<tr><td>a<td>b</table><a href=#>Pay</a> <a href=#>now or later</a>"
    )
    for text in ("the terms first", "Ada, thank", "Total 12", "New order Saved"):
        pages.act("wait", "--text", text)
    for text in ("order saved", "first dear", "searches read"):
        pages.act("wait", "--gone", text, "--timeout", 2000)


def test_keys_stay_out_of_a_button_that_takes_the_focus(pages):
    page = pages.visit(
        "<input aria-label=Code oninput='value.length == 2 && go.focus()'><button id=go onclick='this.remove()'>Delete</button>"
    )
    assert "3 characters still to send" in pages.act("type", page.number("Code"), "12 3\n", code=1)
    assert pages.eval("document.querySelectorAll('button').length") == 1


@pytest.mark.parametrize("event", ["change", "keyup", "mouseup", "pointerup"])
def test_a_slider_is_released_at_its_value(pages, event):
    page = pages.visit(
        f"<input type=range aria-label=Level step=5 value=40 on{event}='log.push(value)'><script>log = []</script>"
    )
    for value in ("100", "0", "35"):
        pages.act("fill", page.number("Level"), value)
    assert pages.eval("log") == ["100", "0", "35"]


def test_a_message_that_quotes_rejected_text_is_no_chip(pages):
    page = pages.visit(
        "<input aria-label=Age oninput='why.textContent = `${value} is no number`; value = ``'><p id=why>"
    )
    assert "INPUT_REJECTED" in pages.act("fill", page.number("Age"), "old", code=1)


@pytest.mark.one_build
def test_a_real_terminal(each_browser):
    cli = each_browser
    cli.visit(
        "<link rel=stylesheet href=/npm/@xterm/xterm/css/xterm.css><script src=/npm/@xterm/xterm/lib/xterm.js></script><div id=box></div>"
        "<script>term = new Terminal({rows: 5}); term.open(box); got = '';"
        "term.onData((data) => { got += data; term.write(data.replace('\\r', '\\r\\n')) }); term.write('ready$ ')</script>"
    )
    cli.act("wait", "--text", "ready")
    terminal = cli.find("ready|Terminal")
    assert "ls -la" in cli.act("type", terminal, "ls -la\n")
    cli.act("fill", terminal, "pwd")
    assert cli.eval("got") == "ls -la\rpwd"


def test_a_link_to_an_app_is_told_and_the_tab_stays_usable(each_browser, site):
    page = each_browser.visit(site.url("replies/reply-app-scheme.html"))
    assert "asked for an app (browserd-test-app:)" in each_browser.act("click", page.number("Open"))
    assert "Joined from here" in each_browser.act("click", page.number("Continue"))


def test_a_401_names_the_way_to_log_in(each_browser, site):
    each_browser("start")
    assert "session emulate --auth" in each_browser.act("goto", site.url("private"), code=None)


def test_an_error_after_input_does_not_say_that_nothing_was_done(pages):
    page = pages.visit("<input type=file id=f hidden><button onclick='f.click()'>Attach</button>")
    for name in "ab":
        (pages.folder / name).write_text(name)
    failed = pages.act("upload", page.number("Attach"), "a", "b", "--json", code=1)
    assert "ONE_ONLY" in failed and "Nothing was done" not in failed
    assert not json.loads(failed.out)["nothing_done"]
    assert pages.act("click", 99999, "--json", code=1).json["nothing_done"]


def test_a_request_id_tells_texts_apart_after_a_restart_and_stores_no_secret(fresh, site):
    page = fresh(
        "start", "--url", site.page("<input aria-label=Name><input type=password aria-label=Key>")
    )
    name, key = (["fill", page.number(label)] for label in ("Name", "Key"))
    fresh.act(*name, "Ann", "--request-id", "a")
    fresh.act(*key, "1234", "--request-id", "b")
    assert "different request" in fresh.act(*key, "4321", "--request-id", "b", code=2)
    fresh.admin("stop")
    assert "different request" in fresh.act(*name, "Bob", "--request-id", "a", code=2)
    assert "answered before" in fresh.act(*name, "Ann", "--request-id", "a")
    assert "different request" in fresh.act(*key, "4321", "--request-id", "b", code=2)
    [stored] = fresh.home.rglob("requests.json")
    assert hashlib.sha256(b"1234").hexdigest()[:16] not in stored.read_text()


@pytest.mark.parametrize("field", ["<input type=color>", "<select><option>S<option>L</select>"])
def test_a_picker_of_the_browsers_own_is_a_change_of_the_picture(each_browser, field):
    each_browser.visit(f"<label>Choice {field}</label>")
    assert "the picture changed at []<" in each_browser.act("click", "css=input, select")


def test_the_bubble_of_a_form_that_is_refused_again_is_a_change_of_the_picture(pages):
    pages.visit("<form><input required aria-label=Name> <button>Save</button></form>")
    assert "invalid=" in pages.act("click", "css=button")
    assert "the picture changed at []<input>Name />" in pages.act("click", "css=button")


def test_a_frame_that_comes_to_an_empty_page_has_changed(cli, site):
    inner = site.page(f"<a href={site.page('')}>Leave</a>")
    cli.visit(f"<iframe src={inner}></iframe>")
    reply = cli.act("click", "text=Leave")
    assert "all earlier lines of the frame" in reply and "no change seen" not in reply


def test_an_outcome_names_plain_text_as_it_is_now(pages):
    pages.visit("<p id=out>Draft</p>")
    assert "Draft" in pages.act("hover", "css=#out").lines[0]
    pages.eval("out.textContent = 'Sent'")
    assert "Sent" in pages.act("hover", "css=#out").lines[0]
