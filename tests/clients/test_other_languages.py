"""The examples, against a real broker."""

import json
import shutil
import subprocess

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from mcp import Client, StdioServerParameters

import browserd
from support.cli import BIN
from support.site import ROOT
from support.waiting import until

EXAMPLES = ROOT / "examples"


def run(cli, *command):
    variables = cli.environment | {"PATH": f"{BIN}:{cli.environment['PATH']}"}
    return subprocess.check_output(command, env=variables, encoding="utf-8", timeout=120)


@pytest.fixture
def shop(cli, site):
    """The page's URL. The session `default` shows it."""
    url = site.file((EXAMPLES / "shop.html").read_bytes(), {"Content-Type": "text/html"})
    cli.visit(url)
    return url


@pytest.fixture
def served(fresh, site):
    """The shop's URL, with a broker of its own that has the tests' browser settings."""
    broker = fresh.spawn("serve", program="browserd")
    until(lambda: fresh.admin("status", code=None).code == 0)
    yield site.file((EXAMPLES / "shop.html").read_bytes(), {"Content-Type": "text/html"})
    fresh.admin("stop", "--end-sessions")
    fresh.finish(broker)


def test_the_node_client(fresh, served):
    printed = run(fresh, "node", EXAMPLES / "node/client.mjs", served)
    assert "+ Order placed for Ivy Quinn, by Courier." in printed
    assert printed.endswith("title: New order\nstatus: 200\nended: from-node\n")


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_the_grpcurl_walk_through(fresh, served):
    printed = run(fresh, EXAMPLES / "grpcurl.sh", served)
    for part in [
        "browserd.v1.BrowserService\n",
        '"SERVING"',
        "Order placed for Ivy Quinn",
        r'"\"New order\""',
        '"status": 200',
    ]:
        assert part in printed
    assert fresh("list").out == ""


def test_health(cli, shop):
    with grpc.insecure_channel(cli.admin("status", "--json").json["address"]) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        for service in ("", "browserd.v1.BrowserService"):
            assert (
                check(health_pb2.HealthCheckRequest(service=service)).status
                == health_pb2.HealthCheckResponse.SERVING
            )


def test_playwright_and_puppeteer_attach_and_leave(cli, shop):
    for example in ("playwright", "puppeteer"):
        assert (
            run(cli, "node", EXAMPLES / f"node/{example}.mjs", cli("cdp-url").out.strip())
            == "New order\n"
        )
    assert "Order placed for Jo Ng, by Courier." in cli.act("click", 3)
    assert cli.eval("innerWidth") == 1280


async def test_one_session_through_four_doors(fresh, site):
    url = site.file((EXAMPLES / "shop.html").read_bytes(), {"Content-Type": "text/html"})
    field = fresh("start", "order", "--url", url).number("Customer")

    steps = [{"fill": {"target": {"number": int(field)}, "text": "Node"}}]
    script = f"import {{ connect }} from '{(EXAMPLES / 'node/client.mjs').as_uri()}'; await connect('order')('Act', {json.dumps({'steps': steps})})"
    run(fresh, "node", "--input-type=module", "-e", script)

    server = StdioServerParameters(
        command=str(BIN / "session"), args=["mcp"], env=fresh.environment
    )
    async with Client(server) as client:
        read = await client.call_tool("snapshot", {"session": "order"})
    assert f'[{field}]<combobox value="Node"' in read.content[0].text

    with browserd.session("order", home=fresh.home) as session:
        session.end()
    assert "NO_SUCH_SESSION" in fresh("-s", "order", "snapshot", code=3)
