"""A session's record: what a broker needs to adopt or restore a session that another started."""

import contextlib
import dataclasses
import math
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from google.protobuf.json_format import ParseDict, ParseError

from browserd.v1 import session_pb2
from browserd.v1.control_pb2 import Emulation, Route

from ...cdp.connection import Json
from ...chromium.launch import Keeper, Process
from ...policy import DOWNLOADS, SCRIPTS, WRITES, BadRule, check_rules
from ...write_rules import check_write_rules
from . import files

FORMAT = 1
# A session that limits writes has this format. An earlier release refuses it, and so cannot wake
# the session without its gate.
_FORMAT_WITH_GATE = 2
FILE = "record.json"


@dataclass(frozen=True)
class OwnPolicy:
    """The policy that the session was started with. Its tenant's may change, so is not stored."""

    allow_hosts: tuple[str, ...] = ()
    block_private_network: bool = False
    scripts: str = "any"
    downloads: str = "allow"
    writes: str = "allow"
    allow_writes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attachment:
    """Says how to reach somebody else's browser. Both fields may hold secrets."""

    url: str
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def address(self) -> str:
        """The host and port alone, which are safe to show."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


@dataclass(frozen=True)
class Settings:
    # The caller's choice of browser, display and proxy.
    variables: dict[str, str] = field(default_factory=dict)
    headed: bool = False
    viewport: tuple[int, int] | None = None
    profile: str = ""
    # The profile whose logins the session began with a copy of.
    from_profile: str = ""
    # The times after which the session hibernates, and then expires. 0 means never.
    idle_seconds: int = 0
    expire_seconds: int = 0
    policy: OwnPolicy = OwnPolicy()
    attach: Attachment | None = None
    proxy: str = ""
    proxy_bypass: tuple[str, ...] = ()
    # The certificates of further authorities to trust, in DER and base64.
    trusted_cas: tuple[str, ...] = ()
    insecure: bool = False
    extensions: tuple[str, ...] = ()
    init_scripts: tuple[str, ...] = ()
    passkeys: bool = False
    # Text that identifies the project from which the caller started the session, if it gave any.
    project: str = ""


@dataclass(frozen=True)
class LastPage:
    """The page that a session without a browser was on, with the session's secrets masked."""

    title: str = ""
    url: str = ""
    tabs: int = 0


@dataclass(frozen=True)
class Summary:
    """What a list and a disk quota need of a session, so that they can leave its files unread."""

    page: LastPage
    disk_bytes: int


@dataclass(frozen=True)
class Record:
    name: str
    settings: Settings
    # The random name of the events by which our scripts in a page talk. Pages must not learn it.
    hook_name: str
    # Whether the session's first start ever finished.
    started: bool = False
    keeper: Keeper | None = None
    # The browser's process. It is None until the browser is ready for calls, with its checkpoint
    # restored.
    browser: Process | None = None
    hibernated: bool = False
    # When the session was found to have no browser, in seconds since the epoch.
    down_since: float = 0
    # No element number from this one up has been given out.
    free_number: int = 1
    # Tab numbers, by target id.
    tabs: dict[str, int] = field(default_factory=dict)
    next_tab: int = 1
    current_tab: int = 0
    # No held write has had an id from this one up.
    next_write: int = 1
    # The API's Emulation and Routes, in their JSON form.
    emulation: Json = field(default_factory=dict)
    routes: list[Json] = field(default_factory=list)
    # The sites of the local pages that were opened, and whether each one's folder is shared.
    local_sites: dict[str, bool] = field(default_factory=dict)
    # In a fleet, the id of this broker's ownership. This copy is current while etcd holds that id.
    claim: str = ""
    # The id of an attached browser's context. It changes if that browser is restarted.
    attached_context: str = ""
    # An earlier release set this for secrets that only its processes held.
    has_secrets: bool = False
    # The session's secrets, as `StoredSecrets` has encrypted them.
    sealed_secrets: str = ""
    # This is set while there is no keeper. An earlier release ignores it, and drops it on writing.
    summary: Summary | None = None

    @property
    def disk_bytes(self) -> int | None:
        """The size of the session's files, if there is a summary."""
        return self.summary.disk_bytes if self.summary else None

    @property
    def expires_at(self) -> float:
        """When the session expires unless it gets a browser first, in seconds since the epoch."""
        limit = self.settings.expire_seconds
        return self.down_since + limit if limit and self.down_since else math.inf

    def describe(self, page: LastPage) -> session_pb2.Session:
        """Returns the session for the API, as it is with no browser."""
        state = (
            session_pb2.SESSION_STATE_HIBERNATED
            if self.hibernated
            else session_pb2.SESSION_STATE_CRASHED
        )
        return session_pb2.Session(
            name=self.name,
            state=state if self.started else session_pb2.SESSION_STATE_STARTING,
            profile=self.settings.profile,
            attached_to=self.settings.attach.address if self.settings.attach else "",
            title=page.title,
            url=page.url,
            tabs=page.tabs,
        )

    def portable(self) -> "Record":
        """Returns a copy without the fields that mean something only on this machine."""
        return dataclasses.replace(
            self, keeper=None, browser=None, tabs={}, current_tab=0, summary=None
        )

    def overrides(self) -> tuple[Emulation, list[Route]]:
        """Returns the stored emulation and routes as messages."""
        routes = [ParseDict(route, Route()) for route in self.routes]
        return ParseDict(self.emulation, Emulation()), routes


def encode(record: Record) -> bytes:
    version = FORMAT if record.settings.policy.writes == "allow" else _FORMAT_WITH_GATE
    return files.encode(version, dataclasses.asdict(record))


def load(folder: Path | str) -> Record:
    return decode(files.read_bytes(f"{folder}/{FILE}"))


class _Versioned(msgspec.Struct):
    format: int


def _parse(data: bytes) -> Record:
    # A broker reads every record as it starts, and msgspec does that several times as fast.
    with contextlib.suppress(ValueError, RecursionError, msgspec.DecodeError):
        if msgspec.json.decode(data, type=_Versioned).format in (FORMAT, _FORMAT_WITH_GATE):
            return msgspec.json.decode(data, type=Record)
    # This reads half of a surrogate pair too, and says why any other record cannot be read.
    return msgspec.convert(files.decode(data, FORMAT, _FORMAT_WITH_GATE), Record)


def decode(data: bytes) -> Record:
    """Returns the stored record, or raises Unreadable if any field is invalid."""
    try:
        record = _parse(data)
        if record.emulation or record.routes:
            # This is called only to check that they can be parsed.
            record.overrides()
        policy = record.settings.policy
        if policy.allow_hosts or policy.allow_writes:
            check_rules(policy.allow_hosts)
            check_write_rules(policy.allow_writes)
        if not (
            policy.scripts in SCRIPTS and policy.downloads in DOWNLOADS and policy.writes in WRITES
        ):
            raise ValueError(policy)
        return record
    except (ValueError, TypeError, ParseError, BadRule) as error:
        raise files.Unreadable("it is damaged") from error
