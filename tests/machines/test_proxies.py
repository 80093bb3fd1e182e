"""`--proxy` through real proxies, and certificates from a private authority."""

import contextlib
import re
import resource
import socket
import subprocess
import sys
import threading

import psutil
import pytest
import trustme
from websockets.sync.server import serve

from browserd.broker.chromium.keeper import peers
from local_fleet import free_port
from support import faults
from support.cli import BROWSER_ARGS, BROWSERS
from support.programs import running, signed_site
from support.waiting import until

LOGIN = "ada:s3cr3t-w0rd"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def secure(authority):
    with signed_site(authority) as site:
        yield site


@contextlib.contextmanager
def tinyproxy(folder, site, secure, login=LOGIN):
    """As a company's does, it makes tunnels only to a port for TLS. It alone knows shop.test."""
    port = free_port()
    authentication = login and f"BasicAuth {login.replace(':', ' ')}"
    (folder / "proxy.conf").write_text(
        f"Port {port}\nListen 127.0.0.1\n{authentication}\n"
        f'ConnectPort {secure.port}\nUpstream http 127.0.0.1:{site.port} "shop.test"\n'
    )
    with running("tinyproxy", "-d", "-c", folder / "proxy.conf", port=port):
        yield port


def test_an_http_proxy_that_wants_a_password(cli, site, secure, tmp_path):
    with tinyproxy(tmp_path, site, secure) as port:
        for login in ("", "ada:wr0ng-w0rd@"):
            for url in (site.url("headers"), secure.url("headers")):
                failed = cli(
                    "start", "--proxy", f"{login}127.0.0.1:{port}", "--url", url, code=None
                )
                assert ("password" in failed or "401" in failed) and "wr0ng" not in failed
                cli("end", code=None)
        flags = (
            "--proxy-env",
            "P",
            "--insecure",
            "--allow-host",
            "127.0.0.1",
            "--allow-host",
            "localhost",
        )
        variables = {"P": f"http://{LOGIN}@127.0.0.1:{port}"}
        page = cli(
            "start",
            *flags,
            "--proxy-bypass",
            "localhost",
            "--url",
            site.url("headers"),
            env=variables,
        )
        assert "tinyproxy" in page and "Proxy-Authorization" not in page
        post = (
            "fetch('/echo?text=ok', {method: 'POST', body: 'x'.repeat(1e6)}).then((r) => r.text())"
        )
        assert cli.eval(f"Promise.all([{post}, {post}])") == ["ok", "ok"]
        assert "tinyproxy" not in cli.act("goto", site.url("headers", "localhost"))
        assert "Signed" in cli.act("goto", secure.page("Signed"))
        assert "blocked by --allow-host" in cli.act("goto", "http://shop.test/", code=3)
        cli("hibernate")
        assert "tinyproxy" in cli.act("goto", site.url("headers"))
    assert "the proxy failed: connection refused" in cli.act("goto", secure.page(""), code=1)


def test_a_password_in_the_usual_variables(cli, site, secure, tmp_path):
    with tinyproxy(tmp_path, site, secure) as port:
        variables = dict.fromkeys(["http_proxy", "https_proxy"], f"http://{LOGIN}@127.0.0.1:{port}")
        assert "Host: shop.test" in cli("start", "--url", "http://shop.test/headers", env=variables)
        assert "tinyproxy" not in cli.act("goto", site.url("headers"))


@pytest.mark.parametrize("desktop", ["GNOME", ""])
def test_the_usual_variables_without_a_password(fresh, site, secure, tmp_path, desktop):
    start, dead = ("start", "--url", "http://shop.test/headers"), f"127.0.0.1:{free_port()}"
    fresh.environment |= {"XDG_CURRENT_DESKTOP": desktop}
    with tinyproxy(tmp_path, site, secure, login="") as port:
        proxy = f"http://127.0.0.1:{port}"
        for variables in (
            {"ALL_PROXY": proxy},
            {"http_proxy": proxy, "all_proxy": f"socks://{dead}/"},
            {
                "http_proxy": dead,
                "BROWSERD_CHROMIUM_ARGS": f"{BROWSER_ARGS} --proxy-server={proxy}",
            },
        ):
            assert "Host: shop.test" in fresh(*start, env=variables)
            assert "tinyproxy" not in fresh.act("goto", site.url("headers"))
            fresh("end")
    refused = fresh(*start, env={"HTTPS_PROXY": f"http://ada:se/cret@{dead}"}, code=2)
    assert "HTTPS_PROXY: it must be" in refused and "cret" not in refused


def test_many_connections_under_a_macs_limit_of_open_files(fresh, site):
    """Chromium opens up to 128 WebSockets through one proxy, and the keeper has two files for each."""

    def lower_the_limit():
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))

    start = "start", "--allow-host", "127.0.0.1", "--url", site.page("")
    fresh(*start, preexec_fn=lower_the_limit)
    with serve(list, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connect = f"""async () => {{ const all = [];
          while (all.length < 124) {{ const link = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
            if (!await new Promise((done) => {{ link.onopen = () => done(true); link.onerror = () => done(false) }})) break;
            all.push(link) }}
          return all.length }}"""
        try:
            assert fresh.eval(connect) == 124
        finally:
            fresh("end")


def test_socks5_with_a_password(cli, site):
    user, password = LOGIN.split(":")
    flags = "-i", "127.0.0.1", "-p", (port := free_port()), "-u", user, "-P", password
    with running("microsocks", *flags, port=port):
        start = "start", "--url", site.page("Through"), "--proxy"
        assert "wants a user name" in cli(*start, f"socks5://127.0.0.1:{port}", code=1)
        assert "refused the user name" in cli(*start, f"socks5://a:b@127.0.0.1:{port}", code=1)
        assert "Through" in cli(*start, f"socks5://{LOGIN}@127.0.0.1:{port}")


def answers_to_a_greeting(browser_pid):
    """What each of the keeper's SOCKS ports says to this process."""
    line, answers = " ".join(psutil.Process(browser_pid).cmdline()), []
    for port in re.findall(r"socks5://127.0.0.1:(\d+)", line):
        with socket.create_connection(("127.0.0.1", int(port)), 10) as link:
            link.sendall(b"\5\1\0")
            try:
                answers.append(link.recv(2))
            except ConnectionResetError:
                answers.append(b"")
    return answers


def test_only_its_own_browser_can_use_a_keepers_proxy(either_build, site, secure, tmp_path):
    cli, url = either_build, site.url("headers")
    with tinyproxy(tmp_path, site, secure) as port:
        assert "tinyproxy" in cli("start", "--proxy", f"{LOGIN}@127.0.0.1:{port}", "--url", url)
        assert answers_to_a_greeting(cli.browser_pid()) == [b"", b""]
        faults.kill(cli.broker_pid())
        assert "tinyproxy" in cli.act("reload")
        assert answers_to_a_greeting(cli.browser_pid()) == [b"", b""]
        faults.kill(*faults.children(cli, "network.mojom.NetworkService"))
        until(lambda: "tinyproxy" in cli.act("goto", url, "--timeout", 3000, code=None))


def test_an_older_keeper_that_holds_a_login_is_replaced(fresh):
    fresh("start", "--idle", "never", "--proxy", f"{LOGIN}@127.0.0.1:{free_port()}")
    fresh.admin("stop")
    [record] = fresh.home.glob("sessions/*/record.json")
    record.write_text(record.read_text().replace(',"checks_peers":true', ""))
    until(lambda: "hibernated" in fresh("list"), 40)


@pytest.mark.parametrize("has_sock_diag", [True, False], ids=["linux", "elsewhere"])
def test_each_way_of_telling_who_has_connected(monkeypatch, has_sock_diag):
    if not has_sock_diag:
        monkeypatch.setattr(peers, "_inode_of", lambda *_: None)
    known = peers.BrowserPeers()
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        child = f"import socket; socket.create_connection({address}).recv(1)"
        for _ in range(2):
            with running(sys.executable, "-c", child), server.accept()[0] as from_child:
                assert known.includes(from_child) and known.includes(from_child)
                with socket.create_connection(address), server.accept()[0] as from_elsewhere:
                    assert not known.includes(from_elsewhere)


def test_a_proxy_that_speaks_tls(cli, site, secure, authority, tmp_path):
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "own.pem"
    )
    with tinyproxy(tmp_path, site, secure) as inner:
        (tmp_path / "tls.cfg").write_text(
            f"listen tls\n bind 127.0.0.1:{(port := free_port())} ssl crt {tmp_path}/own.pem\n"
            f" server proxy 127.0.0.1:{inner}\n"
        )
        with running("haproxy", "-f", tmp_path / "tls.cfg", port=port):
            start = (
                "start",
                "--proxy",
                f"https://{LOGIN}@127.0.0.1:{port}",
                "--url",
                site.url("headers"),
            )
            assert "the proxy failed: its certificate is not trusted" in cli(*start, code=1)
            assert "tinyproxy" in cli(*start, "--insecure")
            cli.act("goto", secure.page(""))
            large = secure.file(b"x" * 5_000_000, {})
            assert cli.eval(f"fetch('{large}').then((r) => r.text()).then((t) => t.length)") == 5e6


@pytest.mark.parametrize("url", ["ftp://127.0.0.1:1", "http://ada:se/cret@127.0.0.1:1", "http://"])
def test_a_bad_proxy_is_not_repeated(cli, url):
    refused = cli("start", "--proxy", url, code=2)
    assert "--proxy: it must be" in refused and "cret" not in refused


@pytest.mark.skipif(not BROWSERS["full"], reason="only full Chromium takes a further authority")
def test_one_more_authority_and_nothing_else(cli, secure, authority, tmp_path):
    url = secure.page("Signed")
    failed = cli("start", "--url", url, code=1)
    assert "--trust-ca" in failed and "--insecure" in failed
    pem = authority.cert_pem.bytes().replace(b"\n", b"\r\n")
    (tmp_path / "ca.pem").write_bytes(b"\xef\xbb\xbfsubject=Ours\r\n" + pem)
    assert "Signed" in cli("start", "--trust-ca", "ca.pem", "--profile", "ca", "--url", url)
    with signed_site(trustme.CA()) as stranger, signed_site(authority, "other.test") as misnamed:
        assert "AUTHORITY_INVALID" in cli.act("goto", stranger.page(""), code=1)
        assert "COMMON_NAME_INVALID" in cli.act("goto", misnamed.page(""), code=1)
    cli("end")
    full = {"BROWSERD_CHROMIUM": BROWSERS["full"]}
    cli("start", "--profile", "ca", "--url", secure.page("Again"), env=full, code=1)
    cli("profile", "delete", "ca")
    (tmp_path / "ca.pem").write_text("not one")
    assert "no certificate" in cli("start", "--trust-ca", "ca.pem", code=2)


@pytest.mark.skipif(not BROWSERS["full"], reason="only full Chromium takes a further authority")
def test_an_authority_in_the_forms_that_openssl_writes(cli, secure, authority, tmp_path):
    def openssl(command):
        made = subprocess.run(["openssl", *command.split()], cwd=tmp_path, capture_output=True)
        assert made.stdout, made.stderr
        return made.stdout

    def start(content, code=0):
        (tmp_path / "given").write_bytes(content)
        return cli("start", "--trust-ca", "given", "--url", secure.page("Signed"), code=code)

    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    bundle = "crl2pkcs7 -nocrl -certfile other.pem -certfile ca.pem"
    trusted = "x509 -in ca.pem -trustout -setalias ours"
    for command in (bundle, f"{bundle} -outform DER", f"{trusted} -addtrust serverAuth"):
        assert "Signed" in start(openssl(command))
        cli("end")
    for setting in ("-addreject serverAuth", "-addtrust emailProtection"):
        assert "not to be trusted for websites" in start(openssl(f"{trusted} {setting}"), code=2)
    for content in (openssl("genrsa"), openssl("genpkey -algorithm RSA -outform DER"), b"0\x82"):
        assert "holds no certificate" in start(content, code=2)
