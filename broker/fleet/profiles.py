"""Profiles that no session holds."""

import shutil

from ..config import BadConfig
from ..errors import NoSuchProfile, ProfileInUse
from ..errors.fleet import SessionMoving
from ..sessions import profiles
from ..sessions.custody import Places
from ..sessions.registry import Registry
from .directory import Profile
from .holdings import Holdings
from .parcels import new_claim


def _unheld(registry: Registry) -> list[str]:
    return [name for name in profiles.names(registry.home) if not registry.holder_of(name)]


async def enrol(holdings: Holdings, registry: Registry) -> None:
    """Those of a home that is new to the fleet."""
    directory = holdings.directory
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


async def store_all(holdings: Holdings, registry: Registry) -> None:
    """Those of which only this broker has the latest."""
    directory, parcels = holdings.directory, holdings.parcels
    for name in _unheld(registry) if parcels else []:
        path, folder = registry.tenant.qualified(name), profiles.folder_of(registry.home, name)
        item = await directory.profile(path)
        if parcels and item and item.value.broker == directory.me:
            claim, nowhere = new_claim(item.value.claim), folder / "none"
            places = Places(registry.tenant.name, "", nowhere, folder, nowhere)
            await parcels.put(claim, await parcels.pack(places, claim, "", closed=True))
            if await directory.set_profile(path, item, Profile(claim=claim)):
                delete_copy(registry, name)


def delete_copy(registry: Registry, name: str) -> None:
    if not registry.holder_of(name):
        shutil.rmtree(profiles.folder_of(registry.home, name), ignore_errors=True)


async def delete(holdings: Holdings, registry: Registry, name: str) -> str:
    """Gives the broker that still has a copy, if one has."""
    path = registry.tenant.qualified(name)
    if not (item := await holdings.directory.profile(path)):
        raise NoSuchProfile(name=name)
    if item.value.session:
        raise ProfileInUse(profile=name, session=item.value.session)
    if not await holdings.directory.set_profile(path, item, None):
        raise SessionMoving
    if holdings.parcels:
        await holdings.parcels.delete_lineage(item.value.claim)
    return item.value.broker
