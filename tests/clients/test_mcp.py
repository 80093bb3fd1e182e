"""`session mcp`, through the official client on a real pipe."""

import asyncio
import base64
import json
import re
import signal
import struct
import subprocess

import pytest
from mcp import Client, MCPError, StdioServerParameters, types

from browserd.client.warm.launcher import is_long_lived
from support.cli import numbers
from support.waiting import until

FORM = """<input id=a aria-label=Name><input id=f type=file>
<button id=b onclick="this.textContent='Saved'; console.error('boom')">Save</button>"""


def connected(cli, *options, mode="auto", folder=None, roots=None, secrets=(), **variables):
    server = StdioServerParameters(
        command=str(cli.bin / "session"),
        args=[*options, "mcp", *(f"--secret={name}" for name in secrets)],
        env=cli.environment | variables,
        cwd=folder or cli.folder,
    )

    async def list_roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=one.as_uri()) for one in roots])

    return Client(server, mode=mode, list_roots_callback=list_roots if roots else None)


async def call(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    text = "\n".join(block.text for block in result.content if block.type == "text")
    assert result.is_error == fails, text
    return text


def size_of(picture):
    return "{}x{}".format(*struct.unpack(">II", base64.b64decode(picture.data)[16:24]))


def step(verb, *args, **options):
    return {"verb": verb, "args": list(args), "options": options}


async def test_the_tools_are_few_and_small_and_start_nothing(fresh):
    async with connected(fresh) as client:
        listing = await client.list_tools()
        assert "NO_SUCH_SESSION" in await call(client, "screenshot", fails=True)
        with pytest.raises(MCPError, match="The tools are"):
            await client.call_tool("run", {})
    wire = listing.model_dump(mode="json", by_alias=True, exclude_none=True)
    size = len(json.dumps(wire, separators=(",", ":")).encode())
    assert size <= 6000
    # Gemini refuses these.
    assert not re.search(r'"type": \[|additionalProperties|anyOf|oneOf', json.dumps(wire))
    kinds = {
        tool.name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint)
        for tool in listing.tools
    }
    assert kinds == {
        "start": (False, False),
        **dict.fromkeys(
            ["act", "eval", "end", "clipboard", "emulate", "record", "recheck"], (False, True)
        ),
        **dict.fromkeys(["snapshot", "inspect", "screenshot", "list"], (True, None)),
    }
    assert not fresh.processes()


async def test_it_shares_sessions_with_the_command_line(cli, site):
    cli.visit(FORM)
    async with connected(cli, secrets=["PASSWORD"], PASSWORD="hunter2!") as client:
        [save] = numbers(await call(client, "snapshot", find="Save"), "Save")
        assert "Saved" in await call(client, "act", steps=[step("click", int(save))], until="Saved")
        assert "Saved" in cli.snapshot()
        assert await call(client, "eval", script="(b) => b.id", elements=[int(save)]) == '"b"'
        assert "boom" in await call(client, "inspect", what="console", level="error")
        assert "Saved" in await call(client, "inspect", what="element", target=int(save))

        [image] = (await client.call_tool("screenshot", {})).content
        assert image.mime_type == "image/png"
        assert size_of(image) == "1280x720"
        assert not list(cli.folder.iterdir())

        for text in [",", "--", "--stdin", "-h", "--session=other", "a , click 1", "é ✓"]:
            await call(client, "act", steps=[step("fill", "css=#a", text)])
            assert cli.eval("a.value") == text
        assert await call(client, "eval", script="-1") == "-1"
        assert "hunter2" not in await call(
            client, "act", steps=[step("fill", "css=#a", env=["PASSWORD"])]
        )
        assert cli.eval("a.value.length") == 8
        (cli.folder / "note.txt").write_text("x")
        await call(client, "act", steps=[step("upload", "css=#f", "note.txt")])
        assert cli.eval("f.files[0].name") == "note.txt"

        steps = [step("fill", "css=#a", "first"), step("click", 9999)]
        lines = (await call(client, "act", fails=True, steps=steps)).splitlines()
        assert lines[0].startswith("ok fill") and lines[-1].startswith("error ")

        copy = await call(client, "start", fails=True, session="second", from_profile="none")
        assert "NO_SUCH_PROFILE" in copy
        await call(client, "start", session="second", url=site.page("<p>Second"))
        assert "second live" in cli("list").out and "second live" in await call(client, "list")
        assert await call(client, "end", session="second") == "ended second"
    assert cli.eval("a.value") == "first"


async def test_wrong_arguments_are_errors_that_the_model_reads(fresh):
    (fresh.folder / "link").symlink_to(__file__)
    async with connected(fresh, "-s", "shop", mode="legacy") as client:
        for tool, arguments, says in [
            ("snapshot", {}, "no session is named shop"),
            ("snapshot", {"session": "a b"}, "BAD_NAME"),
            ("snapshot", {"all": "yes"}, "all: 'yes' is not of type 'boolean'"),
            ("screenshot", {"file": "x.png"}, "'file' was unexpected"),
            ("inspect", {"what": "network", "har": "x.har"}, "'har' was unexpected"),
            ("inspect", {"what": "cookies", "reveal": True}, "'reveal' was unexpected"),
            ("inspect", {"what": "cookies", "level": "log"}, "cookies does not take level"),
            ("end", {"all": True}, "'all' was unexpected"),
            ("eval", {}, "'script' is a required"),
            ("act", {"steps": [step("--help")]}, "is not one of"),
            ("act", {"steps": [step("click", 1, json=[])]}, "Usage: click"),
            ("act", {"steps": [step("click", at=[1])]}, "Usage: click"),
            ("act", {"steps": [step("fill", 1, stdin=[])]}, "no standard input"),
            ("act", {"steps": [step("fill", 1, env=["BROWSERD_HOME"])]}, "own variables"),
            ("act", {"steps": [step("upload", 1, __file__)]}, "only files under"),
            ("act", {"steps": [step("upload", 1, "link")]}, "only files under"),
        ]:
            assert says in await call(client, tool, fails=True, **arguments)


async def test_the_model_can_have_only_the_named_variables_typed(cli):
    variables = {"PASSWORD": "hunter2!", "CLOUD_KEY": "not-for-pages"}
    cli.visit(FORM)
    cli.act("fill", "css=#a", "--env", "CLOUD_KEY", env=variables)
    for secrets in [], ["PASSWORD"]:
        async with connected(cli, secrets=secrets, **variables) as client:
            assert ("PASSWORD" in str(await client.list_tools())) == bool(secrets)
            for refused in [
                step("fill", "css=#a", env=["CLOUD_KEY"]),
                step("type", "css=#a", **{"--env": ["CLOUD_KEY"]}),
                step("fill", "css=#a", env=["NOT_SET"]),
            ]:
                assert "a --secret" in await call(client, "act", fails=True, steps=[refused])
            assert "CLOUD_KEY a --secret" in await call(client, "recheck", fails=True)
    async with connected(cli, secrets=["CLOUD_KEY"], **variables) as client:
        assert "no difference" in await call(client, "recheck")
    assert "no variable that is set" in cli("mcp", "--secret", "NOT_SET", code=2)


async def test_a_server_has_its_projects_session_and_can_share_a_folder(fresh, site):
    fresh("start", "--url", site.page("First project"))
    script = "fetch('data.txt').then((got) => got.text()).then((text) => p.append(text))"
    fresh.write({"b/a.html": f"<p id=p>Has </p><script>{script}</script>", "b/data.txt": "data"})
    async with connected(fresh, folder="/", roots=[fresh.folder / "b"]) as client:
        assert "another project" in await call(client, "start", url="./a.html", share_folder=True)
        assert "Has data" in await call(client, "snapshot")
        assert "--share-folder" in await call(client, "act", steps=[step("goto", "./a.html")])
        shared = step("goto", "./a.html", **{"share-folder": []})
        assert "Has data" in await call(client, "act", steps=[shared])
        assert "ended b-" in await call(client, "end")
    assert "First project" in fresh.snapshot()


async def test_a_slow_call_sends_progress_blocks_no_other_and_can_be_cancelled(cli, site):
    cli.visit(FORM)
    gate = site.gate()
    cli.eval(f"b.onclick = () => void fetch('/echo?gate={gate}'); 0")
    site.open(gate)
    async with connected(cli) as client:
        steps = [
            step("click", "css=#b"),
            step("wait", text=["Never"]),
            step("fill", "css=#a", "late"),
        ]
        progress = []

        async def note(done, _total, _message):
            progress.append(done)

        arguments = {"steps": steps, "timeout": 200_000}
        slow = asyncio.create_task(client.call_tool("act", arguments, progress_callback=note))
        await asyncio.to_thread(until, lambda: site.hits[gate] and len(progress) > 1)
        assert progress[0] < progress[1]
        assert "default" in await call(client, "list")
        assert not slow.done()
        slow.cancel()
        # The session takes one call at a time, so this answers only if the wait has ended.
        assert await call(client, "eval", script="a.value") == '""'


@pytest.mark.parametrize("ending", ["eof", "interrupt"])
def test_it_has_its_own_process_and_ends_quietly(cli, ending):
    cli.visit(FORM)
    until(lambda: cli.processes("client.warm"))
    server = cli.spawn("-s", "default", "mcp", stdin=subprocess.PIPE)
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
    assert json.loads(server.stdout.readline())["id"] == 1
    if ending == "interrupt":
        server.send_signal(signal.SIGINT)
    assert cli.finish(server, 0 if ending == "eof" else -signal.SIGINT).err == ""


def test_which_commands_are_long_lived():
    for line in ["mcp", "-s a mcp", "-sa mcp", "--session=a --timeout 5 mcp", "mcp -s a"]:
        assert is_long_lived(line.split())
    for line in ["", "-s", "-s mcp snapshot", "start mcp", "act fill 1 mcp"]:
        assert not is_long_lived(line.split())


def test_without_the_extra_it_says_how_to_install_it(fresh):
    (fresh.folder / "mcp.py").write_text("raise ModuleNotFoundError(name='mcp')")
    hidden = {"PYTHONPATH": str(fresh.folder)}
    assert "pip install '.[mcp]'" in fresh("mcp", env=hidden, code=3)
    fresh("list", env=hidden)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_fence_is_the_hosts_roots_and_never_the_whole_disk(cli, mode):
    cli.visit(FORM)
    (root := cli.folder / "my project").mkdir()
    for folder in (root, cli.folder):
        (folder / "a.txt").write_text("Mine")
    async with connected(cli, mode=mode, folder="/", roots=[root]) as client:
        assert "a.txt" in await call(client, "act", steps=[step("upload", "css=#f", "a.txt")])
        outside = [step("upload", "css=#f", "../a.txt")]
        assert "only files under" in await call(client, "act", fails=True, steps=outside)
    home = {"HOME": str(root)} if mode == "auto" else {}
    async with connected(cli, mode=mode, folder=root if home else "/", **home) as client:
        upload = [step("upload", "css=#f", str(root / "a.txt"))]
        assert "no narrower root" in await call(client, "act", fails=True, steps=upload)


async def test_a_large_screenshot_is_cut_and_scaled(cli):
    noise = """const pen = c.getContext('2d'), dots = pen.createImageData(700, 700);
        dots.data.forEach((_, at) => dots.data[at] = Math.random() * 256); pen.putImageData(dots, 0, 0)"""
    cli.visit(
        f"<body style=height:9000px><canvas id=c width=700 height=700></canvas><script>{noise}</script>"
    )
    async with connected(cli) as client:
        picture, note = (await client.call_tool("screenshot", {"full": True})).content
        assert f"x8000, and scaled to {size_of(picture)}" in note.text
        # Claude allows 2,000 pixels a side once a request has more than 20 pictures.
        assert size_of(picture) == "320x2000"
        cli.eval("document.body.style.height = ''")
        picture, note = (await client.call_tool("screenshot", {})).content
        assert len(picture.data) < 1_000_000 and f"was scaled to {size_of(picture)}" in note.text
