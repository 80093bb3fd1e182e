"""The proxy that a session asks for, by `--proxy` or by its caller's variables."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable

from browserd.v1.session_pb2 import Proxy

from ..errors import BadRequest
from ..policy import MOST_RULES, BadRule, Bypass, NetworkRules, Upstream
from .records import Settings

# Chromium never sends these to a proxy that a variable names.
_LOOPBACK = ("localhost", "*.localhost", "127.0.0.0/8", "::1/128")


def _with_scheme(url: str) -> str:
    return url if "://" in url or not url else f"http://{url}"


def _rules_in(lists: Iterable[str]) -> list[str]:
    """Each may be a list with commas, in which a leading dot stands for `*.`."""
    rules = (rule for listed in lists for rule in re.findall(r"[^,;\s]+", listed))
    return [f"*{rule}" if rule.startswith(".") else rule for rule in rules]


def asked_for(asked: Proxy) -> tuple[str, tuple[str, ...]]:
    url, bypass = _with_scheme(asked.url.strip()), _rules_in(asked.bypass)
    if bypass and not url:
        raise BadRequest(problem="--proxy-bypass goes with --proxy or --proxy-env")
    if len(bypass) > MOST_RULES:
        raise BadRequest(problem=f"--proxy-bypass takes up to {MOST_RULES} hosts")
    try:
        Bypass(bypass)
        if url:
            Upstream.parse(url)
    except BadRule as error:
        flag = "--proxy" if error.key == "upstream_proxy" else "--proxy-bypass"
        raise BadRequest(problem=f"{flag}: {error}") from None
    return url, tuple(bypass)


def _from_variables(variables: dict[str, str]) -> tuple[str, str, list[str]]:
    """Only if one has a password, which Chromium would ignore. It reads the others itself."""

    def read(name: str) -> str:
        return (variables.get(name) or variables.get(name.upper(), "")).strip()

    def proxy(name: str) -> str:
        with contextlib.suppress(BadRule):
            Upstream.parse(url := _with_scheme(read(name) or read("all_proxy")))
            return url
        return ""

    plain, secure, bypass = proxy("http_proxy"), proxy("https_proxy"), [*_LOOPBACK]
    if "@" not in plain + secure:
        return "", "", []
    for rule in _rules_in([read("no_proxy")]):
        # In this variable, a name also stands for the hosts under it.
        for form in (rule, f"*.{rule}"):
            with contextlib.suppress(BadRule):
                Bypass([form])
                bypass.append(form)
    return plain, secure, bypass


def added_to(rules: NetworkRules, settings: Settings) -> NetworkRules:
    plain, secure, bypass = settings.proxy, settings.proxy, [*settings.proxy_bypass]
    if not (settings.proxy or settings.attach or rules.is_restricted):
        plain, secure, bypass = _from_variables(settings.variables)
    if not (plain or secure):
        return rules
    return dataclasses.replace(
        rules,
        plain_proxy=plain,
        secure_proxy=secure,
        proxy_bypass=tuple(bypass),
        trusted_cas=settings.trusted_cas,
        insecure=settings.insecure,
    )


def passwords_in(rules: NetworkRules) -> list[str]:
    return [Upstream.parse(url).password for url in (rules.plain_proxy, rules.secure_proxy) if url]


def has_login(rules: NetworkRules) -> bool:
    urls = rules.plain_proxy, rules.secure_proxy, rules.upstream_proxy
    return any(Upstream.parse(url).user for url in urls if url)
