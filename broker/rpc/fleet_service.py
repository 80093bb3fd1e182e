"""The calls of BrowserService that are about the whole fleet, and what brokers ask each other."""

import asyncio
import contextlib

from google.protobuf.json_format import MessageToDict, ParseDict

from browserd.v1 import session_pb2 as api
from browserd.v1 import state_pb2

from ..cdp.connection import Json
from ..errors import BrokerError, NoSuchSession
from ..errors.fleet import EndNotRecorded, PartlyEnded, SessionMoving, StoreUnavailable
from ..fleet import profiles
from ..fleet.directory import Owner, Profile
from ..fleet.membership import Membership
from ..fleet.ownership import related
from ..fleet.waiting import patiently
from ..sessions import checkpoints, files, records
from ..sessions.registry import Registry, valid_name
from . import caller
from .browser_service import BrowserService
from .paging import page_of, size_of
from .peers import Peers
from .status import Context, translating

_ASK_SECONDS = 3
_ROOM_SECONDS = 8
_END_SECONDS = 45


class FleetService(BrowserService):
    def __init__(self, fleet: Membership, peers: Peers) -> None:
        self._fleet = fleet
        self._ownership = fleet.ownership
        self._directory = fleet.directory
        self.peers = peers

    async def answer(self, about: str, tenant: str = "", names: tuple[str, ...] = ()) -> Json:
        if about == "tokens":
            await self._fleet.tokens.poll()
            return {}
        registry, answer = self._fleet.tenants.of(valid_name(tenant, "tenant")), {}
        if about == "room":
            return {"made": await self._fleet.tenants.capacity.free_one_of(tenant)}
        for name in map(valid_name, names):
            if about == "end":
                await self._end_here(registry, name)
            elif about == "profile deleted":
                profiles.delete_copy(registry, name)
            elif about == "trace" and (trace := registry.tenant.trace_of(name)).exists():
                answer["written"] = trace.stat().st_mtime
        if about == "sessions":
            found = await asyncio.gather(*(self._describe_here(registry, name) for name in names))
            return {one.name: MessageToDict(one) for one in found if one}
        return answer

    async def _ask(self, broker: str, seconds: float, about: str, *names: str) -> Json:
        tenant = caller.registry().tenant.name
        if broker == self._directory.me:
            return await self.answer(about, tenant, names)
        return await self.peers.ask(broker, seconds, about=about, tenant=tenant, names=names)

    async def announce_tokens(self) -> None:
        await self.peers.ask_all(_ASK_SECONDS, about="tokens")

    async def make_way(self, broker: str, tenant: str) -> bool:
        with contextlib.suppress(BrokerError):
            if broker == self._directory.me:
                return bool((await self.answer("room", tenant))["made"])
            answer = await self.peers.ask(broker, _ROOM_SECONDS, about="room", tenant=tenant)
            return bool(answer["made"])
        return False

    async def trace_holder(self, name: str) -> str:
        """The trace of a session that has ended stays with its last broker."""
        me, tenant = self._directory.me, caller.registry().tenant.name
        answers = await self.peers.ask_all(_ASK_SECONDS, about="trace", tenant=tenant, names=[name])
        answers = {me: await self.answer("trace", tenant, (name,)), **answers}
        return max(answers, key=lambda broker: answers[broker].get("written", 0))

    async def _describe_here(self, registry: Registry, name: str) -> api.Session | None:
        owned = self._ownership.owned.get(registry.tenant.qualified(name))
        with contextlib.suppress(NoSuchSession):
            if owned and owned.is_certain:
                described = await registry.describe(name)
                described.broker = self._directory.me
                return described
        return None

    async def _describe(self, owners: dict[str, Owner]) -> list[api.Session]:
        described: dict[str, api.Session] = {}

        async def those_of(broker: str) -> None:
            names = [name for name, owner in owners.items() if owner.broker == broker]
            answer, attended = None, bool(await self._directory.member(broker))
            with contextlib.suppress(BrokerError):
                answer = attended and await self._ask(broker, _ASK_SECONDS, "sessions", *names)
            for name in names:
                if answer and name in answer:
                    described[name] = ParseDict(answer[name], api.Session(), True)
            rest = [name for name in names if name not in described]
            stored = await asyncio.gather(*(self._as_stored(name, owners[name]) for name in rest))
            for one in stored:
                described[one.name] = one
                if answer is None or not (attended or owners[one.name].stored):
                    one.state = api.SESSION_STATE_UNREACHABLE
                    one.broker = broker

        await asyncio.gather(*map(those_of, {owner.broker for owner in owners.values()}))
        return [described[name] for name in owners]

    async def _as_stored(self, name: str, owner: Owner) -> api.Session:
        described = api.Session(name=name, profile=owner.profile, state=api.SESSION_STATE_CRASHED)
        archives = self._ownership.archives
        with contextlib.suppress(StoreUnavailable, files.Unreadable):
            if archives and (state := await archives.state(owner.claim)):
                if not (record := records.decode(state.record)).started:
                    described.state = api.SESSION_STATE_STARTING
                elif record.hibernated:
                    described.state = api.SESSION_STATE_HIBERNATED
                last = checkpoints.decode(state.checkpoint)
                described.title, described.url = last.title, last.url[:2000]
                described.tabs = len(last.tabs)
        return described

    async def _owners(self, after: str = "", most: int = 0) -> dict[str, Owner]:
        folder = f"sessions/{caller.registry().tenant.name}"
        items = await self._directory.etcd.under(folder, Owner, after, most)
        return {name: item.value for name, item in items.items()}

    async def GetSession(
        self, request: api.GetSessionRequest, context: Context
    ) -> api.GetSessionResponse:
        async def attempt() -> api.Session:
            registry, name = caller.registry(), valid_name(request.session or "default")
            if here := await self._describe_here(registry, name):
                return here
            if not (item := await self._directory.session(registry.tenant.qualified(name))):
                raise NoSuchSession(name=name)
            return (await self._describe({name: item.value}))[0]

        async with translating(context):
            return api.GetSessionResponse(session=await patiently(attempt))

    async def ListSessions(
        self, request: api.ListSessionsRequest, context: Context
    ) -> api.ListSessionsResponse:
        async def attempt() -> api.ListSessionsResponse:
            owners = await self._owners(request.page_token, size_of(request.page_size) + 1)
            names, token = page_of(list(owners), request.page_size, "")
            sessions = await self._describe({name: owners[name] for name in names})
            return api.ListSessionsResponse(sessions=sessions, next_page_token=token)

        async with translating(context):
            return await patiently(attempt)

    async def _end_here(self, registry: Registry, name: str) -> None:
        ownership, path = self._ownership, registry.tenant.qualified(name)
        if owned := ownership.owned.get(path):
            if owned.leaving or not owned.is_certain:
                raise SessionMoving
            await registry.end(name)
            if path in ownership.owed:
                raise EndNotRecorded
            if not (ownership.lease.valid and owned.confirmed_under == ownership.lease.id):
                # Another broker may have taken it over meanwhile, and must then end it too.
                item = await self._directory.session(path)
                if item and related(item.value.claim, owned.claim):
                    raise SessionMoving
            return
        await ownership.pay(path)
        async with ownership.lock(path):
            if path in ownership.owned:
                raise SessionMoving
            if found := await self._directory.locate(path):
                await ownership.remove_vacant(found.item)
            if registry.is_damaged(name):
                await registry.end(name)
            elif not found:
                raise NoSuchSession(name=name)

    async def _end(self, name: str) -> str:
        async def attempt() -> None:
            found = await self._directory.locate(caller.registry().tenant.qualified(name))
            broker = found.item.value.broker if found and found.attended else self._directory.me
            await self._ask(broker, _END_SECONDS, "end", name)

        await patiently(attempt)
        return name

    async def EndSession(
        self, request: api.EndSessionRequest, context: Context
    ) -> api.EndSessionResponse:
        ended: list[str] = []
        failed: dict[str, BrokerError] = {}

        async def end_if_there(name: str) -> None:
            try:
                ended.append(await self._end(name))
            except NoSuchSession:
                pass
            except BrokerError as error:
                failed[name] = error

        async with translating(context):
            if not request.all:
                name = valid_name(request.session or "default")
                return api.EndSessionResponse(ended_sessions=[await self._end(name)])
            await asyncio.gather(*map(end_if_there, await patiently(self._owners)))
            for name, error in failed.items():
                raise PartlyEnded(ended=len(ended), left=len(failed), name=name, cause=error.reason)
            return api.EndSessionResponse(ended_sessions=sorted(ended))

    async def ListProfiles(
        self, request: state_pb2.ListProfilesRequest, context: Context
    ) -> state_pb2.ListProfilesResponse:
        folder, etcd = f"profiles/{caller.registry().tenant.name}", self._directory.etcd
        most = size_of(request.page_size) + 1
        async with translating(context):
            items = await patiently(lambda: etcd.under(folder, Profile, request.page_token, most))
            names, token = page_of(list(items), request.page_size, "")
            listed = [
                state_pb2.Profile(name=one, session=items[one].value.session) for one in names
            ]
            return state_pb2.ListProfilesResponse(profiles=listed, next_page_token=token)

    async def DeleteProfile(
        self, request: state_pb2.DeleteProfileRequest, context: Context
    ) -> state_pb2.DeleteProfileResponse:
        async with translating(context):
            name = valid_name(request.profile, "profile")
            holder = await patiently(
                lambda: profiles.delete(self._ownership, caller.registry(), name)
            )
            with contextlib.suppress(BrokerError):
                if holder:
                    await self._ask(holder, _ASK_SECONDS, "profile deleted", name)
            return state_pb2.DeleteProfileResponse()
