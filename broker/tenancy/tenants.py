"""The sessions of every tenant. Each has a registry and a folder that no other can name."""

import asyncio
import logging
import time
from pathlib import Path

from ..chromium.spare import Spare
from ..config import UNLIMITED, Config
from ..sessions import files
from ..sessions.capacity import Capacity
from ..sessions.ownership_hooks import OwnershipHooks
from ..sessions.registry import Registry
from ..sessions.sealing import Sealer
from ..sessions.tenant import Tenant
from .usage import Usage

_MEASURE_SECONDS = 2

log = logging.getLogger(__name__)


async def _watch(usage: Usage) -> None:
    while True:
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
        self._ownership_hooks = ownership_hooks
        self._folder = home / "tenants"
        self._config = config
        self.capacity = Capacity(config, spare)
        self._sealer = Sealer(home, config.fleet.store_key_file if config.fleet else "")
        # Of the user who runs the broker.
        self.local = Registry(Tenant("", home, UNLIMITED, self._sealer), self.capacity)
        self._registries: dict[str, Registry] = {}
        self._watches: list[asyncio.Task[None]] = []

    def of(self, name: str) -> Registry:
        if name not in self._registries:
            folder = self._folder / files.case_safe(name)
            limits = self._config.limits_of(name)
            tenant = Tenant(name, folder, limits, self._sealer, self._ownership_hooks)
            self._registries[name] = Registry(tenant, self.capacity)
            self._registries[name].stopping = self.local.stopping
            self._watches.append(asyncio.create_task(_watch(Usage(self._registries[name]))))
        return self._registries[name]

    def all(self) -> list[Registry]:
        return [self.local, *self._registries.values()]

    async def adopt_all(self) -> None:
        for folder in self._folder.glob("*/"):
            self.of(files.name_of(folder.name))
        await asyncio.gather(*(registry.adopt_all() for registry in self.all()))

    def stop_starting(self) -> None:
        for registry in self.all():
            registry.stopping = True

    def names(self) -> list[str]:
        return [one.tenant.qualified(name) for one in self.all() for name in one.names()]

    async def end_all(self) -> list[str]:
        return [one.tenant.qualified(name) for one in self.all() for name in await one.end_all()]

    async def end_expired(self) -> None:
        await asyncio.gather(*(registry.end_expired() for registry in self.all()))

    async def release(self) -> None:
        for watch in self._watches:
            watch.cancel()
        await self.capacity.close()
        await asyncio.gather(*(registry.release() for registry in self.all()))
