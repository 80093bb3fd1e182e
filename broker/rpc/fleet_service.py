"""The calls of BrowserService that are about the whole fleet, and what brokers ask each other."""

import asyncio
import base64
import contextlib

from google.protobuf.json_format import MessageToDict, ParseDict

from browserd.v1 import session_pb2 as api
from browserd.v1 import state_pb2

from ..cdp.connection import Json
from ..concurrency import for_each
from ..errors import BrokerError, NoSuchProfile, NoSuchSession
from ..errors.fleet import EndNotRecorded, PartlyEnded, SessionMoving, StoreUnavailable
from ..fleet import profiles
from ..fleet.directory import Owner, Profile
from ..fleet.membership import Membership
from ..fleet.ownership import same_lineage
from ..fleet.waiting import with_retries
from ..sessions.persistence import checkpoints, files, records
from ..sessions.registry import Registry, valid_name
from . import caller
from .browser_service import BrowserService
from .paging import page_of, size_of
from .peers import Peers
from .status import Context, translating_errors

_ASK_SECONDS = 3
_HIBERNATE_SECONDS = 8
_END_SECONDS = 45
_COPY_SECONDS = 60
# More than this would only wait for the threads that call etcd, and might time out there.
_ENDED_AT_ONCE = 32


class FleetService(BrowserService):
    def __init__(self, fleet: Membership, peers: Peers) -> None:
        self._fleet = fleet
        self._ownership = fleet.ownership
        self._directory = fleet.directory
        self.peers = peers

    async def answer(self, about: str, tenant: str = "", names: tuple[str, ...] = ()) -> Json:
        """Carries out a request from another broker, or from this one.

        `about` selects the work: "tokens" reloads the tokens, "room" hibernates an idle session of
        the tenant, "end" ends the named sessions, "profile deleted" deletes the local copies of the
        named profiles, "profile copy" packs a copy of one, "trace" reports when a trace was last
        written, and "sessions" describes the named sessions.
        """
        if about == "tokens":
            await self._fleet.tokens.poll()
            return {}
        registry = self._fleet.tenants.of(valid_name(tenant, "tenant"))
        answer: Json = {}
        if about == "room":
            return {"made": await self._fleet.tenants.capacity.hibernate_one_of(tenant)}
        for name in map(valid_name, names):
            if about == "end":
                await self._end_here(registry, name)
            elif about == "profile deleted":
                profiles.delete_copy(registry, name)
            elif about == "profile copy":
                answer["copy"] = base64.b64encode(await registry.copy_profile(name)).decode()
            elif about == "trace" and (trace := registry.tenant.trace_of(name)).exists():
                answer["written"] = trace.stat().st_mtime
        if about == "sessions":
            found = await self._describe_here(registry, *names)
            return {session.name: MessageToDict(session) for session in found}
        return answer

    async def _ask(self, broker: str, seconds: float, about: str, *names: str) -> Json:
        """Has a broker, which may be this one, run `answer` for the calling tenant."""
        tenant = caller.registry().tenant.name
        if broker == self._directory.me:
            return await self.answer(about, tenant, names)
        return await self.peers.ask(broker, seconds, about=about, tenant=tenant, names=names)

    async def _copy_profile(self, name: str) -> bytes:
        """Returns a packed copy of a profile, from the broker that has it, or from the store."""
        path = caller.registry().tenant.qualified(valid_name(name, "profile"))

        async def attempt() -> bytes:
            broker, claim = await profiles.locate(self._directory, path)
            if not broker:
                return await profiles.copy_from_store(self._ownership, name, claim)
            try:
                answer = await self._ask(broker, _COPY_SECONDS, "profile copy", name)
            except NoSuchProfile:
                raise SessionMoving from None  # It has left that broker since etcd was asked.
            return base64.b64decode(answer["copy"])

        return await with_retries(attempt)

    async def announce_tokens(self) -> None:
        """Tells the other brokers to reload the tokens now."""
        await self.peers.ask_all(_ASK_SECONDS, about="tokens")

    async def hibernate_if_idle(self, broker: str, tenant: str) -> bool:
        """Asks a broker to hibernate an idle session of the tenant. Returns whether it did."""
        with contextlib.suppress(BrokerError):
            if broker == self._directory.me:
                return bool((await self.answer("room", tenant))["made"])
            answer = await self.peers.ask(broker, _HIBERNATE_SECONDS, about="room", tenant=tenant)
            return bool(answer["made"])
        return False

    async def trace_holder(self, name: str) -> str:
        """Returns the broker that has the newest trace of that name.

        The trace of a session that has ended stays with its last broker.
        """
        me, tenant = self._directory.me, caller.registry().tenant.name
        answers = await self.peers.ask_all(_ASK_SECONDS, about="trace", tenant=tenant, names=[name])
        answers = {me: await self.answer("trace", tenant, (name,)), **answers}
        return max(answers, key=lambda broker: answers[broker].get("written", 0))

    async def _describe_here(self, registry: Registry, *names: str) -> list[api.Session]:
        """Describes those of the sessions of which this broker is the confirmed owner."""
        owned = (self._ownership.owned.get(registry.tenant.qualified(name)) for name in names)
        confirmed = [one.paths.name for one in owned if one and one.is_confirmed]
        sessions = await registry.roster.describe(confirmed)
        for session in sessions:
            session.broker = self._directory.me
        return sessions

    async def _describe(self, owners: dict[str, Owner]) -> list[api.Session]:
        """Describes each session by asking its broker, or failing that, from the store."""
        described: dict[str, api.Session] = {}

        async def describe_sessions_of(broker: str) -> None:
            names = [name for name, owner in owners.items() if owner.broker == broker]
            answer = None
            has_live_broker = bool(await self._directory.member(broker))
            with contextlib.suppress(BrokerError):
                answer = has_live_broker and await self._ask(
                    broker, _ASK_SECONDS, "sessions", *names
                )
            for name in names:
                if answer and name in answer:
                    described[name] = ParseDict(answer[name], api.Session(), True)
            rest = [name for name in names if name not in described]
            stored = await asyncio.gather(
                *(self._describe_from_store(name, owners[name]) for name in rest)
            )
            for session in stored:
                described[session.name] = session
                # Either its broker is alive and did not answer, or it is away with the only copy.
                if answer is None or not (has_live_broker or owners[session.name].stored):
                    session.state = api.SESSION_STATE_UNREACHABLE
                    session.broker = broker

        await asyncio.gather(
            *map(describe_sessions_of, {owner.broker for owner in owners.values()})
        )
        return [described[name] for name in owners]

    async def _describe_from_store(self, name: str, owner: Owner) -> api.Session:
        """Describes a session from its stored state. One that had a browser counts as crashed."""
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

    async def _owners(self, after: str = "", limit: int = 0) -> dict[str, Owner]:
        """Returns the etcd entries of the calling tenant's sessions, by name."""
        folder = f"sessions/{caller.registry().tenant.name}"
        items = await self._directory.etcd.under(folder, Owner, after, limit)
        return {name: item.value for name, item in items.items()}

    async def GetSession(
        self, request: api.GetSessionRequest, context: Context
    ) -> api.GetSessionResponse:
        """Describes a session without moving it, from its owner or else from the store."""

        async def attempt() -> api.Session:
            registry, name = caller.registry(), valid_name(request.session or "default")
            if here := await self._describe_here(registry, name):
                return here[0]
            if not (item := await self._directory.session(registry.tenant.qualified(name))):
                raise NoSuchSession(name=name)
            return (await self._describe({name: item.value}))[0]

        async with translating_errors(context):
            return api.GetSessionResponse(session=await with_retries(attempt))

    async def ListSessions(
        self, request: api.ListSessionsRequest, context: Context
    ) -> api.ListSessionsResponse:
        """Describes one page of the tenant's sessions, on whichever brokers they are."""

        async def attempt() -> api.ListSessionsResponse:
            owners = await self._owners(request.page_token, size_of(request.page_size) + 1)
            names, token = page_of(list(owners), request.page_size, "")
            sessions = await self._describe({name: owners[name] for name in names})
            return api.ListSessionsResponse(sessions=sessions, next_page_token=token)

        async with translating_errors(context):
            return await with_retries(attempt)

    async def _end_here(self, registry: Registry, name: str) -> None:
        """Ends a session that this broker owns, or that has no live owner."""
        ownership, path = self._ownership, registry.tenant.qualified(name)
        self._fleet.moves.disown_if_damaged(registry, name)
        if owned := ownership.owned.get(path):
            if owned.leaving or not owned.is_confirmed:
                raise SessionMoving
            registry.require_agent(name)
            await registry.end(name)
            # The session has gone from this broker, but etcd still lists it.
            if path in ownership.pending_releases:
                raise EndNotRecorded
            if not (ownership.lease.valid and owned.confirmed_lease == ownership.lease.id):
                # Another broker may have taken it over meanwhile, and must then end it too.
                item = await self._directory.session(path)
                if item and same_lineage(item.value.claim, owned.claim):
                    raise SessionMoving
            return
        await ownership.finish_release(path)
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
        """Has the session's owner end it, or this broker if there is none. Returns its name."""

        async def attempt() -> None:
            found = await self._directory.locate(caller.registry().tenant.qualified(name))
            broker = (
                found.item.value.broker if found and found.has_live_broker else self._directory.me
            )
            await self._ask(broker, _END_SECONDS, "end", name)

        await with_retries(attempt)
        return name

    async def EndSession(
        self, request: api.EndSessionRequest, context: Context
    ) -> api.EndSessionResponse:
        """Has each session's owner end it. With `all`, it raises PartlyEnded if any fails."""
        ended: list[str] = []
        failed: dict[str, BrokerError] = {}

        async def end_if_there(name: str) -> None:
            try:
                ended.append(await self._end(name))
            except NoSuchSession:
                pass
            except BrokerError as error:
                failed[name] = error

        async with translating_errors(context):
            if not request.all:
                name = valid_name(request.session or "default")
                return api.EndSessionResponse(ended_sessions=[await self._end(name)])
            await for_each(await with_retries(self._owners), end_if_there, _ENDED_AT_ONCE)
            for name, error in failed.items():
                raise PartlyEnded(ended=len(ended), left=len(failed), name=name, cause=error.reason)
            return api.EndSessionResponse(ended_sessions=sorted(ended))

    async def ListProfiles(
        self, request: state_pb2.ListProfilesRequest, context: Context
    ) -> state_pb2.ListProfilesResponse:
        folder, etcd = f"profiles/{caller.registry().tenant.name}", self._directory.etcd
        limit = size_of(request.page_size) + 1
        async with translating_errors(context):
            items = await with_retries(
                lambda: etcd.under(folder, Profile, request.page_token, limit)
            )
            names, token = page_of(list(items), request.page_size, "")
            listed = [
                state_pb2.Profile(name=name, session=items[name].value.session) for name in names
            ]
            return state_pb2.ListProfilesResponse(profiles=listed, next_page_token=token)

    async def DeleteProfile(
        self, request: state_pb2.DeleteProfileRequest, context: Context
    ) -> state_pb2.DeleteProfileResponse:
        """Deletes a profile from etcd and the store, and asks any broker with a copy to drop it."""
        async with translating_errors(context):
            name = valid_name(request.profile, "profile")
            holder = await with_retries(
                lambda: profiles.delete(self._ownership, caller.registry(), name)
            )
            with contextlib.suppress(BrokerError):
                if holder:
                    await self._ask(holder, _ASK_SECONDS, "profile deleted", name)
            return state_pb2.DeleteProfileResponse()
