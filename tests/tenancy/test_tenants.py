"""Identity and isolation on a shared broker."""

import json
import os
import re
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import grpc
import psutil
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

import browserd.v1
from browserd.v1 import act_pb2, tunnel_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceStub
from local_fleet import free_port
from support.cli import Cli
from support.rpcs import call, methods
from support.shared import SharedBroker, metrics
from support.waiting import until
from support.walls import CAN_CONFINE, is_confined

FORM = "<label>City <input></label><button onclick='this.append(`d`)'>Save</button>"


def token_of(cli):
    return cli.environment["BROWSERD_TOKEN"]


def test_every_rpc_refuses_strangers_and_other_tenants(shared, site):
    shared.serve(cdp="true", calls_per_second=0)
    ada, bob = shared.tenant("ada"), shared.tenant("Ada", "--approver")
    ada("start", "hers", "--url", site.page(FORM), "--profile", "hers")
    ada("-s", "hers", "act", "fill", 1, "Oslo")
    walked = set()
    with grpc.insecure_channel(shared.address) as channel:
        assert (
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1
        )
        reflect = channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        )
        with pytest.raises(grpc.RpcError, match="needs a token"):
            list(reflect(iter([b""])))
        for method in methods():
            for token in (None, "guess", token_of(ada)[:-1]):
                assert (
                    call(channel, method, token, session="hers")[0]
                    == grpc.StatusCode.UNAUTHENTICATED
                ), method.name
            if method.containing_service.name == "AdminService":
                assert call(channel, method, token_of(ada))[0] == grpc.StatusCode.PERMISSION_DENIED
            elif method.name != "StartSession":
                code, said = call(channel, method, token_of(bob), session="hers", profile="hers")
                assert (code, str(said).replace("hers", "none")) == (
                    (
                        absent := call(
                            channel, method, token_of(bob), session="none", profile="none"
                        )
                    )[0],
                    str(absent[1]),
                ), method.name
                if {"session", "profile"} & set(method.input_type.fields_by_name):
                    assert code == grpc.StatusCode.NOT_FOUND, (method.name, said)
            walked.add(method.name)
    assert {"Act", "TunnelCdp", "Stop", "CreateToken"} <= walked
    assert "attached" not in bob(
        "start", "hers", "--url", site.page("His own"), "--profile", "hers"
    )
    bob("end", "--all")
    assert 'value="Oslo"' in ada("-s", "hers", "snapshot")
    assert shared.operator("list").out == "" and ada("profile", "list").lines == [
        "hers held by hers"
    ]


def test_tokens_expire_and_are_revoked_with_their_streams(shared, site):
    early = shared.token("ada")
    assert shared.operator.admin("status", code=3)
    shared.serve(cdp="true")
    ada = shared.tenant("ada")
    ada("start", "--url", site.page(FORM), env={"BROWSERD_TOKEN": early})
    stored = "".join(
        path.read_text() for path in shared.operator.home.glob("*.*") if path.is_file()
    )
    assert early[22:] not in stored + shared.log()

    def watching(token):
        replies = browser.TunnelCdp(
            iter([tunnel_pb2.TunnelCdpRequest(watch_only=True)]),
            metadata=[("authorization", f"Bearer {token}")],
        )
        next(replies)
        return replies

    with grpc.insecure_channel(shared.address) as channel:
        browser = BrowserServiceStub(channel)
        stream = watching(early)
        [listed] = [
            line for line in shared.operator.admin("token", "list").lines if line[:12] in early
        ]
        assert "revoked" in shared.operator.admin("token", "revoke", listed.split()[0])
        with pytest.raises(grpc.RpcError, match="was revoked"):
            next(stream)
        brief = shared.token("ada", "--expire", "4s")
        with pytest.raises(grpc.RpcError, match="expired"):
            next(watching(brief))
    assert "has expired" in ada("snapshot", env={"BROWSERD_TOKEN": brief}, code=3)
    shared.serve()
    assert "BAD_TOKEN" in ada("snapshot", env={"BROWSERD_TOKEN": early}, code=3)
    assert "NO_TOKEN" in ada("snapshot", env={"BROWSERD_TOKEN": ""}, code=3)
    assert "City" in ada.snapshot()
    assert "NO_SUCH_TOKEN" in shared.operator.admin("token", "revoke", "nope", code=3)


def test_a_tenant_cannot_choose_the_program_or_a_local_scheme(shared, site):
    shared.serve()
    ada = shared.tenant("ada")
    with grpc.insecure_channel(shared.address) as channel:
        [start] = [method for method in methods() if method.name == "StartSession"]
        chosen = {"variables": {"BROWSERD_CHROMIUM": "/bin/false"}}
        assert call(channel, start, token_of(ada), environment=chosen)[0] == grpc.StatusCode.OK
        with pytest.raises(grpc.RpcError) as refusal:
            huge = act_pb2.ActRequest(until="x" * (17 << 20))
            BrowserServiceStub(channel).Act(
                huge, metadata=[("authorization", f"Bearer {token_of(ada)}")]
            )
        assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    for url in (
        "chrome://version",
        "devtools://devtools",
        f"view-source:{site.url('echo')}",
    ):
        assert "SCHEME_NOT_ALLOWED" in ada.act("goto", url, code=3)
    assert "--headed" in ada("start", "other", "--headed", code=2)
    assert "cdp" in ada("cdp-url", code=3).err.lower()


def test_tls_with_client_certificates(shared):
    folder, ours, theirs = shared.operator.folder, trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(folder / "ca.pem")
    theirs.cert_pem.write_to_path(folder / "other-ca.pem")
    for name, authority in (("server", ours), ("client", ours), ("stranger", theirs)):
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / f"{name}.pem"
        )
    shared.serve('[tls]\ncertificate = "server.pem"\nkey = "server.pem"\nclient_ca = "ca.pem"')
    ada = shared.tenant("ada")

    def doctor(ca, pair, code):
        names = {"CA": ca, "CERT": pair, "KEY": pair}
        return ada(
            "doctor",
            env={f"BROWSERD_TLS_{k}": str(folder / v) for k, v in names.items() if v},
            code=code,
        )

    assert "takes the token" in doctor("ca.pem", "client.pem", 0)
    for ca, pair in [
        (None, None),
        ("ca.pem", None),
        ("ca.pem", "stranger.pem"),
        ("other-ca.pem", "client.pem"),
    ]:
        assert "PROBLEM broker" in doctor(ca, pair, 1)


def test_a_token_goes_in_the_clear_only_to_loopback(fresh):
    """The name does not look like loopback, but gRPC is told to ask a proxy that is."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        variables = {
            "BROWSERD_ADDRESS": "broker.test:7443",
            "BROWSERD_TOKEN": "browserd_secret",
            "BROWSERD_WARM": "0",
            "grpc_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}",
        }
        client = fresh.spawn("list", env=variables)
        with proxy.accept()[0] as link:
            assert link.recv(1000).startswith(b"CONNECT broker.test:7443")
            link.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            assert link.recv(2) == b"\x16\x03", "a TLS handshake"
    assert "over TLS" in fresh.finish(client, code=3)


def test_errors_in_the_config_name_the_key(fresh):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for toml, cause in [
            ('listen = "0.0.0.0:7443"', "listen: off loopback, a config must give tls.certificate"),
            ('listen = "7443"', "listen must be HOST:PORT"),
            (f'listen = "127.0.0.1:{taken.getsockname()[1]}"', "is in use"),
            ("[tenants.ada]\ntabs = -1", "tenants.ada.tabs: Expected `int` >= 0"),
            ('[defaults]\nscripts = "some"', "defaults.scripts: Invalid enum value 'some'"),
            ('[defaults]\nexempt_addresses = ["intranet"]', "defaults.exempt_addresses"),
            ("[host]\nlive_session = 3", "host: unknown key `live_session`"),
            ("tenants = 3", "tenants: Expected"),
            (
                'listen = "127.0.0.1:0"\n[tls]\ncertificate = "none.pem"\nkey = "browserd.toml"',
                "tls.certificate: cannot read",
            ),
            (
                'listen = "127.0.0.1:0"\n[tls]\ncertificate = "browserd.toml"\nkey = "browserd.toml"',
                "matching pair",
            ),
            ("\ufeff[host]\r\nqueue = \r\n", "line 2"),
            ("format = 2", "format: this browserd reads only 1"),
        ]:
            (fresh.folder / "browserd.toml").write_text(toml)
            assert cause in fresh.admin("serve", "--config", "browserd.toml", code=2)


def test_the_audit_log_and_the_metrics(shared, site):
    port = free_port()
    shared.serve(f'metrics = "127.0.0.1:{port}"')
    ada = shared.tenant("ada")
    ada("start", "--url", site.page(FORM) + "?ref=typed-in-url")
    ada.act("fill", 1, "typed-in-field", ",", "click", 2)
    ada.act("click", 99, code=1)
    ada("list", env={"BROWSERD_TOKEN": "typed-as-token"}, code=3)
    path = shared.operator.home / "audit.log"
    until(lambda: len(path.read_text().splitlines()) == 5)
    assert "typed" not in path.read_text() + shared.log()
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    assert [one["outcome"] for one in entries] == ["OK", "OK", "OK", "UNKNOWN_NUMBER", "BAD_TOKEN"]
    who = {"tenant": "ada", "token": token_of(ada)[9:21], "rpc": "Act", "session": "default"}
    assert (who | {"verbs": ["fill", "click"], "origins": [site.url("")[:-1]]}).items() <= entries[
        2
    ].items()

    until(lambda: 'browserd_sessions{state="live",tenant="ada"} 1.0' in metrics(port))
    assert 'browserd_calls_total{outcome="UNKNOWN_NUMBER",rpc="Act",tenant="ada"} 1.0' in metrics(
        port
    )


def test_remote_is_like_local(shared, site):
    shared.serve(cdp="true")
    ada = shared.tenant("ada")
    content = bytes(range(256)) * 20_000
    file = site.file(content, {"Content-Disposition": "attachment; filename=data.bin"})
    ada("start", "--url", site.page(f"<input type=file id=chosen><a href={file}>Get</a>{FORM}"))
    (ada.folder / "big.bin").write_bytes(content)
    ada.act("upload", "css=#chosen", "big.bin")
    assert ada.eval("chosen.files[0].size") == len(content)
    said = ada.act("click", "css=a").out
    until(
        lambda: (
            "data.bin" in ada("inspect", "downloads").out
            and "so far" not in ada("inspect", "downloads")
        )
    )
    said += ada.snapshot().out
    [path] = re.findall(r"<sys>downloaded: (\S+) \(5120000 bytes\)", said)
    assert (
        path == str(ada.home / "downloads/default/data.bin")
        and (ada.home / path).read_bytes() == content
    )
    assert str(shared.operator.home) not in said + ada("inspect", "downloads", "--json").out
    ada("screenshot", "page.png")
    assert (ada.folder / "page.png").read_bytes().startswith(b"\x89PNG")

    (ada.folder / "job.py").write_text(
        "def run(page, params):\n    page.get_by_role('button', name='Save').click()\n"
        "    return len(page.evaluate('(text) => text + text', 'x' * 5_000_000))"
    )
    assert ada("run", "job.py").json == 10_000_000 and "Saved" in ada.snapshot()
    url = ada("cdp-url").out.strip()
    [record] = shared.operator.home.glob("tenants/ada/sessions/*/record.json")
    assert url == ada("cdp-url").out.strip() and url.rpartition("/")[2] not in record.read_text()

    def port_is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(url.split(":")[2].partition("/")[0]))) == 0

    assert port_is_open()
    ada("end")
    until(lambda: not port_is_open())
    assert not list(shared.operator.home.glob("tenants/ada/downloads/*"))


class Nobody(Cli):
    """Runs commands as another user, who may search the folders that hold this Python."""

    may_fork = False

    def spawn(self, *arguments, program="session", **options):
        keep = "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"
        drop = "--reuid=65534", "--regid=65534", "--clear-groups", *keep
        return super().spawn(
            *drop, self.bin / program, *arguments, program=shutil.which("setpriv"), **options
        )


@pytest.fixture
def unprivileged(fresh):
    if sys.platform != "linux":
        pytest.skip("reads /proc")
    if os.geteuid():
        yield fresh
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, 65534, 65534)
        yield Nobody(Path(folder, "home"), folder, HOME=folder)


def test_the_sandbox_is_on_for_a_broker_that_is_not_root(unprivileged, site):
    broker = SharedBroker(unprivileged).serve()
    try:
        ada = broker.tenant("ada")
        assert "Saved" in ada.act("click", ada("start", "--url", site.page(FORM)).number("Save"))
        family = psutil.Process(ada.browser_pid()).children(recursive=True)
        assert not any("--no-sandbox" in " ".join(one.cmdline()) for one in family)
        renderers = [one for one in family if "--type=renderer" in " ".join(one.cmdline())]
        # The walls have a filter too, so a renderer must have more than its browser.
        browsers_status = Path(f"/proc/{ada.browser_pid()}/status").read_text()
        own = re.search(r"Seccomp_filters:\s*(\d+)", browsers_status)[1]
        assert renderers and (not CAN_CONFINE or is_confined(ada))
        for renderer in renderers:
            status = Path(f"/proc/{renderer.pid}/status").read_text()
            assert renderer.uids().effective != 0
            assert int(re.search(r"Seccomp_filters:\s*(\d+)", status)[1]) > int(own)
    finally:
        broker.stop("--end-sessions")


def test_a_policy_from_the_sdk_holds_and_is_never_swapped_silently(fresh, site, monkeypatch):
    for name, value in fresh.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(fresh.folder)
    with browserd.session(allow_hosts=["127.0.0.1"], scripts="none"):
        assert "OTHER_POLICY" in fresh("start", "--scripts", "any", code=None).err
        blocked = fresh.act("goto", site.url("echo", "localhost"), code=None)
        assert "HOST_BLOCKED" in blocked.err and "[Start of page]" not in blocked
        fresh("eval", "1", code=3)
