"""`session run FILE.py --verify`."""

import json
import textwrap

PAGE = """<input aria-label=Name><button onclick="this.textContent = confirm('Sure?')">Ask</button>
<ul><li data-n=1>One<li data-n=2>Two</ul>
<div><template shadowrootmode=open><b>Shadow</b></template></div>
<iframe srcdoc="<p>Framed</p>"></iframe>"""

REFUSED = {
    "import os": "only imports",
    "import re, os": "only imports",
    "from re import enum": "only imports",
    "from playwright.sync_api import expect, sync_playwright": "only imports",
    "from .playwright.sync_api import expect": "only imports",
    "import re as __builtins__": "underscore",
    "re.enum.sys": "`.enum` is not allowed",
    "__import__('os')": "underscore",
    "page._impl_obj": "underscore",
    "().__class__": "underscore",
    "page._＿class__": "underscore",
    "f'{page.__dict__}'": "underscore",
    "def f(a: page.__class__): pass": "underscore",
    "eval('1')": "`eval` is not one of the built-ins",
    "getattr(page, 'context')": "`getattr`",
    "[open for open in []]": "`open`",
    "type(page)": "`type`",
    "os.environ": "`os`",
    "'{0.context}'.format(page)": "f-string",
    "(x for x in []).gi_frame": "`.gi_frame`",
    "page.context.cookies()": "`.context` is not allowed: cookies, storage, requests and CDP",
    "page.request.get('/')": "requests",
    "page.local_storage": "storage",
    "page.route('*', print)": "requests",
    "page.on('request', print)": "one of: dialog, download, popup",
    "listen = page.on": "one of: dialog",
    "page.screenshot(path='x')": "local files",
    "page.locator('input').set_input_files('x')": "local files",
    "page.add_script_tag(content='1')": "script in the page",
    "page.wait_for_function('1')": "script in the page",
    "page.eval_on_selector('p', '1')": "script in the page",
    "expect(page).to_have_js_property('a', 1)": "`.to_have_js_property`",
    "page.goto('file:///')": "only http:// and https://",
    "page.evaluate(params['js'])": "literal string",
    "page.evaluate(f'{params}')": "literal string",
    "page.evaluate(*params, '1')": "literal string",
    "list(map(page.evaluate, ['1']))": "literal string",
    "page.evaluate('document.cookie')": "cookies or storage",
    "page.locator('p').evaluate_all(expression='localStorage.a')": "cookies or storage",
    "params[page.url]": "index must be a literal",
    "page.url[:len(params)]": "index must be a literal",
    "page.click = print": "cannot be set",
    "class A: pass": "`class`",
    "global run": "`global`",
    "match page:\n        case object(context=it): pass": "`match`",
}


def verified(cli, source, *arguments, **options):
    (cli.folder / "job.py").write_text(textwrap.dedent(source).lstrip("\n"))
    return cli("run", "job.py", "--verify", *arguments, **options)


def test_a_refusal_names_the_line_and_the_rule_and_nothing_runs(cli):
    cli.visit(PAGE)
    start = "import re\nfrom playwright.sync_api import expect\nprint('loaded')\ndef run(page, params):\n    page.fill('input', 'ran')\n"
    for statement, rule in REFUSED.items():
        error = verified(cli, f"{start}    {statement}\n    exec('later')", code=1).err
        assert error.startswith("error SCRIPT_REFUSED: job.py, line 6: "), statement
        assert rule in error, statement
    assert "decorators" in verified(cli, "@print\ndef run(page, params): pass", code=1)
    assert "line 3:" in verified(cli, "def run(page, params): (page\n.first\n.context)", code=1)
    assert cli.eval("document.querySelector('input').value") == ""


def test_an_ordinary_script_passes(cli, site):
    cli.visit("")
    script = """
        import re
        from playwright.sync_api import expect

        def run(page: Page, params: dict[str, str]) -> dict:
            "Fills the form."
            found = {"status": page.goto(params["url"]).status}
            page.get_by_label("Name").fill(f"{params.get('name', '').upper()}!")
            page.once("dialog", lambda dialog: dialog.accept())
            for _ in range(1):
                page.get_by_role("button").click()
            expect(page.get_by_role("button")).to_have_text(re.compile("TRUE", re.I))
            items = page.locator("li")
            found["last"] = re.sub(r"(o)", r"\\1\\1", items.all_inner_texts()[-1])[1:]
            found["read"] = [
                page.evaluate("document.querySelector('input').value;"),
                page.evaluate("(css) => document.querySelectorAll(css).length; // All.", "li"),
                items.nth(1).evaluate("(item, end) => item.innerText + end", "'`"),
                items.evaluate_all("(all) => all.map((item) => item.getAttribute('data-n'))"),
                page.locator("b").evaluate("(item) => item.textContent"),
                page.frame_locator("iframe").locator("p").inner_text(),
            ]
            return found
    """
    params = json.dumps({"url": site.page(PAGE), "name": "jo"})
    assert verified(cli, script, "--params", params).json == {
        "status": 200,
        "last": "woo",
        "read": ["JO!", 2, "Two'`", ["1", "2"], "Shadow", "Framed"],
    }


def test_an_async_script_evaluates_in_the_page_that_it_names(cli, site):
    popup = site.page("<p>Popup</p>")
    cli.visit(f"<a href={popup} target=_blank>Open</a>")
    script = """
        async def run(page, params):
            async with page.expect_popup() as opened:
                await page.click("a")
            popup = await opened.value
            return [
                await popup.locator("p").evaluate("(p) => p.innerText"),
                await popup.evaluate("document.body.innerText"),
                await page.evaluate("async () => document.body.innerText"),
            ]
    """
    assert verified(cli, script).json == ["Popup", "Popup", "Open"]


def test_what_the_text_cannot_show_is_refused_as_it_runs(cli):
    cli.visit(PAGE)
    attempts = {
        "page.evaluate('document.body.remove()')": "might change something",
        "page.evaluate('(text) => document.title = text', 'x')": "might change something",
        "page.locator('ul').evaluate('(list) => list.remove()')": "might change something",
        "page.locator('li').evaluate_all('(all) => all[0].click()')": "might change something",
        "page.query_selector('ul').evaluate('(list) => list.remove()')": "on a locator",
        "page.frame_locator('iframe').locator('p').evaluate('(p) => 1')": "into a frame",
        "page.evaluate('(it) => it', page)": "must be JSON data",
        "page.goto('data:' + 'text/html,x')": "only http:// and https://",
        "list(map(page.goto, ['about:blank']))": "only http:// and https://",
        "[[1 for type in []], type(page)]": "'type' is not defined",
    }
    script = f"""
        def failure(attempt):
            try:
                return attempt()
            except Exception as error:
                return str(error)
        def run(page, params):
            return list(map(failure, [{", ".join(f"lambda: {one}" for one in attempts)}]))
    """
    for (attempt, cause), said in zip(attempts.items(), verified(cli, script).json, strict=True):
        assert cause in str(said), attempt
    assert cli.eval("[document.title, document.querySelectorAll('li').length]") == ["Test", 2]
    reply = verified(cli, "def run(page, params):\n\n  page.evaluate('window.a = 1')", code=1)
    assert "leave out --verify" in reply and "(job.py, line 3)" in reply
