"""Turns a request to start a session into its settings, and says which of those are allowed."""

import base64
import contextlib
import os
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from browserd.v1.session_pb2 import Attach, StartSessionRequest

from ...chromium.command import CALLER_VARIABLES, DEFAULT_VIEWPORT
from ...decoding import decode
from ...errors import BadRequest
from ...errors.attaching import NotWhileAttached
from ...errors.policy import OptionNotAllowed, OtherPolicy
from ...page.reporting.grammar import inline
from ..persistence.records import Attachment, Record, Settings
from . import emulating, policies, proxies
from .tenant import Tenant

_IDLE_SECONDS = 30 * 60
_EXPIRE_SECONDS = 30 * 24 * 3600
_MAX_SCRIPT_BYTES = 1 << 20
_MAX_AUTHORITIES = 500
_MAX_EXTENSIONS = 50
_MAX_ATTACH_BYTES = 32 << 10
_MAX_PROJECT_BYTES = 200
# The settings that must match when StartSession finds the session already there, with their flags.
_FLAGS = {
    "from_profile": "--from-profile",
    "attach": "--attach",
    "proxy": "--proxy",
    "proxy_bypass": "--proxy-bypass",
    "trusted_cas": "--trust-ca",
    "insecure": "--insecure",
    "extensions": "--extension",
    "init_scripts": "--init-script",
    "passkeys": "--passkeys",
}


def _parse_attachment(asked: Attach) -> Attachment:
    """Checks the URL and the headers of `--attach`, and returns them in their stored form."""
    emulating.check_headers(headers := dict(asked.headers))
    with contextlib.suppress(ValueError):
        parts = urlsplit(url := asked.url.strip())
        is_url = parts.scheme in ("http", "https", "ws", "wss") and parts.hostname
        is_plain = url.isascii() and url.isprintable() and " " not in url
        if is_url and is_plain and parts.port != 0 and asked.ByteSize() < _MAX_ATTACH_BYTES:
            return Attachment(url, headers)
    # The error does not repeat the URL, since it may hold a secret.
    raise BadRequest(problem="--attach takes a port, or an http, https, ws or wss URL")


def _encode_certificate(certificate: bytes) -> str:
    """Returns a DER certificate in base64, or raises BadRequest if it is not one."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificate)
    except (ssl.SSLError, ValueError):
        raise BadRequest(problem="--trust-ca takes certificates, in PEM or DER") from None
    return base64.b64encode(certificate).decode()


def project_of(request: StartSessionRequest) -> str:
    if len(request.project.encode()) > _MAX_PROJECT_BYTES:
        raise BadRequest(problem=f"a project is named by up to {_MAX_PROJECT_BYTES} bytes")
    return request.project


def settings_of(request: StartSessionRequest, tenant: Tenant) -> Settings:
    """Checks a request to start a session, and returns its settings."""
    if tenant.is_remote and request.headed:
        raise BadRequest(problem="a shared broker shows no windows, so leave out --headed")
    if sum(len(script.encode()) for script in request.init_scripts) > _MAX_SCRIPT_BYTES:
        raise BadRequest(problem="the init scripts are over their limit of 1 MiB in all")
    if len(request.trusted_cas) > _MAX_AUTHORITIES or len(request.extensions) > _MAX_EXTENSIONS:
        limits = f"{_MAX_AUTHORITIES} authorities and {_MAX_EXTENSIONS} extensions"
        raise BadRequest(problem=f"a session can have {limits}")
    if request.profile and request.from_profile:
        raise BadRequest(problem="--profile and --from-profile do not go together")
    policy = policies.own_policy_of(request.policy)
    if policy.allow_writes and policy.writes == tenant.limits.writes == "allow":
        raise BadRequest(problem="--allow-write goes with --writes ask or --writes deny")
    # With no viewport, the page fills a real window, whatever size a person makes it.
    viewport = None if request.headed or request.HasField("attach") else DEFAULT_VIEWPORT
    if request.HasField("viewport"):
        viewport = request.viewport.width, request.viewport.height
        emulating.check_viewport(request.viewport)
    # A remote tenant's variables are ignored, since they choose a program to run.
    variables = {} if tenant.is_remote else dict(request.environment.variables)
    proxy, bypass = proxies.parse_request(request.proxy)
    return Settings(
        variables={name: variables[name] for name in CALLER_VARIABLES & variables.keys()},
        headed=request.headed,
        viewport=viewport,
        profile=request.profile,
        from_profile=request.from_profile,
        idle_seconds=request.idle_seconds if request.HasField("idle_seconds") else _IDLE_SECONDS,
        expire_seconds=request.expire_seconds
        if request.HasField("expire_seconds")
        else _EXPIRE_SECONDS,
        policy=policy,
        attach=_parse_attachment(request.attach) if request.HasField("attach") else None,
        proxy=proxy,
        proxy_bypass=bypass,
        trusted_cas=tuple(map(_encode_certificate, request.trusted_cas)),
        insecure=request.insecure,
        extensions=tuple(dict.fromkeys(request.extensions)),
        init_scripts=tuple(request.init_scripts),
        passkeys=request.passkeys,
        project=project_of(request),
    )


def require_same(request: StartSessionRequest, record: Record, tenant: Tenant) -> None:
    """Raises OtherPolicy if StartSession asks for a setting that the existing session lacks.

    Only the options that the request sets are compared.
    """
    policies.require_same(request.policy, record)
    requested = settings_of(request, tenant)
    for name, flag in _FLAGS.items():
        if getattr(requested, name) and getattr(requested, name) != getattr(record.settings, name):
            raise OtherPolicy(session=record.name, flag=flag)


def not_applied(request: StartSessionRequest, record: Record) -> list[str]:
    """Returns the request's flags that an existing session ignores, if they differ from its own."""
    current, emulated = record.settings, record.overrides()[0].viewport
    viewport = (emulated.width, emulated.height) if emulated.width else current.viewport
    asked = request.viewport.width, request.viewport.height
    differences = {
        "--headed": request.headed and not current.headed,
        "--viewport": request.HasField("viewport") and asked != viewport,
        "--idle": request.HasField("idle_seconds") and request.idle_seconds != current.idle_seconds,
        "--expire": request.HasField("expire_seconds")
        and request.expire_seconds != current.expire_seconds,
        "settings_of": request.settings_of not in ("", record.name),
    }
    return [flag for flag, differs in differences.items() if differs]


def require_allowed(settings: Settings, tenant: Tenant) -> None:
    """Raises if the tenant's limits forbid a setting. They may change, so each launch checks."""
    limits, policy = tenant.limits, policies.effective(settings, tenant)
    for name in ("attach", "proxy"):
        if getattr(settings, name) and not getattr(limits, name):
            raise OptionNotAllowed(option=_FLAGS[name], setting=f"{name} = true")
    if settings.attach:
        _require_attachable(settings, tenant)
    if settings.init_scripts:
        policies.require_scripts(policy, "--init-script")
    for folder in settings.extensions:
        policies.require_no_gate(policy, "--extension")
        if tenant.is_remote and folder not in limits.extensions:
            raise OptionNotAllowed(option="that --extension", setting="extensions = [FOLDER]")
        if not tenant.is_remote:
            policies.require_scripts(policy, "--extension")
        _check_extension(folder, policy.network.is_restricted)


def _require_attachable(settings: Settings, tenant: Tenant) -> None:
    """Raises NotWhileAttached if a setting or a tenant's limit cannot go with `--attach`."""
    own, limits = settings.policy, tenant.limits
    refusals = {
        "only a browser that browserd launches can be kept to it": {
            "--allow-host": own.allow_hosts,
            "--block-private-network": own.block_private_network,
            "--downloads": own.downloads != "allow",
            "the tenant's allow_hosts": limits.allow_hosts,
            "the tenant's rule for downloads": limits.downloads != "allow",
            "--writes": own.writes != "allow",
            "the owner's rule for writes": limits.writes != "allow",
            "the owner's block_private_network": limits.block_private_network
            and not tenant.is_remote,
        },
        "that browser keeps its own data": {
            "--profile": settings.profile,
            "--from-profile": settings.from_profile,
            "--passkeys": settings.passkeys,
        },
        "that browser is already running, with its own settings": {
            "--headed": settings.headed,
            **{
                _FLAGS[name]: getattr(settings, name)
                for name in ("proxy", "trusted_cas", "insecure", "extensions")
            },
        },
    }
    for reason, options in refusals.items():
        for option in filter(options.get, options):
            raise NotWhileAttached(what=option, reason=reason)


def _check_extension(folder: str, has_network_rules: bool) -> None:
    """Raises BadRequest unless the folder is an extension that cannot evade the network rules."""
    manifest = Path(folder, "manifest.json")
    if not (os.path.isabs(folder) and os.path.isfile(manifest)):
        problem = (
            f"--extension takes an unpacked extension, and {inline(folder)} has no manifest.json"
        )
        raise BadRequest(problem=problem)
    if not has_network_rules:
        return
    # An extension's choice of proxy wins over the command line's.
    with contextlib.suppress(OSError, ValueError, AttributeError, TypeError, RecursionError):
        declared = msgspec.json.decode(decode(manifest.read_bytes()))
        if "proxy" not in declared.get("permissions", []):
            return
    raise BadRequest(
        problem=f"under a network policy, the manifest of {inline(folder)} must be plain JSON "
        "that does not ask for the `proxy` permission"
    )
