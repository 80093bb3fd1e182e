"""What moves with a session or a profile, between a broker's disk and the store.

A claim is `LINEAGE/ID`, and names an object: the state, which is small and is written at every
change. The state names the data, a ZIP file written whenever the browser closes. Every owner writes
under a claim of its own, so one that has been succeeded writes to a place that nobody reads.
"""

import asyncio
import io
import os
import secrets
import shutil
import zipfile
from pathlib import Path

import msgspec

from ..errors import StorageFailed
from ..errors.fleet import StoreUnavailable
from ..sessions import checkpoints, files, ledger, profiles, records
from ..sessions.custody import Places
from ..sessions.host import BROWSER_DATA
from ..sessions.tracing import START_STATE
from .store import Store

FORMAT = 1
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


def new_claim(earlier: str = "") -> str:
    lineage = earlier.partition("/")[0] or secrets.token_hex(12)
    return f"{lineage}/{secrets.token_hex(8)}"


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _state_of(places: Places, data: str, closed: bool) -> State:
    last = checkpoints.load(places.logins, "")
    record = _content(places.folder / records.FILE)
    return State(
        record=record and records.encode(records.decode(record).portable()),
        checkpoint=checkpoints.encode(last) if last else b"",
        requests=_content(places.folder / ledger.FILE),
        data=data,
        closed=closed,
    )


def _zipped(places: Places) -> bytes:
    members: dict[str, Path] = {}
    for parent, folders, names in os.walk(places.logins / BROWSER_DATA / "Default"):
        folders[:] = set(folders) - _CACHES
        paths = [Path(parent, name) for name in names]
        members |= {str(one.relative_to(places.logins)): one for one in paths if one.is_file()}
    if sum(path.stat().st_size for path in members.values()) > MOST_SITE_BYTES:
        members.clear()
    members |= {_TRACE: places.trace, START_STATE: places.folder / START_STATE}
    whole = io.BytesIO()
    with zipfile.ZipFile(
        whole, "w", zipfile.ZIP_DEFLATED, False, 1, strict_timestamps=False
    ) as out:
        for name, path in members.items():
            if path.is_file():
                out.write(path, name)
    return whole.getvalue()


def clear_logins(places: Places) -> None:
    """What a profile's folder holds is from an earlier visit."""
    if places.logins != places.folder:
        shutil.rmtree(places.logins, ignore_errors=True)
        profiles.ensure(places.logins.parents[1], files.name_of(places.logins.name))


def _unpack(places: Places, state: State, data: bytes | None, logins_only: bool) -> bool:
    clear_logins(places)
    if state.checkpoint:
        checkpoints.save(places.logins, state.checkpoint, keep_previous=False)
    if not logins_only:
        places.trace.parent.mkdir(exist_ok=True)
        places.trace.unlink(missing_ok=True)
        if state.requests:
            files.write(places.folder / ledger.FILE, state.requests)
    if not data:
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as held:
        sites = [name for name in held.namelist() if name.startswith(f"{BROWSER_DATA}/")]
        held.extractall(places.logins, sites)
        for name, path in ((_TRACE, places.trace), (START_STATE, places.folder / START_STATE)):
            if name in held.namelist() and not logins_only:
                files.write(path, held.read(name))
    return bool(sites)


class Parcels:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def state(self, claim: str) -> State | None:
        if (stored := await self._store.get(f"sessions/{claim}")) is None:
            return None
        state = msgspec.msgpack.decode(stored, type=State)
        if state.format > FORMAT:
            raise StoreUnavailable(cause="the session was saved by a later browserd")
        return state

    async def put(self, claim: str, state: State) -> None:
        await self._store.put(f"sessions/{claim}", msgspec.msgpack.encode(state))

    async def pack(self, places: Places, claim: str, data: str, closed: bool) -> State:
        """With `closed`, new data is stored, to take the place of `data`."""
        try:
            if closed:
                data = f"{new_claim(claim)}.zip"
                await self._store.put(f"sessions/{data}", await asyncio.to_thread(_zipped, places))
            return await asyncio.to_thread(_state_of, places, data, closed)
        except (OSError, files.Unreadable) as error:
            cause = f"the broker's own copy cannot be read ({getattr(error, 'strerror', error)})"
            raise StorageFailed(path="to the fleet's store", cause=cause) from None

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

    async def delete_lineage(self, claim: str) -> None:
        if claim:
            await self._store.delete_under(f"sessions/{claim.partition('/')[0]}")
