"""Stacks, logged values, source maps, WebSockets and event streams."""

import contextlib
import json
import random
import subprocess
import threading

import pytest
from websockets.sync.server import serve

from browserd.broker.page.sources.source_maps import SourceMap
from support.site import ROOT
from support.waiting import until

SOURCE = """type Row = {id: number};
function load(row: Row) {
  throw new RangeError(`no row ${row.id}`);
}
window.save = async () => {
  try { load({id: 7}) } catch (cause) {
    throw new Error("not saved", {cause});
  }
};"""


def compiled(folder, source, *flags):
    (folder / "src").mkdir(exist_ok=True)
    (folder / "src/rows.ts").write_text(source)
    command = ROOT / "node_modules/.bin/esbuild", "src/rows.ts", "--outfile=app.js", "--minify"
    subprocess.run([*command, *flags, "--log-level=error"], cwd=folder, check=True)
    return (folder / "app.js").read_bytes()


@pytest.mark.parametrize("kind", ["inline", "linked", "header"])
def test_a_rejection_leads_to_its_line_and_its_cause(pages, site, tmp_path, kind):
    script = compiled(tmp_path, SOURCE, f"--sourcemap={kind.replace('header', 'external')}")
    headers = {"Content-Type": "text/javascript"} | (
        {"SourceMap": "app.js.map"} if kind == "header" else {}
    )
    site.pages[f"/{kind}/app.js"] = script, headers
    if kind != "inline":
        site.pages[f"/{kind}/app.js.map"] = (tmp_path / "app.js.map").read_bytes(), {}
    pages.visit(f"<script src=/{kind}/app.js></script><button onclick='save()'>Save</button>")
    file = f"{kind}/src/rows.ts"
    assert f"<sys>page error: Error: not saved at {file}:7</sys>" in pages.act("click", "text=Save")
    stack = pages("inspect", "console", "--json").json["console"][-1]["stack"]
    cause = stack.index("caused by: RangeError: no row 7")
    assert stack[0].endswith(f"{file}:7") and stack[cause + 1].endswith(f"{file}:3")


def test_each_bundlers_sources_are_named_as_files(pages, site):
    files = {
        "webpack://@acme/shop/./src/a.ts": "src/a.ts",
        "webpack://@acme/shop/src/b.ts": "src/b.ts",
        "webpack://@acme/shop/../lib/c.ts": "../lib/c.ts",
        "webpack://_N_E/./app/d.ts?1f2e": "app/d.ts",
        "webpack:///src/e.ts": "src/e.ts",
        "webpack-internal:///(app-pages-browser)/./app/f.ts": "app/f.ts",
        "turbopack:///[project]/app/%5Bid%5D/g.ts": "app/[id]/g.ts",
        "turbopack://[project]/app/h.ts": "app/h.ts",
        "file:///home/ada/my%20shop/i.ts": "/home/ada/my shop/i.ts",
        "file:///C:/shop/j.ts": "C:/shop/j.ts",
        "/@fs/home/ada/lib/k.ts": "/home/ada/lib/k.ts",
    }
    endings = [
        "\n  //# sourceMappingURL={}\r\n",
        "//# sourceMappingURL={}",
        ';"//# sourceMappingURL=";//@ sourceMappingURL={}\n',
        "\n//# sourceMappingURL={}\n;'//# sourceMappingURL=other.map'\n",
    ]
    tags = ""
    for number, source in enumerate(files):
        source_map = {"version": 3, "sources": [source], "mappings": "AAIA"}
        site.pages[f"/maps/ada's{number}.map"] = json.dumps(source_map).encode(), {}
        ending = endings[number % len(endings)].format(f"/maps/ada's{number}.map")
        script = f"console.error(new Error({number}));{ending}".encode()
        tags += f"<script src={site.file(script, {'Content-Type': 'text/javascript'})}></script>"
    pages.visit(tags)
    messages = pages("inspect", "console", "--json").json["console"][-len(files) :]
    assert [one["stack"][-1].removeprefix("at ") for one in messages] == [
        f"{file}:5" for file in files.values()
    ]


def test_a_local_pages_script_is_named_by_its_whole_path(cli):
    cli.write({"a.html": "<script src=a.js></script>", "a.js": "throw new Error('no')"})
    assert f"no at {cli.folder}/a.js:1</sys>" in cli("start", "--url", "./a.html")


def test_a_map_agrees_with_nodes_reading_of_it(tmp_path):
    chance = random.Random(21)
    lines = [f"export const name{n} = (word{n}: string) => 'é😀' + word{n};" for n in range(200)]
    script = compiled(tmp_path, "\n".join(lines), "--sourcemap", "--line-limit=300").splitlines()[
        :-1
    ]
    places = [
        (n := chance.randrange(len(script)), chance.randrange(len(script[n]))) for _ in range(300)
    ]
    reading = f"""const map = new (require('module').SourceMap)(JSON.parse(require('fs').readFileSync('app.js.map')));
    console.log(JSON.stringify({json.dumps(places)}.map((place) => map.findEntry(...place).originalLine)))"""
    theirs = json.loads(subprocess.check_output(["node", "-e", reading], cwd=tmp_path))
    ours = SourceMap(text := (tmp_path / "app.js.map").read_bytes(), "http://a.test/")
    assert [ours.at(*place).line for place in places] == theirs
    for _ in range(200):
        damaged = bytearray(text)
        damaged[chance.randrange(len(text))] = chance.randrange(128)
        with contextlib.suppress(ValueError):
            SourceMap(bytes(damaged), "http://a.test/").at(*chance.choice(places))


def test_logged_values_have_depth_and_our_own_noise_is_gone(cli):
    page = cli.visit(
        """<iframe sandbox srcdoc="<button>Inside</button>"></iframe><script>
        const cart = {user: {roles: ['a', {deep: true}]}, tags: new Set([1]), get total() { window.touched = 1 }};
        cart.cart = cart; console.log('cart', cart); console.log({n: {m: 1}}); console.log({n: {m: 2}})</script>"""
    )
    cli.act("click", page.number("Inside"))
    assert [line.rpartition(" at ")[0] for line in cli("inspect", "console").lines] == [
        'log: cart {user: {roles: ["a", {deep: true}]}, tags: [1], total: Symbol(getter), cart: (itself)}',
        "log: {n: {m: 1}}",
        "log: {n: {m: 2}}",
    ]
    assert cli.eval("window.touched ?? 0") == 0


def test_the_messages_of_a_socket_and_of_a_stream(cli, site):
    def echo(link):
        for message in link:
            link.send(message)

    with serve(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stream = site.file(
            b"retry: 99999\nevent: stock\ndata: 3 left\n\n", {"Content-Type": "text/event-stream"}
        )
        cli.visit(
            f"""<input aria-label=Word onchange="link.send(value); link.send(new Uint8Array(5))"><script>
            const link = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}/'); new EventSource('{stream}')</script>
            <button onclick="new WebSocket('ws://127.0.0.1:{site.port}/absent')">Join</button>"""
        )
        [listed] = until(
            lambda: cli(
                "inspect", "network", "--type", "websocket", "--status", 101, "--json"
            ).json["network"]
        )
        cli.act("fill", "text=Word", "--stdin", ",", "press", "Tab", stdin="s3cret-word")
        until(lambda: "received: (5 bytes" in cli("inspect", "network", listed["id"]))
        lines = cli("inspect", "network", listed["id"]).lines
        assert sorted(lines[lines.index("messages:") + 1 :]) == [
            "  received: (5 bytes that are not text)",
            "  received: ***",
            "  sent: (5 bytes that are not text)",
            "  sent: ***",
        ]
        cli.act("click", "text=Join")
        until(
            lambda: "404" in cli("inspect", "network", "--type", "websocket", "--status", "failed")
        )
        events = cli("inspect", "network", "--type", "eventsource").out.split()[0]
        assert "  received: stock: 3 left" in cli("inspect", "network", events).lines
