"""Checks a session's policy, combines it with its tenant's limits, and enforces the result."""

from collections.abc import Iterable
from dataclasses import replace

from browserd.v1 import session_pb2 as api
from browserd.v1.act_pb2 import Step
from browserd.v1.control_pb2 import Route

from ...actions.urls import normalize
from ...errors import BadRequest
from ...errors.policy import (
    BypassesWriteGate,
    LocalFileNotAllowed,
    LoginsNotExportable,
    OtherPolicy,
    ScriptsNotAllowed,
)
from ...page.network.local_files import site_of
from ...policy import (
    DOWNLOADS,
    SCRIPTS,
    WRITES,
    BadRule,
    HostPattern,
    NetworkRules,
    Policy,
    check_rules,
)
from ...write_rules import WriteRule, check_write_rules
from ..persistence.records import OwnPolicy, Record, Settings
from . import proxies
from .tenant import Tenant


def _choice(number: int, choices: tuple[str, ...], flag: str) -> str:
    """Returns the choice that an API enum's number stands for. `flag` names it in an error.

    The enum lists the same choices in the same order, from 1. Its 0 means unspecified, and gives
    the first choice.
    """
    if not 0 <= number <= len(choices):
        raise BadRequest(problem=f"this broker knows only {flag} {'|'.join(choices)}")
    return choices[max(0, number - 1)]


def own_policy_of(asked: api.Policy) -> OwnPolicy:
    """Checks the policy in a request, and returns it in its stored form."""
    try:
        check_rules(asked.allow_hosts)
        check_write_rules(asked.allow_writes)
    except BadRule as error:
        flag = "--allow-host" if error.key == "allow_hosts" else "--allow-write"
        raise BadRequest(problem=f"{flag}: {error}") from None
    return OwnPolicy(
        tuple(asked.allow_hosts),
        asked.block_private_network,
        _choice(asked.scripts, SCRIPTS, "--scripts"),
        _choice(asked.downloads, DOWNLOADS, "--downloads"),
        _choice(asked.writes, WRITES, "--writes"),
        tuple(asked.allow_writes),
    )


def effective(settings: Settings, tenant: Tenant) -> Policy:
    """Returns the policy that applies, which is the stricter of the session's and the tenant's."""
    own, limits = settings.policy, tenant.limits
    network = NetworkRules(
        limits.allow_hosts,
        limits.block_private_network,
        limits.exempt_addresses,
        limits.upstream_proxy,
        own.allow_hosts,
        own.block_private_network,
    )
    # Rules that do not apply are left out, so that they need no proxy and alter no fingerprint.
    if limits.writes != "allow":
        network = replace(
            network, tenant_writes=limits.writes, tenant_allow_writes=limits.allow_writes
        )
    if own.writes != "allow":
        network = replace(network, session_writes=own.writes, session_allow_writes=own.allow_writes)
    network = proxies.added_to(network, settings, tenant)
    scripts = max(own.scripts, limits.scripts, key=SCRIPTS.index)
    downloads = max(own.downloads, limits.downloads, key=DOWNLOADS.index)
    return Policy(network, scripts, downloads, tenant.is_remote)


def require_same(asked: api.Policy, record: Record) -> None:
    """Raises OtherPolicy if StartSession asks for a policy that the existing session lacks.

    Only the options that the request sets are compared.
    """
    requested, current = own_policy_of(asked), record.settings.policy
    hosts = [set(map(HostPattern.parse, policy.allow_hosts)) for policy in (requested, current)]
    rules = [set(map(WriteRule.parse, policy.allow_writes)) for policy in (requested, current)]
    differences = {
        "--allow-host": asked.allow_hosts and hosts[0] != hosts[1],
        "--block-private-network": asked.block_private_network
        and not current.block_private_network,
        "--scripts": asked.scripts and requested.scripts != current.scripts,
        "--downloads": asked.downloads and requested.downloads != current.downloads,
        "--writes": asked.writes and requested.writes != current.writes,
        "--allow-write": (asked.writes or asked.allow_writes) and rules[0] != rules[1],
    }
    for flag, differs in differences.items():
        if differs:
            raise OtherPolicy(session=record.name, flag=flag)


def require_scripts(policy: Policy, what: str) -> None:
    """Raises unless the policy allows any script. `what` names the feature that could run one."""
    if policy.scripts != "any":
        raise ScriptsNotAllowed(what=what, scripts=policy.scripts)


def require_no_gate(policy: Policy, what: str) -> None:
    """Raises if the policy limits writes. `what` names a feature that could get round that."""
    if policy.network.gates_writes:
        raise BypassesWriteGate(what=what, writes=policy.writes)


def require_exportable_logins(tenant: Tenant, what: str) -> None:
    """Raises if the tenant's policy limits writes. `what` names a feature that gives out logins."""
    if tenant.limits.writes != "allow":
        raise LoginsNotExportable(what=what)


def check_steps(policy: Policy, steps: Iterable[Step]) -> None:
    """Raises if a step would run a script or open a local file against the policy."""
    for step in steps:
        url = (step.goto.url or step.tab.open) and normalize(step.goto.url or step.tab.open)
        if url.lower().startswith("data:"):
            require_scripts(policy, "a data: URL")
        # A `call` step runs a tool that the page offers, which is the page's own script.
        if step.HasField("call"):
            require_scripts(policy, "a page's tool")
        # `site_of` is empty unless the URL is that of a local file.
        if site_of(url):
            require_local_files(policy)


def require_local_files(policy: Policy) -> None:
    """Raises unless the policy lets the session open a local file.

    A local file can hold any script, so scripts must be allowed. The session must also have no
    `--allow-host` list (`session_hosts`), since a local file is on none of the allowed hosts.
    """
    require_scripts(policy, "a local file")
    if policy.network.session_hosts:
        raise LocalFileNotAllowed


def can_run_script(route: Route) -> bool:
    """Returns whether a route's mock response could make a page run the caller's script.

    A body can hold a script. A header other than Content-Type can redirect a request for one.
    """
    headers = {name.lower() for name in route.mock.headers} - {"content-type"}
    return bool(route.mock.body or headers)
