"""The sessions of every tenant. Each has a registry and a folder that no other can name."""

import asyncio
import logging
import time
from pathlib import Path

from ..chromium import walls
from ..chromium.spare import Spare
from ..config import Config, load_policy
from ..sessions.lifetime.capacity import Capacity
from ..sessions.persistence import files
from ..sessions.persistence.sealing import Sealer
from ..sessions.registry import Registry
from ..sessions.settings.ownership_hooks import OwnershipHooks
from ..sessions.settings.tenant import Tenant
from .usage import Usage, require_cgroups

_MEASURE_SECONDS = 2
# This many sessions without a browser stay loaded, with their logs of requests and errors.
_MAX_DORMANT_LOADED = 50

log = logging.getLogger(__name__)


async def _enforce_quotas_loop(usage: Usage) -> None:
    """Measures a tenant's memory and disk while needed, and stops the browsers that are over."""
    while usage.needs_measuring:
        began = time.monotonic()
        try:
            await usage.enforce()
        except Exception:
            log.exception("measuring failed")
        # A tenant with very many files must not keep a core busy.
        await asyncio.sleep(max(_MEASURE_SECONDS, 5 * (time.monotonic() - began)))


class Tenants:
    def __init__(
        self,
        home: Path,
        config: Config,
        ownership_hooks: OwnershipHooks,
        spare: Spare | None = None,
    ) -> None:
        require_cgroups(config)
        self._ownership_hooks = ownership_hooks
        self._folder = home / "tenants"
        self._config = config
        # A broker that serves no tenants neither has walls nor lacks them.
        self.walls = walls.for_tenants(home, config) if config.listen else None
        if isinstance(self.walls, walls.NoWalls):
            facts = {"cause": self.walls.cause, "fix": self.walls.fix}
            log.warning("tenants' browsers are not confined", extra=facts)
        self.capacity = Capacity(config, spare)
        self._sealer = Sealer(home, config.fleet.store_key_file if config.fleet else "")
        # This is the registry of the user who runs the broker.
        self.local = Registry(Tenant("", home, load_policy(home), self._sealer), self.capacity)
        self._registries: dict[str, Registry] = {}
        self._usages: list[Usage] = []
        self._quota_tasks: dict[Usage, asyncio.Task[None]] = {}
        self._watching: asyncio.Task[None] | None = None

    def of(self, name: str) -> Registry:
        """Returns a tenant's registry.

        The first call creates it, and starts enforcing its quotas.
        """
        if name not in self._registries:
            folder = self._folder / files.case_safe(name)
            limits = self._config.limits_of(name)
            tenant = Tenant(name, folder, limits, self._sealer, self._ownership_hooks)
            tenant.walls = self.walls if isinstance(self.walls, walls.Walls) else None
            self._registries[name] = Registry(tenant, self.capacity)
            self._registries[name].stopping = self.local.stopping
            self._usages.append(Usage(self._registries[name]))
            self._watching = self._watching or asyncio.create_task(self._watch_usages())
        return self._registries[name]

    async def _watch_usages(self) -> None:
        """Keeps a task running for each tenant that needs measuring, and none for the others."""
        while True:
            for usage in self._usages:
                task = self._quota_tasks.get(usage)
                if usage.needs_measuring and (not task or task.done()):
                    self._quota_tasks[usage] = asyncio.create_task(_enforce_quotas_loop(usage))
            await asyncio.sleep(_MEASURE_SECONDS)

    def all(self) -> list[Registry]:
        """Returns every registry, beginning with that of the broker's own user."""
        return [self.local, *self._registries.values()]

    async def adopt_all(self) -> None:
        """Takes over the sessions that an earlier broker left, for every tenant with a folder."""
        for folder in self._folder.glob("*/"):
            self.of(files.name_of(folder.name))
        await asyncio.gather(*(registry.adopt_all() for registry in self.all()))

    def stop_starting(self) -> None:
        """Has every registry refuse to start sessions, since the broker is stopping."""
        for registry in self.all():
            registry.stopping = True

    def names(self) -> list[str]:
        return [
            registry.tenant.qualified(name) for registry in self.all() for name in registry.names()
        ]

    async def end_all(self) -> list[str]:
        return [
            registry.tenant.qualified(name)
            for registry in self.all()
            for name in await registry.end_all()
        ]

    async def end_expired(self) -> None:
        due = [registry for registry in self.all() if registry.roster.expired()]
        await asyncio.gather(*(registry.end_expired() for registry in due))

    def unload_surplus(self) -> None:
        """Unloads the sessions that nobody is using, apart from those that were named last."""
        if len(self.capacity.members) > _MAX_DORMANT_LOADED:
            dormant = [
                (session, registry.roster)
                for registry in self.all()
                for session in registry.roster.loaded.values()
                if session.is_dormant
            ]
            dormant.sort(key=lambda pair: pair[0].named_at)
            for session, roster in dormant[:-_MAX_DORMANT_LOADED]:
                roster.unload(session)

    async def release(self) -> None:
        """Stops the background tasks, and lets go of every session as the broker stops."""
        for task in filter(None, [self._watching, *self._quota_tasks.values()]):
            task.cancel()
        await self.capacity.close()
        await asyncio.gather(*(registry.release() for registry in self.all()))
