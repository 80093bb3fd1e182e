"""The rules as pure functions. Nothing here opens a connection."""

import random
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest

from browserd.broker.chromium.command import Command
from browserd.broker.chromium.keeper.dialing import Blocked, Dialer, NotConnected
from browserd.broker.errors.policy import OtherPolicy
from browserd.broker.policy import (
    BadRule,
    HostPattern,
    NetworkRules,
    RuleChecker,
    check_rules,
    is_private,
)
from browserd.broker.sessions.persistence.records import OwnPolicy, Record, Settings
from browserd.broker.sessions.settings.policies import require_same
from browserd.v1.session_pb2 import Policy


@pytest.mark.parametrize(
    ("rule", "allowed", "refused"),
    [
        ("Example.com", "example.com:80 EXAMPLE.com.:1", "a.example.com:80 example.com.evil:80"),
        ("*.example.com", "a.example.com:1 a.b.example.com:1", "example.com:1 aexample.com:1"),
        ("api-*.example.com", "api-2.example.com:1", "api-2.b.example.com:1"),
        ("127.0.0.1", "127.0.0.1:80", "localhost:80 127.0.0.10:80 ::ffff:7f00:1:80"),
        ("127.0.0.*", "127.0.0.9:80", "127.0.0.com:80 127.0.0.1.evil.com:80"),
        ("localhost:8000", "localhost:8000", "localhost:800 a.localhost:8000"),
        ("localhost:*", "localhost:1", "127.0.0.1:1"),
        ("*:443", "a.b:443 ::1:443", "a.b:80"),
        ("[0::1]:80", "::1:80", "::1:81 ::2:80"),
        ("::1", "::1:80", "127.0.0.1:80"),
    ],
)
def test_hosts_match_as_written(rule, allowed, refused):
    def matches(place):
        host, _, port = place.rpartition(":")
        return HostPattern.parse(rule).matches(host, int(port))

    assert [one for one in f"{allowed} {refused}".split() if matches(one)] == allowed.split()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(
            ("allow_hosts", [rule])
            for rule in ("", "https://a.com", "a.com/x", "a,b", "a:0", "a:70000", "é.com", "a\n")
        ),
        ("allow_hosts", ["a"] * 1001),
        *(("exempt_addresses", [rule]) for rule in ("localhost", "10.0.0.1/8", "10.0.0.1:x")),
        *(("upstream_proxy", url) for url in ("socks4://u:hush@a:1", "a:1", "http://u:hush@a:x")),
    ],
)
def test_a_bad_rule_names_its_key_and_no_password(key, value):
    with pytest.raises(BadRule) as caught:
        check_rules(**{"allow_hosts": []} | {key: value})
    assert caught.value.key == key and "hush" not in str(caught.value)


def test_private_addresses():
    private = """0.0.0.0 10.1.2.3 100.100.100.200 127.9.9.9 169.254.169.254 172.31.0.1 192.0.0.192
        192.168.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 fd00:ec2::254 fe80::1%lo fec0::1
        ff02::1 2001::1 64:ff9b:1::1 ::ffff:0:a00:1"""
    public = "1.1.1.1 100.128.0.1 172.32.0.1 223.255.255.255 2606:4700::1111"
    found = [one for one in f"{private} {public}".split() if is_private(ip_address(one))]
    assert found == private.split()


def test_no_form_of_an_address_and_no_session_rule_widens_a_policy():
    draw = random.Random(8)
    tenant = {"tenant_blocks_private": True, "exempt_addresses": ("10.0.0.0/9:443", "127.0.0.1")}
    alone = RuleChecker(NetworkRules(**tenant))
    narrowed = RuleChecker(NetworkRules(**tenant, session_blocks_private=True))
    seen = set()
    for _ in range(3000):
        first = draw.choice([10, 100, 127, 169, 172, 192, draw.randrange(256)])
        address, port = IPv4Address(first << 24 | draw.getrandbits(24)), draw.choice([80, 443])
        private, number = is_private(address), int(address)
        assert private or (address.is_global and not address.is_multicast), address
        prefixes = "::ffff:0:0", "64:ff9b::", "2606:4700::5efe:0:0"
        forms = [IPv6Address(int(IPv6Address(prefix)) | number) for prefix in prefixes]
        forms.append(IPv6Address(0x2002 << 112 | number << 80 | 1))
        assert {is_private(form) for form in forms} == {private}, address
        exempt = (number >> 23 == 20 and port == 443) or str(address) == "127.0.0.1"
        for form in (address, forms[0]):
            assert bool(alone.rule_blocking_address(form, port)) == (private and not exempt), form
            assert bool(narrowed.rule_blocking_address(form, port)) == private, form
        seen.add((private, exempt))
    assert len(seen) == 3


def test_a_host_must_be_on_both_lists():
    judge = RuleChecker(NetworkRules(tenant_hosts=("*.a",), session_hosts=("x.a", "b")))
    verdicts = [judge.rule_blocking_host(host, 80) for host in ("x.a", "y.a", "b")]
    assert verdicts == ["", "--allow-host", "the tenant's allow_hosts"]


def test_only_allowed_names_are_resolved_and_only_judged_addresses_dialled(monkeypatch):
    answers = {b"mixed.test": ["127.0.0.2", "127.0.0.1"], b"inner.test": ["::ffff:127.0.0.2"]}
    asked = []

    def resolve(host, port, **_):
        asked.append(host)
        if host not in answers:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, port)) for address in answers[host]]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket, "create_connection", lambda place, _: place)
    dialer = Dialer(NetworkRules(("*.test",), True, ("127.0.0.1",)))
    assert dialer.connect("mixed.test", 80).socket == ("127.0.0.1", 80)
    with pytest.raises(Blocked, match="block_private_network"):
        dialer.connect("inner.test", 80)
    with pytest.raises(Blocked, match="allow_hosts"):
        dialer.connect("other.invalid", 80)
    for host in ("absent.test", "a\r\nb.test"):
        with pytest.raises(NotConnected, match=r"host not found \(DNS\)"):
            dialer.connect(host, 80)
    assert asked == [b"mixed.test", b"inner.test", b"absent.test"]


def test_a_callers_flags_do_not_displace_the_proxy():
    theirs = ["--no-proxy-server", "-proxy-pac-url=x", "--", "--proxy-server=theirs"]
    command = Command("chromium", theirs, {})
    assert command.line("data")[2:-1] == theirs
    ours = "--proxy-server=http=socks5://127.0.0.1:8;socks=socks5://127.0.0.1:9"
    assert command.line("data", [8, 9])[2:4] == ["--proxy-server=theirs", ours]


def test_attaching_needs_every_flag_that_is_given():
    record = Record("shop", Settings(policy=OwnPolicy(("a", "b"), scripts="none")), "hook")
    require_same(Policy(), record)
    require_same(Policy(allow_hosts=["B", "a"], scripts="SCRIPT_POLICY_NONE"), record)
    for flag, asked in {
        "--allow-host": Policy(allow_hosts=["a"]),
        "--block-private-network": Policy(block_private_network=True),
        "--scripts": Policy(scripts="SCRIPT_POLICY_ANY"),
        "--downloads": Policy(downloads="DOWNLOAD_POLICY_DENY"),
    }.items():
        with pytest.raises(OtherPolicy, match=flag):
            require_same(asked, record)
