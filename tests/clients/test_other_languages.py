"""The examples, against a real broker."""

import json
import os
import shutil
import subprocess
import sys

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from mcp import Client, StdioServerParameters

import browserd
from support.cli import BIN
from support.site import ROOT
from support.waiting import until

EXAMPLES = ROOT / "examples"
# scripts/test unpacks Debian's Go here, with its libraries and its plugins for protoc.
GO = ROOT / ".cache/go/usr"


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


@pytest.fixture
def go_example(tmp_path):
    """The program of examples/go, built on the code that its script generates from proto/."""
    folder = tmp_path / "go/src/example.com/order"
    shutil.copytree(EXAMPLES / "go", folder)
    (protoc := tmp_path / "go/protoc").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -m grpc_tools.protoc "$@"'
    )
    protoc.chmod(0o700)
    variables = {
        "PATH": f"{protoc.parent}:{GO}/bin:{GO}/lib/go-1.19/bin:{os.defpath}",
        "GO111MODULE": "off",
        "GOPATH": f"{tmp_path}/go:{GO}/share/gocode",
        "GOCACHE": str(ROOT / ".cache/go-build"),
        "GOGC": "off",
    }
    # This halves the time of the build. The standard library is compiled already.
    unoptimized = [
        f"-gcflags={packages}/...=-N -l -dwarf=false"
        for packages in ("example.com", "golang.org", "google.golang.org")
    ]
    for command in (["./generate.sh", ROOT / "proto"], ["go", "build", *unoptimized]):
        subprocess.run(command, cwd=folder, env=variables, check=True)
    return folder / "order"


@pytest.mark.skipif(not GO.exists(), reason="Debian 12's Go is not unpacked")
def test_the_go_client_on_a_shared_broker_over_tls(go_example, shared, site):
    folder, authority = shared.operator.folder, trustme.CA()
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    pair = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    pair.write_to_path(folder / "server.pem")
    shared.serve('[tls]\ncertificate = "server.pem"\nkey = "server.pem"')
    ada = shared.tenant("ada", BROWSERD_TLS_CA=str(ca))
    url = site.file((EXAMPLES / "shop.html").read_bytes(), {"Content-Type": "text/html"})
    assert "+ Order placed for Ivy Quinn, by Courier." in run(ada, go_example, url)
    assert ada("list").out == ""
    for variable, refusal in [("BROWSERD_TOKEN", "Unauthenticated"), ("BROWSERD_TLS_CA", "x509")]:
        without = ada.environment | {variable: ""}
        done = subprocess.run([go_example, url], env=without, capture_output=True, text=True)
        assert done.returncode == 1 and refusal in done.stderr, done.stderr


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
