"""Pages that the client supplies from its own folder."""

import json
import re

import pytest

from support.waiting import until

FILES = {
    "my site/report.html": "<title>Résumé</title><link rel=stylesheet href=css/a.css><script type=module src=/app.js></script>"
    "<h1>First</h1><p class=hidden>Unstyled</p><a href='more/next%20one.html'>Next</a>",
    "my site/css/a.css": ".hidden { display: none }",
    "my site/app.js": "document.body.append((await (await fetch('data.json')).json()).word)",
    "my site/data.json": '{"word": "Loaded"}',
    "my site/more/next one.html": "<h1>Second</h1>",
    "my site/.env": "private",
    "my site/.git/config": "private",
    "outside.txt": "private",
}
PAGE = "./my site/report.html"


@pytest.mark.one_build
def test_a_local_page_loads_its_folder_and_shows_an_edit(each_browser):
    cli = each_browser
    cli.write(FILES)
    page = cli("start", "--url", PAGE, "--share-folder")
    assert page.out.startswith("Résumé |") and "Loaded" in page and "Unstyled" not in page
    assert "# Second" in cli.act("click", "a=Next") and "# First" in cli.act("back")
    cli.write({"my site/data.json": '{"word": "Edited"}'})
    assert "Edited" in cli.act("reload")
    cli("hibernate")
    assert "Edited" in cli.snapshot()
    uri = (cli.folder / "my site/more/next one.html").as_uri()
    assert "# Second" in cli.act("tab", "new", f"{uri}#part")


def test_a_page_loads_a_file_between_commands_with_no_warm_client(fresh, site):
    gate, done = site.gate(), site.gate()
    site.open(done)
    page = f"<img src={site.url(f'echo?gate={gate}')} onerror=\"import('./late.js')\">"
    fresh.write(
        {
            "lazy/page.html": f"<script>add = () => document.body.innerHTML = {json.dumps(page)}</script>",
            "lazy/late.js": f"new Image().src = '{site.url(f'echo?gate={done}')}'",
        }
    )
    cold = {"BROWSERD_WARM": "0"}
    fresh("start", "--url", "./lazy/page.html", env=cold)
    fresh("eval", "add()", env=cold)
    site.open(gate)
    until(lambda: site.hits[done])
    assert list(fresh.home.glob("supplier-*"))
    fresh("end", env=cold)
    until(lambda: not list(fresh.home.glob("supplier-*")))


def test_nothing_else_is_within_reach(cli, site):
    cli.write(FILES)
    (cli.folder / "my site/link.txt").symlink_to("../outside.txt")
    (cli.folder / "my site/alias.txt").symlink_to(".env")
    url = re.search(r"https://\S+/", cli("start", "--url", PAGE, "--share-folder").out)[0]
    paths = [
        ".env",
        ".git/config",
        "../outside.txt",
        "..%2Foutside.txt",
        "css/%2e%2e%2f.env",
        "link.txt",
        "alias.txt",
        "css",
        "a%00",
    ]
    got = cli.eval(
        f"Promise.all({json.dumps(paths)}.map(async (path) => (await fetch(path)).status))"
    )
    assert got == [403, 403, 404, 403, 403, 403, 403, 403, 404]
    cli.act(
        "goto", site.page(f"<iframe src={url}report.html></iframe><a href={url}report.html>Go</a>")
    )
    tries = [
        f"fetch('{url}data.json', {{mode: '{mode}'}}).then(() => 1, () => 0)"
        for mode in ("cors", "no-cors")
    ]
    assert cli.eval(f"Promise.all([{', '.join(tries)}])") == [0, 0]
    assert "First" not in cli.snapshot().out + cli.act("click", "a=Go").out
    for name, cause in [
        ("./my site", "a folder"),
        ("./my site/.env", "a dot"),
        ("./my site/link.txt", "leads out"),
    ]:
        assert cause in cli.act("goto", name, code=2)
    refused = cli("start", "fenced", "--url", PAGE, "--allow-host", "localhost", code=3)
    assert "LOCAL_FILE_NOT_ALLOWED" in refused


def test_a_shared_broker_is_supplied_too_and_after_a_restart(shared):
    ada = shared.serve().tenant("ada")
    ada.write(FILES)
    assert "Loaded" in ada("start", "--url", PAGE, "--share-folder")
    shared.serve()
    ada.write({"my site/data.json": '{"word": "Edited"}'})
    assert "Edited" in ada.act("reload")
