import pytest


def test_values(cli):
    cli.visit("<p id=p>Text</p>")
    for script, value in [
        ("1 + 1", 2),
        ("{a: [1, 'é', null]}", {"a": [1, "é", None]}),
        ("() => document.title;", "Test"),
        ("function () { return 1 } // a comment", 1),
        ("async () => 2", 2),
        ("await Promise.resolve(3)", 3),
        ("fetch('/echo?text=hi').then((reply) => reply.text())", "hi"),
        ("const a = 4; a * 2", 8),
        ("const a = {b: 5}; a", {"b": 5}),
        ("undefined", None),
        (
            "[p, () => 1, NaN, 10n, new Set([1])]",
            ["[1]<p>Text />", "[function (anonymous)]", "NaN", "10", [1]],
        ),
        ("() => { const a = {}; a.a = a; return a }", {"a": "[circular reference]"}),
        ("'x'.repeat(5e6).length", 5_000_000),
    ]:
        assert cli.eval(script) == value
    assert cli.eval("'é'.repeat(5e6)") == "é" * 5_000_000


def test_elements_are_live_arguments_in_their_own_frame(cli, site):
    inner = site.page("<button>In</button><script>mark = 'inner'</script>", host="localhost")
    page = cli.visit(f"<button>One</button><button>Two</button><iframe src={inner}></iframe>")
    both = "(a, b) => a.textContent + b.textContent"
    assert cli.eval(both, page.number("One"), page.number("Two")) == "OneTwo"
    assert cli.eval("(el) => el.textContent + mark", page.number(">In")) == "Ininner"
    assert "one frame" in cli("eval", both, page.number("One"), page.number(">In"), code=2)


def test_failures_exit_1_and_run_once(cli):
    cli.visit("<script>runs = 0</script>")
    assert "Script execution failed: SyntaxError" in cli(
        "eval", "(runs++, JSON.parse('{'))", code=1
    )
    assert "Script execution failed: SyntaxError" in cli("eval", "runs++; }", code=1)
    assert "Script execution failed: no" in cli("eval", "Promise.reject('no')", code=1)
    assert cli.eval("runs") == 1


def test_a_script_that_navigates_still_gives_its_value(cli, site):
    cli.visit("First")
    assert cli.eval(f"(location.href = '{site.page('Second')}', 7)") == 7
    cli.act("wait", "--text", "Second")


def test_a_spinning_script_is_stopped_and_the_page_kept(cli):
    field = cli.visit("<input aria-label=City>").number("City")
    cli.act("fill", field, "Oslo")
    assert "was stopped" in cli("eval", "while (true);", "--timeout", 1000, code=1)
    assert 'value="Oslo"' in cli.snapshot()


def test_sys_lines_go_to_stderr(cli):
    cli.visit("")
    reply = cli("eval", "fetch('/echo?status=500').then((reply) => reply.status)")
    assert reply.out == "500\n"
    assert "failed: GET /echo?status=500, status 500</sys>" in reply.err + cli.snapshot().out


def test_elements_in_a_result_are_numbered_lines_that_can_be_acted_on(cli):
    page = cli.visit(
        "<button onclick='this.append(`d`)'>Save</button><iframe srcdoc='<i id=in>'></iframe>"
    )
    value = cli.eval(
        "({b: document.querySelector('button'), loose: document.createElement('a'), inner: frames[0].document.querySelector('i'),"
        " text: document.body.firstChild.firstChild, top: window, hidden: new (class Vault { #a = 1 })(), none: {}})"
    )
    assert value == {
        "b": f"[{page.number('Save')}]<button>Save />",
        "loose": "[element a]",
        "inner": "[element i#in]",
        "text": "[Text]",
        "top": "[Window]",
        "hidden": "[Vault]",
        "none": {},
    }
    assert "Saved" in cli.act("click", page.number("Save"))


@pytest.mark.one_build
def test_read_only_reads(each_browser):
    cli = each_browser
    page = cli.visit(
        "<ul><li>One<li>Two</ul><button>Go</button><script>setInterval(() => { debugger }, 1)</script>"
    )
    for script, value in [
        (
            "[...document.querySelectorAll('li')].map((li) => ({text: li.innerText}))",
            [{"text": "One"}, {"text": "Two"}],
        ),
        ("async () => document.title;", "Test"),
        ("const n = 2; n * 2", 4),
        ("document.querySelector('button')", f"[{page.number('Go')}]<button>Go />"),
    ]:
        assert cli("eval", "--read-only", script).json == value
    assert cli("eval", "--read-only", "(el) => el.textContent", page.number("Go")).json == "Go"
    assert "Error: no" in cli("eval", "--read-only", "() => { throw Error('no') }", code=1)
    assert "TIMEOUT" in cli("eval", "--read-only", "() => { for (;;); }", "--timeout", 1000, code=1)
    assert "ok clicked" in cli.act("click", page.number("Go"))


OBSERVED = """<p id=text>0</p><div id=host></div><script>
records = slots = 0;
new MutationObserver(() => records++).observe(text, {childList: true});
host.attachShadow({mode: "open"}).innerHTML = "<slot></slot>";
host.shadowRoot.addEventListener("slotchange", () => slots++);
</script>"""


@pytest.mark.one_build
def test_the_pages_observers_outlast_a_read_only_script(each_browser):
    cli = each_browser
    cli.visit(OBSERVED)
    scripts = [
        ("1", 0),
        ("text.textContent = 'written'", 1),
        ("[(async () => ({then() { records = -9 }}))()]", 0),
        ("() => { for (;;); }", 1),
    ]
    for count, (script, code) in enumerate(scripts, 1):
        cli(
            "eval",
            "--read-only",
            script,
            "--timeout",
            1000 if "for" in script else 30000,
            code=code,
        )
        cli.eval("text.textContent++, host.append('child')")
        assert cli.eval("[records, slots]") == [count, count], script


def test_a_stop_that_breaks_the_pages_observers_says_so(cli):
    cli.visit(OBSERVED)
    stop = ("--timeout", 1000)
    assert "reload" not in cli("eval", "text.textContent++; for (;;);", *stop, code=1)
    spin = "async () => { await 0; text.textContent++; for (;;); }"
    assert "`session act reload`" in cli("eval", spin, *stop, code=1)
    cli.act("reload")
    cli.eval("text.textContent++")
    assert cli.eval("records") == 1


def test_read_only_changes_nothing_however_it_is_spelt(cli):
    cli.visit("<script>x = 0; pass = async (value) => value</script>")
    for script in [
        "x = 1",
        "window['x']++",
        "eval('x = 1')",
        "var x = 1; x",
        "fetch('/echo')",
        "async () => { await 0; x = 1 }",
        "await 0, x = 1",
        "({get a() { x = 1 }})",
        "({toJSON() { x = 1 }})",
        "async () => ({then() { x = 1 }})",
    ]:
        assert "NOT_READ_ONLY" in cli("eval", "--read-only", script, code=1), script
    for script in ["[pass({then() { x = 1 }})]", "({then() { x = 1 }})"]:
        cli("eval", "--read-only", script)
    cli(
        "eval",
        "--read-only",
        "() => { pass({then() { x = 1 }}); for (;;); }",
        "--timeout",
        1000,
        code=1,
    )
    assert cli.eval("x") == 0
