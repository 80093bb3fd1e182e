"""The broker's configuration: one TOML file."""

import ipaddress
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from .policy import BadRule, check_rules

FORMAT = 1
_MOST_BYTES = 1 << 20

# For a quota, 0 is no limit.
Amount = Annotated[int, msgspec.Meta(ge=0, le=1 << 31)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=86_400)]
Table = TypeVar("Table")


class BadConfig(Exception):
    """Names the key, or the line."""


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True):
    """What one tenant may use and do."""

    live_sessions: Amount = 5
    sessions: Amount = 100
    tabs: Amount = 20
    memory_mb: Amount = 4096
    disk_mb: Amount = 10_240
    calls_per_second: Amount = 50
    # Empty allows every host.
    allow_hosts: tuple[str, ...] = ()
    block_private_network: bool = True
    exempt_addresses: tuple[str, ...] = ()
    upstream_proxy: str = ""
    scripts: Literal["any", "read-only", "none"] = "any"
    downloads: Literal["allow", "ask", "deny"] = "allow"
    cdp: bool = False
    attach: bool = False
    proxy: bool = False
    # The folders, on the broker's machine, that `--extension` may name.
    extensions: tuple[str, ...] = ()


# Those of the user who runs the broker.
UNLIMITED = Limits(0, 0, 0, 0, 0, 0, block_private_network=False, cdp=True, attach=True, proxy=True)


class Host(_Table, frozen=True):
    # By default, none for a broker that serves only its own user, and by memory for a shared one.
    live_sessions: Amount | None = None
    # How long a session must have had no call, to be hibernated for another.
    idle_seconds: Seconds = 10
    queue: Amount = 100
    wait_seconds: Seconds = 20


class Tls(_Table, frozen=True):
    certificate: str
    key: str
    # With this, every client must show a certificate that it has signed.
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
    # A folder, or s3://BUCKET/PREFIX.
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

    def limits_of(self, tenant: str) -> Limits:
        return self.tenants.get(tenant, self.defaults)


def is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9_-]{1,63}", text))


def endpoint(text: str, key: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", text, re.A)
    if not found or int(found[3]) > 65_535:
        raise BadConfig(f"{key} must be HOST:PORT, such as 127.0.0.1:7443")
    return found[1] or found[2], int(found[3])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _converted(table: object, kind: type[Table], key: str) -> Table:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        where = f"{key}{inner.removesuffix('`')}".lstrip(".")
        problem = problem.replace("Object contains unknown field", "unknown key")
        raise BadConfig(f"{where}: {problem}" if where else problem) from None


def _limits(defaults: dict[str, Any], own: object, key: str) -> Limits:
    limits = _converted(defaults | _converted(own, dict[str, Any], key), Limits, key)
    try:
        check_rules(limits.allow_hosts, limits.exempt_addresses, limits.upstream_proxy)
    except BadRule as error:
        raise BadConfig(f"{key}.{error.key}: {error}") from None
    return limits


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise BadConfig("it is over the limit of 1 MiB")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise BadConfig(error.strerror) from None
    except UnicodeDecodeError:
        raise BadConfig("it is not UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadConfig(f"it is not TOML: {error}") from None


def content(path: str, key: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise BadConfig(f"{key}: cannot read {path}: {error.strerror}") from None


def etcd_endpoint(url: str) -> tuple[str, str, int]:
    """The scheme, the host and the port."""
    found = re.fullmatch(
        r"(https?)://(?:\[([\da-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?/?", url, re.A
    )
    if not found or int(found[4] or 0) > 65_535:
        raise BadConfig("fleet.etcd: give URLs such as http://127.0.0.1:2379")
    if found[1] == "http" and not is_loopback(found[2] or found[3]):
        raise BadConfig("fleet.etcd: off loopback, a URL must be https")
    return found[1], found[2] or found[3], int(found[4] or 2379)


def _beside(folder: Path, name: str) -> str:
    return name and str(folder / Path(name).expanduser())


def _fleet(fleet: Fleet, folder: Path) -> Fleet:
    urls = fleet.etcd.split(",") if isinstance(fleet.etcd, str) else fleet.etcd
    urls = tuple(url.strip() for url in urls)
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
    for one, other in pairs:
        if bool(getattr(fleet, one)) != bool(getattr(fleet, other)):
            raise BadConfig(f"fleet.{one} and fleet.{other} go together")
    if "://" in fleet.store and not fleet.store.startswith("s3://"):
        raise BadConfig("fleet.store: give a folder, or s3://BUCKET/PREFIX")
    paths = [*_FLEET_FILES, *["store"] * ("://" not in fleet.store)]
    beside = {key: _beside(folder, getattr(fleet, key)) for key in paths}
    return msgspec.structs.replace(fleet, etcd=urls, **beside)


def load(path: Path | None, listen: str = "", etcd: str = "") -> Config:
    """`listen` and `etcd` take the places of the file's."""
    table = _read(path) if path else {}
    if table.get("format", FORMAT) != FORMAT:
        raise BadConfig(f"format: this browserd reads only {FORMAT}")
    if etcd:
        table["fleet"] = _converted(table.get("fleet", {}), dict[str, Any], "fleet") | {
            "etcd": etcd
        }
    defaults = table.pop("defaults", {})
    tenants = _converted(table.pop("tenants", {}), dict[str, Any], "tenants")
    for name in tenants:
        if not is_name(name):
            raise BadConfig(f"tenants.{name!r}: a name is 1 to 63 letters, digits, - and _")
    config = msgspec.structs.replace(
        _converted(table | ({"listen": listen} if listen else {}), Config, ""),
        defaults=_limits({}, defaults, "defaults"),
        tenants={name: _limits(defaults, own, f"tenants.{name}") for name, own in tenants.items()},
    )
    if config.metrics:
        endpoint(config.metrics, "metrics")
    if config.listen and not is_loopback(endpoint(config.listen, "listen")[0]) and not config.tls:
        raise BadConfig("listen: off loopback, a config must give tls.certificate and tls.key")
    folder = path.parent if path else Path()
    if config.tls:
        beside = (_beside(folder, name) for name in msgspec.structs.astuple(config.tls))
        config = msgspec.structs.replace(config, tls=Tls(*beside))
    if config.fleet:
        if not config.listen:
            raise BadConfig("a broker in a fleet needs --listen, or listen in its config")
        config = msgspec.structs.replace(config, fleet=_fleet(config.fleet, folder))
    return config
