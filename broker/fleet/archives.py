"""What moves with a session or a profile, between a broker's disk and the store.

A claim is `LINEAGE/ID`, and names an object: the state, which is small and is written at every
change. The state names the data, a ZIP file written whenever the browser closes. Every owner writes
under a claim of its own, so one that has been succeeded writes to a place that nobody reads.

A large checkpoint is in one of two objects beside the state, which are used by turns, and the state
holds only what has changed since.
"""

import asyncio
import contextlib
import io
import os
import secrets
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from ..chromium.launch import DATA
from ..errors import StorageFailed
from ..errors.fleet import StoreUnavailable
from ..sessions import checkpoints, files, profiles, records, request_ids
from ..sessions.ownership_hooks import Places
from ..sessions.tracing import START_STATE
from .store import Store

Result = TypeVar("Result")

FORMAT = 1
# Only a state that has a base needs it.
_FORMAT_WITH_BASE = 2
_SLOTS = ("a", "b")
MOST_SITE_BYTES = 256 << 20
_TRACE = "trace.jsonl"
_CACHES = {"Cache", "Code Cache", "GPUCache", "DawnGraphiteCache", "DawnWebGPUCache"}


class State(msgspec.Struct, frozen=True):
    format: int = FORMAT
    # The files of those names, each empty if there is none.
    record: bytes = b""
    checkpoint: bytes = b""
    requests: bytes = b""
    # The data's object.
    data: str = ""
    # Whether no browser has run since the data was written.
    closed: bool = False
    # False if the sites' own data was too large to be in it.
    whole: bool = True
    # The slot of the checkpoint, if `checkpoint` is a change to that. Only in the store.
    base: str = ""


@dataclass
class Base:
    """A large checkpoint that is in the store."""

    slot: str
    checkpoint: checkpoints.Checkpoint
    # The bytes of changes that may still be written, before a new one is cheaper.
    room: int


def new_claim(earlier: str = "") -> str:
    lineage = earlier.partition("/")[0] or secrets.token_hex(12)
    return f"{lineage}/{secrets.token_hex(8)}"


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _state_of(places: Places, data: str, closed: bool, whole: bool) -> State:
    last = checkpoints.load(places.logins, "")
    record = _content(places.folder / records.FILE)
    return State(
        record=record and records.encode(records.decode(record).portable()),
        checkpoint=checkpoints.encode(last) if last else b"",
        requests=_content(places.folder / request_ids.FILE),
        data=data,
        closed=closed,
        whole=whole,
    )


def site_files(logins: Path) -> list[Path] | None:
    """None if they are too large to move, even without what service workers have cached."""
    found: dict[Path, int] = {}
    for parent, folders, names in os.walk(logins / DATA / "Default"):
        folders[:] = set(folders) - _CACHES
        paths = [Path(parent, name) for name in names]
        found.update({path: path.stat().st_size for path in paths if path.is_file()})
    needed = [path for path in found if "CacheStorage" not in path.relative_to(logins).parts]
    choices = [*found], needed
    return next(
        (one for one in choices if sum(found[path] for path in one) <= MOST_SITE_BYTES), None
    )


def _zipped(places: Places) -> tuple[bytes, bool]:
    sites = site_files(places.logins)
    members = {str(path.relative_to(places.logins)): path for path in sites or []}
    members |= {_TRACE: places.trace, START_STATE: places.folder / START_STATE}
    zipped = io.BytesIO()
    with zipfile.ZipFile(
        zipped, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as out:
        for name, path in members.items():
            if path.is_file():
                out.write(path, name)
    return zipped.getvalue(), sites is not None


async def _reading(work: Callable[[], Result]) -> Result:
    try:
        return await asyncio.to_thread(work)
    except (OSError, files.Unreadable) as error:
        cause = f"the broker's own copy cannot be read ({getattr(error, 'strerror', error)})"
        raise StorageFailed(path="to the fleet's store", cause=cause) from None


def clear_logins(places: Places) -> None:
    """What a profile's folder holds is from an earlier visit."""
    if places.logins != places.folder:
        shutil.rmtree(places.logins, ignore_errors=True)
        profiles.ensure(places.logins.parents[1], files.name_of(places.logins.name))


def _checkpoint_in(state: State) -> bytes:
    """One that cannot be read is left as it is, for the session to report."""
    if not (state.closed and state.whole):
        with contextlib.suppress(files.Unreadable):
            checkpoint = checkpoints.decode(state.checkpoint)
            checkpoint.lacks_browser_files = True
            return checkpoints.encode(checkpoint)
    return state.checkpoint


def _unpack(places: Places, state: State, data: bytes | None, logins_only: bool) -> bool:
    clear_logins(places)
    if state.checkpoint:
        checkpoints.save(places.logins, _checkpoint_in(state), keep_previous=False)
    if not logins_only:
        places.trace.parent.mkdir(exist_ok=True)
        places.trace.unlink(missing_ok=True)
        if state.requests:
            files.write(places.folder / request_ids.FILE, state.requests)
    if not data:
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as held:
        sites = [name for name in held.namelist() if name.startswith(f"{DATA}/")]
        held.extractall(places.logins, sites)
        for name, path in ((_TRACE, places.trace), (START_STATE, places.folder / START_STATE)):
            if name in held.namelist() and not logins_only:
                files.write(path, held.read(name))
    return bool(sites)


class Archives:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def _stored(self, claim: str) -> State | None:
        if (stored := await self._store.get(f"sessions/{claim}")) is None:
            return None
        state = msgspec.msgpack.decode(stored, type=State)
        if state.format > _FORMAT_WITH_BASE:
            raise StoreUnavailable(cause="the session was saved by a later browserd")
        return state

    async def state(self, claim: str) -> State | None:
        if not (state := await self._stored(claim)) or not state.base:
            return state
        if (base := await self._store.get(f"sessions/{claim}.{state.base}")) is None:
            raise StoreUnavailable(cause="a checkpoint is missing from it")
        changed = checkpoints.with_changes(checkpoints.decode(base), state.checkpoint)
        return msgspec.structs.replace(
            state, format=FORMAT, base="", checkpoint=checkpoints.encode(changed)
        )

    async def put_change(self, claim: str, state: State, base: Base | None) -> Base | None:
        """As `put`. `base` is what the last such call gave, or None if it failed."""
        if len(state.checkpoint) <= checkpoints.SMALL_BYTES:
            await self.put(claim, state)
            return None
        latest = await asyncio.to_thread(checkpoints.decode, state.checkpoint)
        if not base or base.room < 0:
            try:
                in_use = base.slot if base else (await self._stored(claim) or State()).base
            except StoreUnavailable as error:
                raise StorageFailed(path="to the fleet's store", **error.facts) from None
            base = Base(_SLOTS[in_use == _SLOTS[0]], latest, len(state.checkpoint))
            await self._store.put(f"sessions/{claim}.{base.slot}", state.checkpoint)
        change = checkpoints.change_between(base.checkpoint, latest, base.checkpoint.saved_at)
        base.room -= len(change)
        parts = {"format": _FORMAT_WITH_BASE, "base": base.slot, "checkpoint": change}
        await self.put(claim, msgspec.structs.replace(state, **parts))
        return base

    async def put(self, claim: str, state: State) -> None:
        await self._store.put(f"sessions/{claim}", msgspec.msgpack.encode(state))

    async def put_data(self, places: Places, claim: str) -> tuple[str, bool]:
        """No browser may be running. Gives the state's `data` and `whole`."""
        name, (zipped, whole) = f"{new_claim(claim)}.zip", await _reading(lambda: _zipped(places))
        await self._store.put(f"sessions/{name}", zipped)
        return name, whole

    async def state_of(
        self, places: Places, data: str = "", closed: bool = False, whole: bool = True
    ) -> State:
        return await _reading(lambda: _state_of(places, data, closed, whole))

    async def unpack(self, places: Places, state: State, logins_only: bool = False) -> bool:
        """Writes all but the record. Gives whether Chromium's own data came too."""
        data = await self._store.get(f"sessions/{state.data}") if state.data else None
        try:
            return await asyncio.to_thread(_unpack, places, state, data, logins_only)
        except OSError as error:
            raise StorageFailed(path=places.logins, cause=error.strerror) from error

    async def delete(self, name: str) -> None:
        """One state, or one data."""
        if name:
            await self._store.delete(f"sessions/{name}")
        if name and not name.endswith(".zip"):
            await asyncio.gather(*(self._store.delete(f"sessions/{name}.{one}") for one in _SLOTS))

    async def delete_lineage(self, claim: str) -> None:
        if claim:
            await self._store.delete_under(f"sessions/{claim.partition('/')[0]}")
