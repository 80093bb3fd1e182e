"""Registers, stores and deletes the fleet's unused profiles, and finds any profile to copy it."""

import asyncio
import contextlib
import tempfile
from pathlib import Path

from .. import untrusted_files
from ..config import BadConfig
from ..errors import BrokerError, NoSuchProfile, ProfileInUse
from ..errors.fleet import Immovable, SessionMoving, Stranded
from ..sessions.persistence import profile_copies, profiles
from ..sessions.registry import Registry
from ..sessions.settings.ownership_hooks import SessionPaths
from .archives import MAX_SITE_BYTES, new_claim, site_files
from .directory import Directory, Profile, sibling_path
from .ownership import Ownership


def _unused_profiles(registry: Registry) -> list[str]:
    return profiles.names(registry.home, but=registry.roster.holders)


async def enrol(ownership: Ownership, registry: Registry) -> None:
    """Records in etcd the profiles of a home that is new to the fleet."""
    directory = ownership.directory
    here = Profile(broker=directory.me)
    for name in _unused_profiles(registry):
        path = registry.tenant.qualified(name)
        if not await directory.set_profile(path, None, here):
            item = await directory.profile(path)
            if item and item.value != here:
                raise BadConfig(
                    f"the fleet already has the profile {path}, and so has this home. "
                    "Delete one of them, or use another home"
                )


async def store_all(ownership: Ownership, registry: Registry) -> dict[str, str]:
    """Moves to the store each profile whose latest copy only this broker has.

    Returns, for each profile that could not be moved, the reason.
    """
    kept = {}
    for name in _unused_profiles(registry) if ownership.archives else []:
        try:
            await _store(ownership, registry, name)
        except BrokerError as error:
            kept[f"{registry.tenant.qualified(name)} (a profile)"] = error.message
    return kept


async def _store(ownership: Ownership, registry: Registry, name: str) -> None:
    """Moves one profile to the store, if etcd says that its latest copy is on this broker."""
    directory, archives = ownership.directory, ownership.archives
    path, folder = registry.tenant.qualified(name), profiles.folder_of(registry.home, name)
    item = await directory.profile(path)
    if not (archives and item and item.value.broker == directory.me):
        return
    with contextlib.suppress(OSError):
        if await asyncio.to_thread(site_files, folder) is None:
            raise Immovable(cause=f"its site data is over {MAX_SITE_BYTES >> 20} MiB")
    # There is no session, so a path that does not exist stands for its folder and its trace.
    claim, nowhere = new_claim(item.value.claim), folder / "none"
    paths = SessionPaths(registry.tenant.name, "", nowhere, folder, nowhere)
    data, whole = await archives.put_data(paths, claim)
    await archives.put(claim, await archives.read_local_state(paths, data, closed=True))
    # `set_profile` fails if a session has taken the profile meanwhile.
    if whole and await directory.set_profile(path, item, Profile(claim=claim)):
        delete_copy(registry, name)
    else:
        await asyncio.gather(archives.delete(claim), archives.delete(data))


async def locate(directory: Directory, path: str) -> tuple[str, str]:
    """Returns any live broker that has a profile's latest data, and its claim in the store."""
    if not (item := await directory.profile(path)):
        raise NoSuchProfile(name=path.partition("/")[2])
    profile = item.value
    if profile.session:
        if not (holder := await directory.session(sibling_path(path, profile.session))):
            raise SessionMoving
        profile = Profile(
            claim=holder.value.claim if holder.value.stored else "", broker=holder.value.broker
        )
    return profile.broker if await directory.member(profile.broker) else "", profile.claim


async def copy_from_store(ownership: Ownership, name: str, claim: str) -> bytes:
    """Returns a packed copy of the profile that the store has under a claim."""
    if not (claim and ownership.archives):
        raise Stranded(thing="profile", name=name, removal="profile delete")
    if not (state := await ownership.archives.state(claim)):
        raise SessionMoving
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        paths = SessionPaths("", "", folder, folder, folder / "none")
        await ownership.archives.unpack(paths, state, logins_only=True)
        return await asyncio.to_thread(profile_copies.pack, folder, name)


def delete_copy(registry: Registry, name: str) -> None:
    """Deletes this broker's copy of a profile, unless a session here is using it."""
    if not registry.holder_of(name):
        untrusted_files.remove(profiles.folder_of(registry.home, name), ignore_errors=True)


async def delete(ownership: Ownership, registry: Registry, name: str) -> str:
    """Deletes a profile from etcd and the store. Returns any broker that still has a copy."""
    path = registry.tenant.qualified(name)
    if not (item := await ownership.directory.profile(path)):
        raise NoSuchProfile(name=name)
    if item.value.session:
        raise ProfileInUse(profile=name, session=item.value.session)
    if not await ownership.directory.set_profile(path, item, None):
        raise SessionMoving
    if ownership.archives:
        await ownership.archives.delete_lineage(item.value.claim)
    return item.value.broker
