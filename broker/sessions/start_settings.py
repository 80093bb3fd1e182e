"""Turns a request to start a session into its settings, and says which of those are allowed."""

import base64
import contextlib
import os
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import orjson

from browserd.v1.session_pb2 import Attach, StartSessionRequest

from ..chromium.command import CALLER_VARIABLES, DEFAULT_VIEWPORT
from ..errors import BadRequest
from ..errors.attaching import NotWhileAttached
from ..errors.policy import OptionNotAllowed, OtherPolicy
from ..page.reporting.grammar import inline
from . import emulating, policies, proxies
from .records import Attachment, Record, Settings
from .tenant import Tenant

_IDLE_SECONDS = 30 * 60
_EXPIRE_SECONDS = 30 * 24 * 3600
_MOST_SCRIPT_BYTES = 1 << 20
_MOST_AUTHORITIES = 500
_MOST_EXTENSIONS = 50
_MOST_ATTACH_BYTES = 32 << 10
_MAX_PROJECT_BYTES = 200
_FLAGS = {
    "attach": "--attach",
    "proxy": "--proxy",
    "proxy_bypass": "--proxy-bypass",
    "trusted_cas": "--trust-ca",
    "insecure": "--insecure",
    "extensions": "--extension",
    "init_scripts": "--init-script",
    "passkeys": "--passkeys",
}


def _attachment(asked: Attach) -> Attachment:
    emulating.check_headers(headers := dict(asked.headers))
    with contextlib.suppress(ValueError):
        parts = urlsplit(url := asked.url.strip())
        is_url = parts.scheme in ("http", "https", "ws", "wss") and parts.hostname
        is_plain = url.isascii() and url.isprintable() and " " not in url
        if is_url and is_plain and parts.port != 0 and asked.ByteSize() < _MOST_ATTACH_BYTES:
            return Attachment(url, headers)
    # It is not repeated, since it may hold a secret.
    raise BadRequest(problem="--attach takes a port, or an http, https, ws or wss URL")


def _authority(certificate: bytes) -> str:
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
    if tenant.is_remote and request.headed:
        raise BadRequest(problem="a shared broker shows no windows, so leave out --headed")
    if sum(len(script.encode()) for script in request.init_scripts) > _MOST_SCRIPT_BYTES:
        raise BadRequest(problem="the init scripts are over their limit of 1 MiB in all")
    if len(request.trusted_cas) > _MOST_AUTHORITIES or len(request.extensions) > _MOST_EXTENSIONS:
        limits = f"{_MOST_AUTHORITIES} authorities and {_MOST_EXTENSIONS} extensions"
        raise BadRequest(problem=f"a session can have {limits}")
    # With none, the page fills a real window, whatever size a person makes it.
    viewport = None if request.headed or request.HasField("attach") else DEFAULT_VIEWPORT
    if request.HasField("viewport"):
        viewport = request.viewport.width, request.viewport.height
        emulating.check_viewport(request.viewport)
    # They choose a program to run.
    variables = {} if tenant.is_remote else dict(request.environment.variables)
    proxy, bypass = proxies.asked_for(request.proxy)
    return Settings(
        variables={name: variables[name] for name in CALLER_VARIABLES & variables.keys()},
        headed=request.headed,
        viewport=viewport,
        profile=request.profile,
        idle_seconds=request.idle_seconds if request.HasField("idle_seconds") else _IDLE_SECONDS,
        expire_seconds=request.expire_seconds
        if request.HasField("expire_seconds")
        else _EXPIRE_SECONDS,
        policy=policies.own_of(request.policy),
        attach=_attachment(request.attach) if request.HasField("attach") else None,
        proxy=proxy,
        proxy_bypass=bypass,
        trusted_cas=tuple(map(_authority, request.trusted_cas)),
        insecure=request.insecure,
        extensions=tuple(dict.fromkeys(request.extensions)),
        init_scripts=tuple(request.init_scripts),
        passkeys=request.passkeys,
        project=project_of(request),
    )


def require_same(request: StartSessionRequest, record: Record, tenant: Tenant) -> None:
    """For a start of a session that is there. What is not asked for does not matter."""
    policies.require_same(request.policy, record)
    wanted = settings_of(request, tenant)
    for name, flag in _FLAGS.items():
        if getattr(wanted, name) and getattr(wanted, name) != getattr(record.settings, name):
            raise OtherPolicy(session=record.name, flag=flag)


def not_applied(request: StartSessionRequest, record: Record) -> list[str]:
    """The flags that `require_same` lets pass, and that the session differs from."""
    held, emulated = record.settings, record.overrides()[0].viewport
    viewport = (emulated.width, emulated.height) if emulated.width else held.viewport
    asked = request.viewport.width, request.viewport.height
    differences = {
        "--headed": request.headed and not held.headed,
        "--viewport": request.HasField("viewport") and asked != viewport,
        "--idle": request.HasField("idle_seconds") and request.idle_seconds != held.idle_seconds,
        "--expire": request.HasField("expire_seconds")
        and request.expire_seconds != held.expire_seconds,
        "settings_of": request.settings_of not in ("", record.name),
    }
    return [flag for flag, differs in differences.items() if differs]


def require_allowed(settings: Settings, tenant: Tenant) -> None:
    """Before each launch, since a tenant's limits may have changed."""
    limits, policy = tenant.limits, policies.effective(settings, tenant)
    for name in ("attach", "proxy"):
        if getattr(settings, name) and not getattr(limits, name):
            raise OptionNotAllowed(option=_FLAGS[name], setting=f"{name} = true")
    if settings.attach:
        _require_attachable(settings, tenant)
    if settings.init_scripts:
        policies.require_scripts(policy, "--init-script")
    for folder in settings.extensions:
        if tenant.is_remote and folder not in limits.extensions:
            raise OptionNotAllowed(option="that --extension", setting="extensions = [FOLDER]")
        if not tenant.is_remote:
            policies.require_scripts(policy, "--extension")
        _check_extension(folder, policy.network.is_restricted)


def _require_attachable(settings: Settings, tenant: Tenant) -> None:
    own, limits = settings.policy, tenant.limits
    refusals = {
        "only a browser that browserd launches can be kept to it": {
            "--allow-host": own.allow_hosts,
            "--block-private-network": own.block_private_network,
            "--downloads": own.downloads != "allow",
            "the tenant's allow_hosts": limits.allow_hosts,
            "the tenant's rule for downloads": limits.downloads != "allow",
        },
        "that browser keeps its own data": {
            "--profile": settings.profile,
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
    manifest = Path(folder, "manifest.json")
    if not (os.path.isabs(folder) and os.path.isfile(manifest)):
        problem = (
            f"--extension takes an unpacked extension, and {inline(folder)} has no manifest.json"
        )
        raise BadRequest(problem=problem)
    if not has_network_rules:
        return
    # An extension's choice of proxy wins over the command line's.
    with contextlib.suppress(OSError, ValueError, AttributeError, TypeError):
        declared = orjson.loads(manifest.read_text("utf-8-sig"))
        if "proxy" not in declared.get("permissions", []):
            return
    raise BadRequest(
        problem=f"under a network policy, the manifest of {inline(folder)} must be plain JSON "
        "that does not ask for the `proxy` permission"
    )
