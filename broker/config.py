"""The broker's configuration, and the policy of the user who runs it: a TOML file each."""

import ipaddress
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from .decoding import decode
from .policy import BadRule, check_rules
from .write_rules import check_write_rules

FORMAT = 1
POLICY_FILE = "policy.toml"
_MAX_BYTES = 1 << 20

# For a quota, 0 is no limit.
Amount = Annotated[int, msgspec.Meta(ge=0, le=1 << 31)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=86_400)]
Table = TypeVar("Table")


class BadConfig(Exception):
    """The configuration is invalid. The message names the key or the line."""


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True):
    """What one tenant may use and do. docs/sharing.md and docs/policy.md describe the keys."""

    live_sessions: Amount = 5
    sessions: Amount = 100
    tabs: Amount = 20
    memory_mb: Amount = 4096
    disk_mb: Amount = 10_240
    calls_per_second: Amount = 50
    # One core is 100.
    cpu_percent: Amount = 0
    # An empty list allows every host.
    allow_hosts: tuple[str, ...] = ()
    block_private_network: bool = True
    exempt_addresses: tuple[str, ...] = ()
    upstream_proxy: str = ""
    scripts: Literal["any", "read-only", "none"] = "any"
    downloads: Literal["allow", "ask", "deny"] = "allow"
    writes: Literal["allow", "ask", "deny"] = "allow"
    allow_writes: tuple[str, ...] = ()
    cdp: bool = False
    attach: bool = False
    proxy: bool = False
    # The folders, on the broker's machine, that `--extension` may name.
    extensions: tuple[str, ...] = ()


# These are the limits of the user who runs the broker, of which POLICY_FILE can set `_POLICY_KEYS`.
UNLIMITED = Limits(0, 0, 0, 0, 0, 0, block_private_network=False, cdp=True, attach=True, proxy=True)
_POLICY_KEYS = """allow_hosts block_private_network exempt_addresses upstream_proxy scripts
    downloads writes allow_writes cdp attach proxy""".split()  # noqa: SIM905


class Host(_Table, frozen=True):
    """How many browsers the machine runs, how calls wait for one, and how they are confined."""

    # By default there is no limit, except on a shared broker, where it depends on memory.
    live_sessions: Amount | None = None
    # How long a session must have had no call, to be hibernated for another.
    idle_seconds: Seconds = 10
    queue: Amount = 100
    wait_seconds: Seconds = 20
    # Whether tenants' browsers are confined, if the machine can do that.
    walls: bool = True
    # Whether a tenant may have raw CDP even if they are not.
    cdp_without_walls: bool = False


class Tls(_Table, frozen=True):
    certificate: str
    key: str
    # If this authority is set, every client must show a certificate that it has signed.
    client_ca: str = ""


class Fleet(_Table, frozen=True):
    etcd: tuple[str, ...] | str = ()
    etcd_ca: str = ""
    etcd_certificate: str = ""
    etcd_key: str = ""
    etcd_user: str = ""
    etcd_password_file: str = ""
    # Fleets of different names can share an etcd.
    name: str = "browserd"
    lease_seconds: Annotated[int, msgspec.Meta(ge=4, le=3600)] = 20
    # The host at which other brokers reach this one, and its port for them; 0 for any.
    advertise: str = ""
    peer_port: Annotated[int, msgspec.Meta(ge=0, le=65_535)] = 0
    # The store is a folder, or s3://BUCKET/PREFIX.
    store: str = ""
    store_endpoint: str = ""
    store_key_file: str = ""


_FLEET_FILES = ("etcd_ca", "etcd_certificate", "etcd_key", "etcd_password_file", "store_key_file")


class Config(_Table, frozen=True):
    format: int = FORMAT
    listen: str = ""
    metrics: str = ""
    tls: Tls | None = None
    fleet: Fleet | None = None
    host: Host = Host()
    defaults: Limits = Limits()
    tenants: dict[str, Limits] = {}
    # The file that this was read from, if any. `load` sets it, and it is not a key in that file.
    path: str = ""

    def private_paths(self) -> list[str]:
        """Returns the path of this config, and of each file or folder that it names."""
        paths = [self.path, *(msgspec.structs.astuple(self.tls) if self.tls else ())]
        if self.fleet:
            paths += [getattr(self.fleet, key) for key in (*_FLEET_FILES, "store")]
        return [path for path in paths if path]

    def limits_of(self, tenant: str) -> Limits:
        return self.tenants.get(tenant, self.defaults)


def is_name(text: str) -> bool:
    """Returns whether the text is valid as the name of a tenant or a fleet."""
    return bool(re.fullmatch(r"[A-Za-z0-9_-]{1,63}", text))


def endpoint(text: str, key: str) -> tuple[str, int]:
    """Parses HOST:PORT. `key` names the setting in an error."""
    found = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", text, re.A)
    if not found or int(found[3]) > 65_535:
        raise BadConfig(f"{key} must be HOST:PORT, such as 127.0.0.1:7443")
    return found[1] or found[2], int(found[3])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _convert(table: object, kind: type[Table], key: str) -> Table:
    """Converts a TOML table to `kind`, or raises BadConfig with the key that is wrong."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        where = f"{key}{inner.removesuffix('`')}".lstrip(".")
        problem = problem.replace("Object contains unknown field", "unknown key")
        raise BadConfig(f"{where}: {problem}" if where else problem) from None


def _parse_limits(defaults: dict[str, Any], overrides: object, key: str) -> Limits:
    """Returns the defaults with a table's overrides applied, having checked its rules."""
    limits = _convert(defaults | _convert(overrides, dict[str, Any], key), Limits, key)
    try:
        check_rules(limits.allow_hosts, limits.exempt_addresses, limits.upstream_proxy)
        check_write_rules(limits.allow_writes)
    except BadRule as error:
        raise BadConfig(f"{key}.{error.key}: {error}".lstrip(".")) from None
    return limits


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise BadConfig("it is over the limit of 1 MiB")
        return tomllib.loads(decode(data))
    except OSError as error:
        raise BadConfig(error.strerror) from None
    except UnicodeDecodeError:
        raise BadConfig("it is not UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadConfig(f"it is not TOML: {error}") from None


def load_policy(home: Path) -> Limits:
    """Returns the limits of the user who runs the broker, as the home's policy file sets them."""
    if not os.path.lexists(path := home / POLICY_FILE):
        return UNLIMITED
    try:
        table = _read_toml(path)
        if table.pop("format", FORMAT) != FORMAT:
            raise BadConfig(f"format: this browserd reads only {FORMAT}")
        if unknown := [key for key in table if key not in _POLICY_KEYS]:
            raise BadConfig(f"unknown key {unknown[0]!r}")
        limits = _parse_limits(msgspec.structs.asdict(UNLIMITED), table, "")
        if limits.allow_writes and "writes" not in table:
            raise BadConfig('allow_writes goes with writes = "ask" or "deny"')
    except BadConfig as error:
        raise BadConfig(f"{path}: {error}") from None
    return limits


def read_configured_file(path: str, key: str) -> bytes:
    """Returns the bytes of the file that the setting `key` names, or raises BadConfig."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise BadConfig(f"{key}: cannot read {path}: {error.strerror}") from None


def etcd_endpoint(url: str) -> tuple[str, str, int]:
    """Checks an etcd URL, and returns its scheme, host and port."""
    found = re.fullmatch(
        r"(https?)://(?:\[([\da-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?/?", url, re.A
    )
    if not found or int(found[4] or 0) > 65_535:
        raise BadConfig("fleet.etcd: give URLs such as http://127.0.0.1:2379")
    if found[1] == "http" and not is_loopback(found[2] or found[3]):
        raise BadConfig("fleet.etcd: off loopback, a URL must be https")
    return found[1], found[2] or found[3], int(found[4] or 2379)


def _resolve_path(folder: Path, name: str) -> str:
    """Returns a path resolved against the config's folder. An empty name stays empty."""
    return name and str(folder / Path(name).expanduser())


def _checked_fleet(fleet: Fleet, folder: Path) -> Fleet:
    """Checks the fleet's settings, and returns them with the URLs split and the paths resolved."""
    urls = fleet.etcd.split(",") if isinstance(fleet.etcd, str) else fleet.etcd
    urls = tuple(url.strip() for url in urls)
    # With no URL, checking "" raises the error that asks for one.
    for url in urls or [""]:
        etcd_endpoint(url)
    if not is_name(fleet.name):
        raise BadConfig("fleet.name: a name is 1 to 63 letters, digits, - and _")
    if fleet.advertise and not re.fullmatch(
        r"[\w.-]+|[\da-fA-F]*(:[\da-fA-F.]*){2,}", fleet.advertise
    ):
        raise BadConfig("fleet.advertise: give a host's name or address, with no port")
    pairs = (
        ("etcd_certificate", "etcd_key"),
        ("etcd_user", "etcd_password_file"),
        ("store", "store_key_file"),
    )
    for first, second in pairs:
        if bool(getattr(fleet, first)) != bool(getattr(fleet, second)):
            raise BadConfig(f"fleet.{first} and fleet.{second} go together")
    if "://" in fleet.store and not fleet.store.startswith("s3://"):
        raise BadConfig("fleet.store: give a folder, or s3://BUCKET/PREFIX")
    paths = list(_FLEET_FILES)
    if "://" not in fleet.store:
        paths.append("store")
    resolved = {key: _resolve_path(folder, getattr(fleet, key)) for key in paths}
    return msgspec.structs.replace(fleet, etcd=urls, **resolved)


def load(path: Path | None, listen: str = "", etcd: str = "") -> Config:
    """Reads and checks the configuration. `listen` and `etcd`, if given, override the file's."""
    table = _read_toml(path) if path else {}
    if table.get("format", FORMAT) != FORMAT:
        raise BadConfig(f"format: this browserd reads only {FORMAT}")
    if "path" in table:
        raise BadConfig("unknown key `path`")
    if etcd:
        table["fleet"] = _convert(table.get("fleet", {}), dict[str, Any], "fleet") | {"etcd": etcd}
    defaults = table.pop("defaults", {})
    tenants = _convert(table.pop("tenants", {}), dict[str, Any], "tenants")
    for name in tenants:
        if not is_name(name):
            raise BadConfig(f"tenants.{name!r}: a name is 1 to 63 letters, digits, - and _")
    config = msgspec.structs.replace(
        _convert(table | ({"listen": listen} if listen else {}), Config, ""),
        path=str(path or ""),
        defaults=_parse_limits({}, defaults, "defaults"),
        tenants={
            name: _parse_limits(defaults, overrides, f"tenants.{name}")
            for name, overrides in tenants.items()
        },
    )
    if config.metrics:
        endpoint(config.metrics, "metrics")
    if config.listen and not is_loopback(endpoint(config.listen, "listen")[0]) and not config.tls:
        raise BadConfig("listen: off loopback, a config must give tls.certificate and tls.key")
    folder = path.parent if path else Path()
    if config.tls:
        resolved = (_resolve_path(folder, name) for name in msgspec.structs.astuple(config.tls))
        config = msgspec.structs.replace(config, tls=Tls(*resolved))
    if config.fleet:
        if not config.listen:
            raise BadConfig("a broker in a fleet needs --listen, or listen in its config")
        config = msgspec.structs.replace(config, fleet=_checked_fleet(config.fleet, folder))
    return config
