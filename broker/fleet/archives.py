"""Copies the files of a session or a profile between a broker's disk and the fleet's store.

Each broker that owns a session has a claim, `LINEAGE/ID`. The lineage stays the same for the
session's life, and the id is new for each owner. The claim is the name of an object in the store,
the state, which is small and is written at every change. The state in turn names the data, a ZIP
file that is written whenever the browser closes. Since claims differ, an owner that has been
replaced writes to a place that nobody reads.

A large checkpoint is stored as a base, in one of two slots beside the state, and the state holds
only what has changed since. The slots alternate, so a new base never overwrites the one in use.

In a `SessionPaths`, `folder` is the session's own. `logins` holds the checkpoint and Chromium's
data, and is the profile's folder if the session has a profile.
"""

import asyncio
import contextlib
import io
import secrets
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from .. import untrusted_files
from ..chromium.launch import DATA
from ..errors import StorageFailed
from ..errors.fleet import StoreUnavailable
from ..sessions.call_queue import request_ids
from ..sessions.operations.tracing import START_STATE
from ..sessions.persistence import checkpoints, files, profiles, records
from ..sessions.settings.ownership_hooks import SessionPaths
from .store import Store

Result = TypeVar("Result")

FORMAT = 1
# A state is written in this format only if it has a base.
_FORMAT_WITH_BASE = 2
_SLOTS = ("a", "b")
MAX_SITE_BYTES = 256 << 20
_TRACE = "trace.jsonl"
_CACHES = {"Cache", "Code Cache", "GPUCache", "DawnGraphiteCache", "DawnWebGPUCache"}


class State(msgspec.Struct, frozen=True):
    format: int = FORMAT
    # The contents of the session's three files. A field is empty if its file does not exist.
    record: bytes = b""
    checkpoint: bytes = b""
    requests: bytes = b""
    # The name of the ZIP file in the store.
    data: str = ""
    # Whether no browser has run since the data was written.
    closed: bool = False
    # False if the sites' own data was too large to be in it.
    whole: bool = True
    # The slot that holds the base checkpoint, if `checkpoint` is only a change to that base. Only
    # the copy in the store has this set.
    base: str = ""


@dataclass
class Base:
    """A large checkpoint that is in the store."""

    slot: str
    checkpoint: checkpoints.Checkpoint
    # The bytes of changes that may still be written, before a new base is cheaper.
    change_bytes_left: int


def new_claim(earlier: str = "") -> str:
    """Returns a new claim in the lineage of `earlier`, or else in a new lineage."""
    lineage = earlier.partition("/")[0] or secrets.token_hex(12)
    return f"{lineage}/{secrets.token_hex(8)}"


def _read_or_empty(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _read_state(paths: SessionPaths, data: str, closed: bool, whole: bool) -> State:
    """Builds a `State` from the session's files. The other arguments become its fields."""
    last = checkpoints.load(paths.logins, "")
    record = _read_or_empty(paths.folder / records.FILE)
    return State(
        record=record and records.encode(records.decode(record).portable()),
        checkpoint=checkpoints.encode(last) if last else b"",
        requests=_read_or_empty(paths.folder / request_ids.FILE),
        data=data,
        closed=closed,
        whole=whole,
    )


def site_files(logins: Path) -> dict[Path, int] | None:
    """Returns the size of each file of the sites' data that should move with a session.

    The paths are from Chromium's own folder. What service workers have cached is left out if it
    does not fit. Returns None if the rest is still too large.
    """
    found = untrusted_files.files_under(logins / DATA, Path("Default"), _CACHES)
    sizes = {path: status.st_size for path, status in found.items()}
    needed = {path: size for path, size in sizes.items() if "CacheStorage" not in path.parts}
    return next((one for one in (sizes, needed) if sum(one.values()) <= MAX_SITE_BYTES), None)


def _zip_data(paths: SessionPaths) -> tuple[bytes, bool]:
    """Returns a ZIP file of the site data and the trace, and whether the site data fitted."""
    sites = site_files(paths.logins)
    zipped = io.BytesIO()
    with zipfile.ZipFile(
        zipped, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as out:
        for path, size in (sites or {}).items():
            out.writestr(f"{DATA}/{path}", untrusted_files.read(paths.logins / DATA, path, size))
        for name, path in ((_TRACE, paths.trace), (START_STATE, paths.folder / START_STATE)):
            if path.is_file():
                out.write(path, name)
    return zipped.getvalue(), sites is not None


async def _read_in_thread(work: Callable[[], Result]) -> Result:
    """Runs `work` in a thread, and raises StorageFailed if it cannot read a file."""
    try:
        return await asyncio.to_thread(work)
    except (OSError, files.Unreadable) as error:
        cause = f"the broker's own copy cannot be read ({getattr(error, 'strerror', error)})"
        raise StorageFailed(path="to the fleet's store", cause=cause) from None


def clear_logins(paths: SessionPaths) -> None:
    """Empties this broker's copy of the session's profile, which is left from an earlier use."""
    if paths.logins != paths.folder:
        # A failure is raised, since unpacking would follow any link that was left.
        try:
            untrusted_files.remove(paths.logins)
        except OSError as error:
            raise StorageFailed(path=paths.logins, cause=error.strerror) from error
        profiles.ensure(paths.logins.parents[1], files.name_of(paths.logins.name))


def _checkpoint_to_restore(state: State) -> bytes:
    """Returns the state's checkpoint, marked if the browser's own files are stale or missing.

    A checkpoint that cannot be read is left as it is, for the session to report.
    """
    if not (state.closed and state.whole):
        with contextlib.suppress(files.Unreadable):
            checkpoint = checkpoints.decode(state.checkpoint)
            checkpoint.lacks_browser_files = True
            return checkpoints.encode(checkpoint)
    return state.checkpoint


def _unpack(paths: SessionPaths, state: State, data: bytes | None, logins_only: bool) -> bool:
    """Writes the state and the data to disk. Returns whether there was any site data.

    With `logins_only`, it leaves out the trace, the request ids and the starting state.
    """
    clear_logins(paths)
    if state.checkpoint:
        checkpoints.save(paths.logins, _checkpoint_to_restore(state), keep_previous=False)
    if not logins_only:
        paths.trace.parent.mkdir(exist_ok=True)
        paths.trace.unlink(missing_ok=True)
        if state.requests:
            files.write(paths.folder / request_ids.FILE, state.requests)
    if not data:
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        sites = [name for name in archive.namelist() if name.startswith(f"{DATA}/")]
        archive.extractall(paths.logins, sites)
        for name, path in ((_TRACE, paths.trace), (START_STATE, paths.folder / START_STATE)):
            if name in archive.namelist() and not logins_only:
                files.write(path, archive.read(name))
    return bool(sites)


class Archives:
    """Reads and writes sessions' states, base checkpoints and ZIP files in the store."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def _get_raw_state(self, claim: str) -> State | None:
        """Returns a claim's state as it is stored, without merging in its base checkpoint."""
        if (stored := await self._store.get(f"sessions/{claim}")) is None:
            return None
        state = msgspec.msgpack.decode(stored, type=State)
        if state.format > _FORMAT_WITH_BASE:
            raise StoreUnavailable(cause="the session was saved by a later browserd")
        return state

    async def state(self, claim: str) -> State | None:
        """Returns a claim's state with its full checkpoint, or None if the store has none."""
        if not (state := await self._get_raw_state(claim)) or not state.base:
            return state
        if (base := await self._store.get(f"sessions/{claim}.{state.base}")) is None:
            raise StoreUnavailable(cause="a checkpoint is missing from it")
        changed = checkpoints.with_changes(checkpoints.decode(base), state.checkpoint)
        return msgspec.structs.replace(
            state, format=FORMAT, base="", checkpoint=checkpoints.encode(changed)
        )

    async def put_change(self, claim: str, state: State, base: Base | None) -> Base | None:
        """Stores the state, writing a large checkpoint as a change to a base.

        Returns the base to pass to the next call. Pass None as `base` if the last call failed.
        """
        if len(state.checkpoint) <= checkpoints.SMALL_BYTES:
            await self.put(claim, state)
            return None
        latest = await asyncio.to_thread(checkpoints.decode, state.checkpoint)
        if not base or base.change_bytes_left < 0:
            try:
                in_use = base.slot if base else (await self._get_raw_state(claim) or State()).base
            except StoreUnavailable as error:
                raise StorageFailed(path="to the fleet's store", **error.facts) from None
            free_slot = _SLOTS[1] if in_use == _SLOTS[0] else _SLOTS[0]
            base = Base(free_slot, latest, len(state.checkpoint))
            await self._store.put(f"sessions/{claim}.{base.slot}", state.checkpoint)
        change = checkpoints.change_between(base.checkpoint, latest, base.checkpoint.saved_at)
        base.change_bytes_left -= len(change)
        parts = {"format": _FORMAT_WITH_BASE, "base": base.slot, "checkpoint": change}
        await self.put(claim, msgspec.structs.replace(state, **parts))
        return base

    async def put(self, claim: str, state: State) -> None:
        await self._store.put(f"sessions/{claim}", msgspec.msgpack.encode(state))

    async def put_data(self, paths: SessionPaths, claim: str) -> tuple[str, bool]:
        """Zips and stores the data, and returns the values for the state's `data` and `whole`.

        No browser may be running.
        """
        name = f"{new_claim(claim)}.zip"
        zipped, whole = await _read_in_thread(lambda: _zip_data(paths))
        await self._store.put(f"sessions/{name}", zipped)
        return name, whole

    async def read_local_state(
        self, paths: SessionPaths, data: str = "", closed: bool = False, whole: bool = True
    ) -> State:
        """Builds a `State` from the files on this broker's disk. The options become its fields."""
        return await _read_in_thread(lambda: _read_state(paths, data, closed, whole))

    async def unpack(self, paths: SessionPaths, state: State, logins_only: bool = False) -> bool:
        """Writes all of a state except its record to disk. Returns whether site data came too."""
        data = await self._store.get(f"sessions/{state.data}") if state.data else None
        try:
            return await asyncio.to_thread(_unpack, paths, state, data, logins_only)
        except OSError as error:
            raise StorageFailed(path=paths.logins, cause=error.strerror) from error

    async def delete(self, name: str) -> None:
        """Deletes one ZIP file, or one state with its base checkpoints."""
        if name:
            await self._store.delete(f"sessions/{name}")
        if name and not name.endswith(".zip"):
            await asyncio.gather(
                *(self._store.delete(f"sessions/{name}.{slot}") for slot in _SLOTS)
            )

    async def delete_lineage(self, claim: str) -> None:
        """Deletes everything that any owner in the claim's lineage has stored."""
        if claim:
            await self._store.delete_under(f"sessions/{claim.partition('/')[0]}")
