"""Profiles that no session holds."""

import asyncio
import contextlib
import shutil

from ..config import BadConfig
from ..errors import BrokerError, NoSuchProfile, ProfileInUse
from ..errors.fleet import Immovable, SessionMoving
from ..sessions import profiles
from ..sessions.ownership_hooks import Places
from ..sessions.registry import Registry
from .archives import MOST_SITE_BYTES, new_claim, site_files
from .directory import Profile
from .ownership import Ownership


def _unheld(registry: Registry) -> list[str]:
    return [name for name in profiles.names(registry.home) if not registry.holder_of(name)]


async def enrol(ownership: Ownership, registry: Registry) -> None:
    """Those of a home that is new to the fleet."""
    directory = ownership.directory
    here = Profile(broker=directory.me)
    for name in _unheld(registry):
        path = registry.tenant.qualified(name)
        if not await directory.set_profile(path, None, here):
            item = await directory.profile(path)
            if item and item.value != here:
                raise BadConfig(
                    f"the fleet already has the profile {path}, and so has this home. "
                    "Delete one of them, or use another home"
                )


async def store_all(ownership: Ownership, registry: Registry) -> dict[str, str]:
    """Those of which only this broker has the latest. Gives why each that stays does."""
    kept = {}
    for name in _unheld(registry) if ownership.archives else []:
        try:
            await _store(ownership, registry, name)
        except BrokerError as error:
            kept[f"{registry.tenant.qualified(name)} (a profile)"] = error.message
    return kept


async def _store(ownership: Ownership, registry: Registry, name: str) -> None:
    directory, archives = ownership.directory, ownership.archives
    path, folder = registry.tenant.qualified(name), profiles.folder_of(registry.home, name)
    item = await directory.profile(path)
    if not (archives and item and item.value.broker == directory.me):
        return
    with contextlib.suppress(OSError):
        if await asyncio.to_thread(site_files, folder) is None:
            raise Immovable(cause=f"its site data is over {MOST_SITE_BYTES >> 20} MiB")
    claim, nowhere = new_claim(item.value.claim), folder / "none"
    places = Places(registry.tenant.name, "", nowhere, folder, nowhere)
    data, whole = await archives.put_data(places, claim)
    await archives.put(claim, await archives.state_of(places, data, closed=True))
    # It fails if a session has taken the profile meanwhile.
    if whole and await directory.set_profile(path, item, Profile(claim=claim)):
        delete_copy(registry, name)
    else:
        await asyncio.gather(archives.delete(claim), archives.delete(data))


def delete_copy(registry: Registry, name: str) -> None:
    if not registry.holder_of(name):
        shutil.rmtree(profiles.folder_of(registry.home, name), ignore_errors=True)


async def delete(ownership: Ownership, registry: Registry, name: str) -> str:
    """Gives the broker that still has a copy, if one has."""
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
