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
            ["[element p#p]", "[function (anonymous)]", "NaN", "10", [1]],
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


def test_inspect(cli):
    cli.visit(
        "<script>for (const _ of 'ab') console.warn('low', {n: 1}); fetch('/echo?status=404'); null.x</script>"
    )
    console = cli("inspect", "console").lines
    assert console[0].startswith("warning: low {n: 1} (×2) at http")
    assert console[1].startswith("uncaught: TypeError")
    assert "/echo?status=404 fetch: 404" in cli("inspect", "network")
