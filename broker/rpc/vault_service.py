"""Implements VaultService, which keeps the caller's passwords and logs in with them."""

import grpc

from browserd.v1 import vault_pb2
from browserd.v1.vault_pb2_grpc import VaultServiceServicer, add_VaultServiceServicer_to_server

from ..vault.login import log_in
from ..vault.store import Vault, Vaults
from . import caller
from .paging import page_of
from .status import Context, translating_errors


class VaultService(VaultServiceServicer):
    """The gRPC methods on the caller's vault. The API's `.proto` files document each one.

    `translating_errors` turns an exception into the call's gRPC status.
    """

    def __init__(self, vaults: Vaults) -> None:
        self._vaults = vaults

    def _vault(self) -> Vault:
        return self._vaults.of(caller.registry().tenant)

    async def AddVaultEntry(
        self, request: vault_pb2.AddVaultEntryRequest, context: Context
    ) -> vault_pb2.AddVaultEntryResponse:
        async with translating_errors(context):
            entry = await self._vault().add(request)
            return vault_pb2.AddVaultEntryResponse(entry=entry.described())

    async def ListVaultEntries(
        self, request: vault_pb2.ListVaultEntriesRequest, context: Context
    ) -> vault_pb2.ListVaultEntriesResponse:
        async with translating_errors(context):
            entries = {entry.key: entry for entry in await self._vault().entries()}
            keys, token = page_of(list(entries), request.page_size, request.page_token)
            listed = [entries[key].described() for key in keys]
            return vault_pb2.ListVaultEntriesResponse(entries=listed, next_page_token=token)

    async def RemoveVaultEntry(
        self, request: vault_pb2.RemoveVaultEntryRequest, context: Context
    ) -> vault_pb2.RemoveVaultEntryResponse:
        async with translating_errors(context):
            entry = await self._vault().remove(request.origin, request.user, request.pending)
            return vault_pb2.RemoveVaultEntryResponse(entry=entry.described())

    async def ConfirmVaultEntry(
        self, request: vault_pb2.ConfirmVaultEntryRequest, context: Context
    ) -> vault_pb2.ConfirmVaultEntryResponse:
        async with translating_errors(context):
            entry = await self._vault().confirm(request.origin, request.user)
            return vault_pb2.ConfirmVaultEntryResponse(entry=entry.described())

    async def Login(
        self, request: vault_pb2.LoginRequest, context: Context
    ) -> vault_pb2.LoginResponse:
        async with translating_errors(context):
            session = await caller.registry().ready(request.session)
            return vault_pb2.LoginResponse(result=await log_in(session, self._vault(), request))


def add_to(server: grpc.aio.Server, vaults: Vaults) -> list[str]:
    """Adds the service to the server, and returns its full name in a list."""
    add_VaultServiceServicer_to_server(VaultService(vaults), server)
    return [vault_pb2.DESCRIPTOR.services_by_name["VaultService"].full_name]
