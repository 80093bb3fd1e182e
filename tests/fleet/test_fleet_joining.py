"""What a broker needs to join a fleet, what it brings along, and what is shipped to deploy it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request

import kubernetes_validate
import pytest
import trustme
import yaml
from dockerfile_parse import DockerfileParser

from browserd.broker import config
from local_fleet import Server, free_port
from support.cli import Cli
from support.fleet import listed, log_in, needs_fleet, new_fleet, require_login
from support.shared import SharedBroker
from support.site import ROOT
from support.sleepers import multiply
from support.waiting import until

DEPLOY = ROOT / "deploy"


@pytest.fixture
def pair():
    with new_fleet(2) as fleet:
        yield fleet


def refusal(fleet, broker, *flags):
    flags = flags or ("--etcd", fleet.etcd.url, "--config", fleet.config)
    return fleet.operator(broker).admin("serve", "--listen", broker.address, *flags, code=2).err


def certificates(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1", "brokers.test")
    issued.private_key_and_cert_chain_pem.write_to_path(folder / "pair.pem")
    return str(folder / "ca.pem"), str(folder / "pair.pem")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('etcd = "127.0.0.1:2379"', "give URLs such as"),
        ("lease_seconds = 20", "give URLs such as"),
        ('etcd = "http://etcd.invalid"', "off loopback, a URL must be https"),
        ('etcd = "http://127.0.0.1:1"\nstore = "here"', "fleet.store_key_file go together"),
        ('etcd = "http://127.0.0.1:1"\nstore = "here"\nstore_key_file = "no"', "cannot read"),
        ('etcd = "http://127.0.0.1:1"\nlease_seconds = 1', "fleet.lease_seconds"),
        ('etcd = "http://127.0.0.1:1"', "fleet.etcd: nothing answers"),
    ],
)
def test_a_bad_config_is_named(fresh, settings, said):
    (fresh.folder / "fleet.toml").write_text(f'listen = "127.0.0.1:0"\n[fleet]\n{settings}')
    assert said in fresh.admin("serve", "--config", "fleet.toml", code=2)


def test_a_lone_broker_has_no_part_in_it(shared):
    assert "needs --listen" in shared.operator.admin("serve", "--etcd", "http://[::1]:1", code=2)
    shared.operator.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    shared.serve().tenant("ada")("start")
    assert "broker.rpc.interceptors" in shared.log()
    assert not re.search(r"broker\.fleet|etcd3gw|obstore", shared.log())
    assert "NOT_IN_FLEET" in shared.operator.admin("drain", code=1)


@needs_fleet
def test_two_flags_are_enough(pair):
    pair.etcd.start()
    early = pair.operator(pair.brokers[0]).admin("token", "create", "ada").out.strip()
    for broker in pair.brokers:
        broker.spawn_with("--etcd", f"http://127.0.0.1:1,{pair.etcd.url}")
    for broker in pair.brokers:
        broker.wait()
    ada = pair.tenant("ada")
    ada("start", "--url", "data:text/html,Hello")
    assert "Hello" in ada.via(pair.brokers[1]).snapshot(env={"BROWSERD_TOKEN": early})


@needs_fleet
def test_a_broker_that_differs_from_the_others_is_refused(pair):
    first, second = pair.brokers
    pair.configure("lease_seconds = 4")
    pair.etcd.start()
    pair.start_brokers(first)
    assert "the fleet's other brokers have one" in refusal(pair, second, "--etcd", pair.etcd.url)
    pair.configure(store="elsewhere")
    assert "not the one that the other brokers have" in refusal(pair, second)
    pair.configure("lease_seconds = 4")
    key = (pair.folder / "store.key").read_text()
    (pair.folder / "store.key").write_text(key[::-1])
    assert "has another key" in refusal(pair, second)
    (pair.folder / "store.key").write_text(f"\ufeff{key}\r\n")
    pair.start_brokers(second)
    second.stop(signal.SIGTERM)
    shutil.copy(first.home / "fleet.json", second.home)
    assert "a copy of this home" in refusal(pair, second)


@needs_fleet
def test_a_shared_broker_joins_with_all_that_it_holds(pair, site):
    first, second = pair.brokers
    lone = SharedBroker(pair.operator(first))
    lone.address = first.address
    ada = lone.serve().tenant("ada")
    log_in(ada, site, "old", "--profile", "work")
    ada("end", "old")
    ada.act("fill", log_in(ada, site).number("City"), "Oslo")
    ada("vault", "add", site.url(""), "--user", "ada", "--stdin", stdin="open sesame")
    lone.stop()

    pair.configure()
    pair.etcd.start()
    pair.start_brokers(first, second)
    ada.environment["BROWSERD_ADDRESS"] = second.address
    assert 'value="Oslo"' in ada.snapshot()
    pair.operator(first).admin("drain")
    pair.operator(first).admin("stop")
    require_login(ada)
    ada("start", "new", "--profile", "work", "--url", site.page("Hello"))
    require_login(ada, "new", of="old")
    assert "ada" in ada("vault", "list")
    ada.admin("stop")


@needs_fleet
def test_more_sleepers_than_one_transaction_holds_join_move_and_are_confirmed(pair, site):
    first, second = pair.brokers
    lone = SharedBroker(pair.operator(first))
    lone.address = first.address
    ada = lone.serve().tenant("ada")
    log_in(ada, site, "s")
    ada("-s", "s", "hibernate")
    lone.stop()
    names = multiply(first.home / "tenants/ada", "s", 140)

    pair.configure()
    pair.etcd.start()
    pair.start_brokers(first, second)
    ada.environment["BROWSERD_ADDRESS"] = second.address
    pair.operator(first).admin("stop")
    require_login(ada, names[120], of="s")
    pair.start_brokers(first)
    owners = {name: one["broker"] for name, one in listed(ada).items()}
    assert owners == dict.fromkeys(["s", *names], first.id) | {names[120]: second.id}
    assert not [*first.home.glob(f"tenants/ada/sessions/{names[120]}.*")]
    # The store still has a session whose record is damaged while it sleeps.
    (first.home / f"tenants/ada/sessions/{names[-1]}.0/record.json").write_text("{")
    require_login(ada, names[-1], of="s")
    assert len(ada("end", "--all").lines) == len(owners)
    ada.admin("stop")


@needs_fleet
def test_tls_and_passwords_all_the_way(site):
    with new_fleet() as fleet:
        ca, both = certificates(fleet.folder)
        fleet.etcd.start()

        def ask_etcd(path, **body):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"{fleet.etcd.url}/v3/auth/{path}", json.dumps(body).encode())

        ask_etcd("user/add", name="root", password="sésame")
        ask_etcd("role/add", name="root")
        ask_etcd("user/grant", user="root", role="root")
        ask_etcd("enable")
        fleet.etcd.stop()
        fleet.etcd.url = fleet.etcd.url.replace("http", "https")
        secured = f"--cert-file={both}", f"--key-file={both}", f"--trusted-ca-file={ca}"
        fleet.etcd.start(*secured, "--client-cert-auth")

        fleet.configure()
        assert "TLS failed" in refusal(fleet, fleet.brokers[0])
        fleet.configure(
            'etcd_ca = "ca.pem"\netcd_certificate = "pair.pem"\netcd_key = "pair.pem"\n'
            'etcd_user = "root"\netcd_password_file = "password"\n'
            '[tls]\ncertificate = "pair.pem"\nkey = "pair.pem"'
        )
        (fleet.folder / "password").write_text("wrong")
        assert "authentication failed" in refusal(fleet, fleet.brokers[0])
        (fleet.folder / "password").write_text("sésame\n")
        fleet.start_brokers(*fleet.brokers)
        fleet.haproxy.environment |= {"FLEET_CERTIFICATE": both, "FLEET_CA": ca}
        fleet.haproxy.environment["FLEET_BROKER_NAME"] = "brokers.test"
        fleet.start_haproxy()
        ada = fleet.tenant("ada")
        ada.environment["BROWSERD_TLS_CA"] = ca
        log_in(ada, site)

        # etcd forgets the tokens that it gave out.
        fleet.etcd.stop()
        fleet.etcd.start(*secured, "--client-cert-auth")
        fleet.operator(fleet.owner(ada)).admin("drain")
        require_login(ada)
        until(lambda: "is DOWN" in fleet.haproxy.log())
        assert fleet.haproxy.log().count("is DOWN") == 1

        # A certificate from the right authority is not enough, if it is for another name.
        fleet.haproxy.stop()
        fleet.haproxy.environment["FLEET_BROKER_NAME"] = "other.test"
        fleet.start_haproxy()
        until(lambda: "no server available" in fleet.haproxy.log())
        assert "NO_BROKER" in ada("list", "--timeout", 1000, code=3)


@needs_fleet
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("weed"), reason="needs seaweedfs")
def test_the_store_can_be_s3_and_can_fail(pair, site):
    s3 = Server("s3", pair.folder, os.environ)
    keys = {"accessKey": "fleet", "secretKey": "secret-of-the-store"}
    user = {"name": "fleet", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (s3.folder / "users.json").write_text(json.dumps({"identities": [user]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    } | {"s3.port": s3.address.partition(":")[2], "s3.port.iceberg": 0}

    def start_s3():
        s3.spawn(
            *["weed", "server", "-s3", "-s3.config=users.json", "-dir=.", "-ip=127.0.0.1"],
            *["-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"],
            *["-volume.max=100", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0"],
            *["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"],
            *(f"-{name}={port}" for name, port in ports.items()),
        )
        s3.wait_until(s3.accepts_connections)

    start_s3()
    try:
        bucket = f"http://127.0.0.1:{ports['filer.port']}/buckets/browserd/"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(urllib.request.Request(bucket, method="POST"))
        pair.configure(
            f'lease_seconds = 8\nstore_endpoint = "http://{s3.address}"', "s3://browserd/a"
        )
        pair.etcd.start()
        for broker in pair.brokers:
            broker.environment |= {"AWS_ACCESS_KEY_ID": "fleet", "AWS_SECRET_ACCESS_KEY": "wrong"}
        pair.brokers[0].spawn_with("--etcd", pair.etcd.url, "--config", str(pair.config))
        assert pair.brokers[0].process.wait() == 2 and "credentials" in pair.brokers[0].log()
        for broker in pair.brokers:
            broker.environment["AWS_SECRET_ACCESS_KEY"] = keys["secretKey"]
        pair.start_brokers(*pair.brokers)
        ada = pair.tenant("ada")
        log_in(ada, site)
        ada("vault", "add", site.url(""), "--user", "ada", "--stdin", stdin="open sesame")
        owner, other = pair.owner(ada), ada.via(pair.stranger(ada))
        assert not any("AWS_ACCESS_KEY_ID" in one.environ() for one in pair.browsers(owner))

        s3.process.send_signal(signal.SIGSTOP)
        assert "no checkpoint was saved" in ada("eval", "void (localStorage.late = 'kept')").err
        s3.process.send_signal(signal.SIGCONT)
        until(lambda: "no checkpoint" not in ada("eval", "1").err)
        pair.kill_host(owner)
        assert "its broker was lost" in require_login(other).err
        assert other.eval("localStorage.late") == "kept" and "ada" in other("vault", "list")

        s3.stop()
        assert "STORAGE_FAILED" in other("start", "second", code=3)
        assert "kept ada/default" in pair.operator(pair.owner(other)).admin("drain", code=1)
        assert list(listed(other)) == ["default"]
    finally:
        s3.stop()


@needs_fleet
def test_one_command_starts_a_fleet_and_ctrl_c_ends_it(fresh, site):
    command = [sys.executable, DEPLOY / "local_fleet.py"]
    with subprocess.Popen(command, env=fresh.environment, stdout=subprocess.PIPE, text=True) as run:
        try:
            said = "".join(
                iter(lambda: (line := run.stdout.readline()) * ("Ctrl-C" not in line), "")
            )
            variables = dict(re.findall(r"(BROWSERD_ADDRESS|BROWSERD_TOKEN)=(\S+)", said))
            assert variables, "the fleet did not start"
            demo = Cli(fresh.home, fresh.folder, **variables)
            assert "Hello" in demo(
                "start", "--url", site.page("Hello"), "--allow-host", "127.0.0.1"
            )
            assert f"broker {listed(demo)['default']['broker']}: pid" in said
        finally:
            run.terminate()
    folder = re.search(r"running in (\S+)\.", said)[1]
    assert run.returncode == 0 and not os.path.exists(folder)
    assert not Cli(folder, fresh.folder).processes()


def test_no_port_is_handed_out_twice():
    # By chance alone, 500 ports would almost surely hold a pair.
    script = "from local_fleet import free_port; print(len({free_port() for _ in range(500)}))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=DEPLOY, text=True) == "500\n"


def test_the_manifests_are_valid_and_agree_with_the_product(fresh):
    documents = list(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))
    for document in documents:
        kubernetes_validate.validate(document, "1.34", strict=True)
    kinds = {document["kind"]: document for document in documents}
    (path := fresh.folder / "browserd.toml").write_text(kinds["ConfigMap"]["data"][path.name])
    settings = config.load(path)
    (container,) = kinds["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    ports = [one["containerPort"] for one in container["ports"]]
    assert ports == [config.endpoint(settings.listen, "")[1], settings.fleet.peer_port]

    with (DEPLOY / "Containerfile").open("rb") as file:
        steps = [
            (one["instruction"], one["value"]) for one in DockerfileParser(fileobj=file).structure
        ]
    copied = {name for step, value in steps if step == "COPY" for name in value.split()[:-1]}
    assert copied >= {"broker", "client", "payloads", "proto", "pyproject.toml", "README.md"}
    assert all((ROOT / name).exists() for name in copied)
    assert dict(steps)["EXPOSE"].split() == list(map(str, ports)) and int(dict(steps)["USER"])
    *serving, file = json.loads(dict(steps)["CMD"])
    assert os.path.dirname(file) in [one["mountPath"] for one in container["volumeMounts"]]
    assert "cannot read /etc/browserd/files/" in fresh.admin(*serving, path, code=2)
    for hook in (container["lifecycle"]["preStop"], container["livenessProbe"]):
        assert "NO_BROKER" in fresh.admin(*hook["exec"]["command"][1:], code=3)


@needs_fleet
def test_haproxy_accepts_its_config_for_a_cluster(tmp_path):
    ca, both = certificates(tmp_path)
    variables = {"FLEET_BIND": ":7443", "FLEET_BROKERS": "browserd.invalid:7443"}
    variables |= {"FLEET_CERTIFICATE": both, "FLEET_CA": ca}
    command = ["haproxy", "-c", "-f", DEPLOY / "haproxy.cfg"]
    subprocess.run(command, env=os.environ | variables, check=True)
