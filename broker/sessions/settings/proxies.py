"""The proxy that a session asks for, by `--proxy` or by its caller's variables."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterable, Mapping

from browserd.v1.session_pb2 import Proxy

from ...errors import BadRequest
from ...policy import MAX_RULES, BadRule, Bypass, NetworkRules, Upstream
from ..persistence.records import Settings
from .tenant import Tenant

_SCHEMES = ("http", "https")
_PROXY_FLAG = re.compile(r"-(proxy-server|proxy-pac-url|proxy-auto-detect|no-proxy-server)\b")
# As in Chromium, these never go to a proxy that a variable names.
_LOOPBACK = ("localhost", "*.localhost", "127.0.0.0/8", "::1/128")


def _with_scheme(url: str) -> str:
    return url if "://" in url or not url else f"http://{url}"


def _rules_in(lists: Iterable[str]) -> list[str]:
    """Splits lists with commas into bypass rules, in which a leading dot becomes `*.`."""
    rules = (rule for listed in lists for rule in re.findall(r"[^,;\s]+", listed))
    return [f"*{rule}" if rule.startswith(".") else rule for rule in rules]


def parse_request(asked: Proxy) -> tuple[str, tuple[str, ...]]:
    """Checks a request's proxy, and returns its URL and its bypass rules."""
    url, bypass = _with_scheme(asked.url.strip()), _rules_in(asked.bypass)
    if bypass and not url:
        raise BadRequest(problem="--proxy-bypass goes with --proxy or --proxy-env")
    if len(bypass) > MAX_RULES:
        raise BadRequest(problem=f"--proxy-bypass takes up to {MAX_RULES} hosts")
    try:
        Bypass(bypass)
        if url:
            Upstream.parse(url)
    except BadRule as error:
        flag = "--proxy" if error.key == "upstream_proxy" else "--proxy-bypass"
        raise BadRequest(problem=f"{flag}: {error}") from None
    return url, tuple(bypass)


def _name_in_use(variables: Mapping[str, str], *names: str) -> str:
    """Returns the first of the names that has a value, in lower or upper case, or ""."""
    forms = (form for name in names for form in (name, name.upper()))
    return next((form for form in forms if variables.get(form, "").strip()), "")


def _proxy_for(scheme: str, variables: Mapping[str, str]) -> str:
    """Returns the proxy that the variables name for a scheme, or "", or raises BadRequest."""
    if not (name := _name_in_use(variables, f"{scheme}_proxy", "all_proxy")):
        return ""
    # GNOME writes `socks:`, which Chromium takes for SOCKS5.
    url = re.sub("^socks:", "socks5:", _with_scheme(variables[name].strip()))
    try:
        Upstream.parse(url)
    except BadRule as error:
        raise BadRequest(problem=f"the variable {name}: {error}") from None
    return url


def _bypass_rules(variables: Mapping[str, str]) -> list[str]:
    bypass = [*_LOOPBACK]
    for rule in _rules_in([variables.get(_name_in_use(variables, "no_proxy"), "")]):
        # In this variable, a name also stands for the hosts under it.
        for form in (rule, f"*.{rule}"):
            with contextlib.suppress(BadRule):
                Bypass([form])
                bypass.append(form)
    return bypass


def _variables_in_force(rules: NetworkRules, settings: Settings, tenant: Tenant) -> dict[str, str]:
    """Returns the variables that choose the session's proxy: its caller's, over the broker's own.

    None counts for an attached browser, or beside `--proxy` or other network rules. Nor does any if
    the caller's flags choose a proxy, unless the browser must use the keeper's whatever they say.
    """
    if settings.proxy or settings.attach or rules.is_restricted:
        return {}
    variables = os.environ | (settings.variables if tenant.limits.proxy else {})
    has_flag = _PROXY_FLAG.search(variables.get("BROWSERD_CHROMIUM_ARGS", ""))
    return {} if has_flag and not (rules.gates_writes or tenant.walls) else variables


def require_valid_variables(rules: NetworkRules, settings: Settings, tenant: Tenant) -> None:
    """Raises BadRequest if a variable names a proxy that cannot be used, and would be skipped."""
    variables = _variables_in_force(rules, settings, tenant)
    for scheme in _SCHEMES:
        _proxy_for(scheme, variables)


def added_to(rules: NetworkRules, settings: Settings, tenant: Tenant) -> NetworkRules:
    """Returns the network rules with the session's proxy added, if it has one.

    The variables are never left to Chromium. It ignores a password in them, prefers `all_proxy` to
    the others, and reads none of them on macOS or under GNOME or KDE.
    """
    variables = _variables_in_force(rules, settings, tenant)

    def proxy(scheme: str) -> str:
        # A session that an earlier release started must still wake, whatever its variables are.
        with contextlib.suppress(BadRequest):
            return _proxy_for(scheme, variables)
        return ""

    if settings.proxy and tenant.limits.proxy:
        plain, secure, bypass = settings.proxy, settings.proxy, [*settings.proxy_bypass]
    else:
        (plain, secure), bypass = map(proxy, _SCHEMES), _bypass_rules(variables)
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
