"""A session's own policy, and what it comes to under its tenant's."""

from collections.abc import Iterable

from browserd.v1 import session_pb2 as api
from browserd.v1.act_pb2 import Step
from browserd.v1.control_pb2 import Route

from ..actions.urls import normalize
from ..errors import BadRequest
from ..errors.policy import LocalFileNotAllowed, OtherPolicy, ScriptsNotAllowed
from ..page.network.local_files import site_of
from ..policy import DOWNLOADS, SCRIPTS, BadRule, HostPattern, NetworkRules, Policy, check_rules
from . import proxies
from .records import OwnPolicy, Record, Settings
from .tenant import Tenant


def _choice(number: int, choices: tuple[str, ...], flag: str) -> str:
    """The API's enums list the same choices in the same order, after one for none."""
    if not 0 <= number <= len(choices):
        raise BadRequest(problem=f"this broker knows only {flag} {'|'.join(choices)}")
    return choices[max(0, number - 1)]


def own_of(asked: api.Policy) -> OwnPolicy:
    try:
        check_rules(asked.allow_hosts)
    except BadRule as error:
        raise BadRequest(problem=f"--allow-host: {error}") from None
    return OwnPolicy(
        tuple(asked.allow_hosts),
        asked.block_private_network,
        _choice(asked.scripts, SCRIPTS, "--scripts"),
        _choice(asked.downloads, DOWNLOADS, "--downloads"),
    )


def effective(settings: Settings, tenant: Tenant) -> Policy:
    own, limits = settings.policy, tenant.limits
    network = NetworkRules(
        limits.allow_hosts,
        limits.block_private_network,
        limits.exempt_addresses,
        limits.upstream_proxy,
        own.allow_hosts,
        own.block_private_network,
    )
    scripts = max(own.scripts, limits.scripts, key=SCRIPTS.index)
    downloads = max(own.downloads, limits.downloads, key=DOWNLOADS.index)
    return Policy(proxies.added_to(network, settings), scripts, downloads, tenant.is_remote)


def require_same(asked: api.Policy, record: Record) -> None:
    """For a start of a session that is there. What is not asked for does not matter."""
    wanted, held = own_of(asked), record.settings.policy
    hosts = [set(map(HostPattern.parse, one.allow_hosts)) for one in (wanted, held)]
    differences = {
        "--allow-host": asked.allow_hosts and hosts[0] != hosts[1],
        "--block-private-network": asked.block_private_network and not held.block_private_network,
        "--scripts": asked.scripts and wanted.scripts != held.scripts,
        "--downloads": asked.downloads and wanted.downloads != held.downloads,
    }
    for flag, differs in differences.items():
        if differs:
            raise OtherPolicy(session=record.name, flag=flag)


def require_scripts(policy: Policy, what: str) -> None:
    """`what` is a way to run any script."""
    if policy.scripts != "any":
        raise ScriptsNotAllowed(what=what, scripts=policy.scripts)


def check_steps(policy: Policy, steps: Iterable[Step]) -> None:
    for step in steps:
        url = (step.goto.url or step.tab.open) and normalize(step.goto.url or step.tab.open)
        if url.lower().startswith("data:"):
            require_scripts(policy, "a data: URL")
        if step.HasField("call"):
            require_scripts(policy, "a page's tool")
        if site_of(url):
            require_local_files(policy)


def require_local_files(policy: Policy) -> None:
    require_scripts(policy, "a local file")
    if policy.network.session_hosts:
        raise LocalFileNotAllowed


def can_run_script(route: Route) -> bool:
    """A header can, by redirecting a page's script."""
    headers = {name.lower() for name in route.mock.headers} - {"content-type"}
    return bool(route.mock.body or headers)
