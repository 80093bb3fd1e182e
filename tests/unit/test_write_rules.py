"""What counts as a write, which rules allow one, and when a held one expires."""

import hashlib
import json
import shlex
import time
from urllib.parse import quote

import pytest

from browserd.broker.chromium.keeper import gate
from browserd.broker.policy import BadRule, NetworkRules
from browserd.broker.write_rules import Request, WriteChecker, WriteRule

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"


def checker(*rules):
    return WriteChecker(NetworkRules(session_writes="deny", session_allow_writes=rules))


def passes(rules, method, url, body="", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    request = Request(method, url, named, body.encode())
    return checker(*rules).judge(request).action == "allow"


def query(text, **fields):
    return json.dumps({"query": text, **fields})


def persisted(text):
    return {"persistedQuery": {"version": 1, "sha256Hash": hashlib.sha256(text).hexdigest()}}


@pytest.mark.parametrize(
    ("rule", "method", "url", "allowed"),
    [
        ("POST /login", "POST", "https://a.test/login?next=1", True),
        ("post a.test/login", "POST", "http://a.test:81/login", True),
        ("POST */login", "POST", "https://a.test/user/login", True),
        ("* https://*.a.test/api/*", "DELETE", "https://x.a.test/api/1/2", True),
        ("POST /index.php?do=search*", "POST", "https://a.test/index.php?do=search&q=1", True),
        ("* *", "PUT", "https://a.test/x", True),
        ("POST /größe", "POST", "https://a.test/gr%C3%B6%C3%9Fe", True),
        ("POST /*/search?v=1", "POST", "https://a.test/shop/search?v=1", True),
        ("POST /*/search?v=1", "POST", "https://a.test/pay?x=/search?v=1", False),
        (
            "POST /index.php?do=search*",
            "POST",
            "https://a.test/index.php?do=search&d%6F=pay",
            False,
        ),
        ("GRAPHQL /api", "GRAPHQL", "https://a.test/api", False),
        ("POST /login", "PUT", "https://a.test/login", False),
        ("POST /login", "POST", "https://a.test/pay?x=/login", False),
        ("POST */login", "POST", "https://a.test/pay?x=/login", False),
        ("POST /login", "POST", "https://a.test/admin/login", False),
        ("POST /search/*", "POST", "https://a.test/search/..%2Fpay", False),
        ("POST /search/*", "POST", "https://a.test/search/..;/pay", False),
        ("POST a.test/*", "POST", "https://b.test/a.test/x", False),
        ("POST a.test/*", "POST", "https://a.test@b.test/x", False),
        ("POST https://*.a.test/*", "POST", "https://b.test/x.a.test/", False),
        ("POST https://a.test/*", "POST", "https://a.test:8443/x", False),
        ("POST https://a.test/*", "POST", "http://a.test/x", False),
        ("POST /index.php?do=search", "POST", "https://a.test/index.php?do=delete", False),
        ("* wss://a.test/*", "POST", "https://a.test/x", False),
    ],
)
def test_a_rule_allows_only_what_it_names(rule, method, url, allowed):
    assert passes([rule], method, url) is allowed


@pytest.mark.parametrize(
    "rule", ["", "POST", "/login", "POST /a /b", "POST ftp://a/", "GET wss://a/chat"]
)
def test_a_malformed_rule_is_refused(rule):
    with pytest.raises(BadRule):
        WriteRule.parse(rule)


@pytest.mark.parametrize(
    ("url", "body", "headers", "rules"),
    [
        ("https://a.test/*", "", {}, ["POST https://a.test/%2A"]),
        ("http://me:pw@[::1]:81/it's[1]?a=1", "", {}, ["POST http://[::1]:81/it's[1]"]),
        ("https://a.test/x?_method=put", "", {}, ["POST https://a.test/x", "PUT https://a.test/x"]),
        (
            "https://a.test/api",
            query("{a}"),
            {"content-type": JSON},
            ["GRAPHQL https://a.test/api"],
        ),
        ("https://a.test/x", "", {"x-http-method": "*"}, []),
        ("https://a.test/x/..%2Fy", "", {}, []),
    ],
)
def test_a_suggested_rule_allows_its_request_and_no_other(url, body, headers, rules):
    request = Request("POST", url, headers, body.encode())
    assert shlex.split(checker().judge(request).advice)[1::2] == rules
    assert checker(*rules).judge(request).action == ("allow" if rules else "deny")
    assert not passes(rules, "POST", "https://a.test/pay")


def test_a_socket_needs_a_rule_of_its_own():
    assert checker("GET wss://a.test/*").advice_for_socket("a.test", 443) == ""
    assert checker("GET wss://a.test/*").advice_for_socket("a.test", 8443)
    assert checker("* *").advice_for_socket("a.test", 443) == "--allow-write 'GET wss://a.test/*'"


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("?_method=delete", "", {}),
        ("", "a=1&%5Fmethod=DELETE", {}),
        ("", '{"_method": "DELETE"}', {}),
        ("", r'{"\u005fmethod": "DEL\u0045TE"}', {}),
        ("", 'Content-Disposition: form-data; name="_method"\r\n\r\nDELETE\r\n', {}),
        ("", "", {"x_http_method_override": "delete"}),
    ],
)
def test_an_override_needs_a_rule_too(path, body, headers):
    url = f"https://a.test/posts{path}"
    assert not passes(["POST /posts"], "POST", url, body, **headers)
    assert passes(["POST /posts", "DELETE /posts"], "POST", url, body, **headers)
    assert not passes([], "POST", "https://a.test/posts?_method=GET")


@pytest.mark.parametrize(
    ("kind", "body", "is_read"),
    [
        (JSON, query("{ me }"), True),
        (f"{JSON}; charset=UTF-8", query("query A($a: ID) { b(a: $a) { ...F } } fragment F on B { c }", variables={"a": 1}), True),
        (JSON, query('# mutation { a }\r\n{ a(b: "} mutation { c", d: """\n} mutation {""") mutation }'), True),
        (JSON, f"[{query('{a}')}, {query('{b}')}]", True),
        (JSON, query("{a}", extensions=persisted(b"{a}")), True),
        ("application/graphql", "{a}", True),
        (FORM, "query=%7Ba%7D", True),
        (JSON, query("mutation { a }"), False),
        (JSON, query("# query\n,\ufeff mutation{a}"), False),
        (JSON, query("subscription { a }"), False),
        (JSON, query("query A { a } mutation B { b }", operationName="B"), False),
        (JSON, query("query A { a } mutation B { b }", operationName="A"), False),
        (JSON, query("{a} #\u2028mutation B {b}"), False),
        (JSON, f"[{query('{a}')}, {query('mutation {b}')}]", False),
        (JSON, json.dumps({"extensions": persisted(b"{a}")}), False),
        (JSON, query("{a}", extensions=persisted(b"mutation {b}")), False),
        (JSON, query("{a}", documentId="7"), False),
        (JSON, '{"query": "mutation {b}", "query": "{a}"}', False),
        (JSON, query("red shoes"), False),
        (JSON, query("{a" * 5000 + "}" * 5000), False),
        (JSON, "[]", False),
        (f"{JSON}; charset=utf-7", query("{a}"), False),
        (FORM, query("{a}", variables={"x": "&query=mutation{b}&"}), False),
        (FORM, "query={a}&query=mutation{b}", False),
        ("multipart/form-data; boundary=x", f'--x\r\nContent-Disposition: form-data; name="operations"\r\n\r\n{query("{a}")}\r\n--x--', False),
    ],
    ids=lambda value: str(value)[:40],
)  # fmt: skip
def test_only_a_certain_graphql_query_is_a_read(kind, body, is_read):
    assert passes([], "POST", "https://a.test/api/graphql", body, content_type=kind) is is_read


def test_a_graphql_request_is_also_judged_by_its_url():
    def reads(url, *rules, body=None, **headers):
        return passes(rules, "POST", url, body or query("{a}"), content_type=JSON, **headers)

    assert reads("https://a.test/graphql?op=Me") and reads("https://graphql.a.test/")
    assert not reads("https://a.test/graphql?query=mutation{b}")
    assert not reads("https://a.test/graphql?a=1;query=mutation{b}")
    assert not reads("https://a.test/graphql", content_encoding="gzip")
    assert not reads("https://a.test/graphql/repo/star")
    assert reads("https://a.test/api", "GRAPHQL /api") and not reads("https://a.test/api")
    assert not reads("https://a.test/api", "GRAPHQL /api", body=query("mutation {b}"))
    assert not passes([], "GET", f"https://a.test/x?query={quote('mutation { b }')}")
    assert passes([], "GET", "https://a.test/search?query=mutation+testing")


def test_a_write_must_pass_the_owners_rules_and_the_sessions():
    both = WriteChecker(
        NetworkRules(
            tenant_writes="ask",
            tenant_allow_writes=("POST /a", "POST /b"),
            session_writes="deny",
            session_allow_writes=("POST /a", "POST /c"),
        )
    )
    actions = [both.judge(Request("POST", f"https://a.test/{path}", {})).action for path in "abcd"]
    assert actions == ["allow", "deny", "ask", "deny"]


def test_a_write_that_nobody_answers_fails():
    calls = []
    rules = NetworkRules(session_writes="ask")
    holder = gate.Gate(rules, 1, lambda method, _: calls.append(method), lambda _: True)
    request = {"method": "POST", "url": "https://a.test/", "headers": {}}
    holder.on_paused({"requestId": "r", "resourceType": "XHR", "request": request})
    holder.expire(time.monotonic())
    assert calls == []
    holder.expire(time.monotonic() + gate.HOLD_SECONDS + 1)
    assert calls == ["Fetch.failRequest"] and holder.decide(1, approve=True) is None
