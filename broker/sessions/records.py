"""What a broker must know to adopt, or bring back, a session that another one started."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from google.protobuf.json_format import ParseDict, ParseError

from browserd.v1.control_pb2 import Emulation, Route

from ..cdp.connection import Json
from ..chromium.launch import Keeper, Process
from ..policy import DOWNLOADS, SCRIPTS, BadRule, check_rules
from . import files

FORMAT = 1
FILE = "record.json"


@dataclass(frozen=True)
class OwnPolicy:
    """What the session was started with. Its tenant's may change, and so is not stored."""

    allow_hosts: tuple[str, ...] = ()
    block_private_network: bool = False
    scripts: str = "any"
    downloads: str = "allow"


@dataclass(frozen=True)
class Attachment:
    """Where somebody else's browser is. Both may hold secrets."""

    url: str
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def address(self) -> str:
        """Which can be shown."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


@dataclass(frozen=True)
class Settings:
    # The caller's choice of browser, display and proxy.
    variables: dict[str, str] = field(default_factory=dict)
    headed: bool = False
    viewport: tuple[int, int] | None = None
    profile: str = ""
    # 0 for never.
    idle_seconds: int = 0
    expire_seconds: int = 0
    policy: OwnPolicy = OwnPolicy()
    attach: Attachment | None = None
    proxy: str = ""
    proxy_bypass: tuple[str, ...] = ()
    # In DER and base64.
    trusted_cas: tuple[str, ...] = ()
    insecure: bool = False
    extensions: tuple[str, ...] = ()
    init_scripts: tuple[str, ...] = ()
    passkeys: bool = False
    # What the caller gave for the project that it started the session from, if anything.
    project: str = ""


@dataclass(frozen=True)
class Record:
    name: str
    settings: Settings
    hook_name: str
    # Whether its first start ever finished.
    started: bool = False
    keeper: Keeper | None = None
    # None until a browser is ready for calls, with its checkpoint restored.
    browser: Process | None = None
    hibernated: bool = False
    # When it was found to have no browser, in seconds since the epoch.
    down_since: float = 0
    # No number from here up has been given out.
    free_number: int = 1
    # Tab numbers, by target id.
    tabs: dict[str, int] = field(default_factory=dict)
    next_tab: int = 1
    current_tab: int = 0
    # The API's Emulation and Routes, in their JSON form.
    emulation: Json = field(default_factory=dict)
    routes: list[Json] = field(default_factory=list)
    # The sites of the local pages that were opened, and whether each one's folder is shared.
    local_sites: dict[str, bool] = field(default_factory=dict)
    # In a fleet, what makes this copy the session's true one, for as long as etcd names it.
    claim: str = ""
    # The id of an attached browser's context, which a browser has for one run.
    attached_context: str = ""
    # An earlier release set this for secrets that only its processes held.
    has_secrets: bool = False
    # `stored_secrets` writes this, encrypted.
    sealed_secrets: str = ""

    def portable(self) -> "Record":
        """Without what means something only on this machine."""
        return dataclasses.replace(self, keeper=None, browser=None, tabs={}, current_tab=0)

    def overrides(self) -> tuple[Emulation, list[Route]]:
        routes = [ParseDict(route, Route()) for route in self.routes]
        return ParseDict(self.emulation, Emulation()), routes


def encode(record: Record) -> bytes:
    return files.encode(FORMAT, dataclasses.asdict(record))


def load(folder: Path) -> Record:
    return _of(files.read(folder / FILE, FORMAT))


def decode(data: bytes) -> Record:
    return _of(files.decode(data, FORMAT))


def _of(fields: Json) -> Record:
    try:
        record = msgspec.convert(fields, Record)
        record.overrides()
        policy = record.settings.policy
        check_rules(policy.allow_hosts)
        if policy.scripts not in SCRIPTS or policy.downloads not in DOWNLOADS:
            raise ValueError(policy)
        return record
    except (ValueError, TypeError, ParseError, BadRule) as error:
        raise files.Unreadable("it is damaged") from error
