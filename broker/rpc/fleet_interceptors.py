"""A fleet's interceptors: one sends each call to its session's owner, and one receives it."""

import contextlib
import hmac
from collections.abc import AsyncIterator
from typing import Any

import grpc
import orjson

from ..cdp.connection import Json
from ..config import is_name
from ..errors import BrokerError
from ..errors.fleet import Passing
from ..errors.tenancy import NotAPeer
from ..fleet.membership import Membership
from ..fleet.placing import Placing
from ..fleet.waiting import patiently
from ..page.tabs.deadline import DEFAULT_MS
from ..tenancy.audit import Audit
from ..tenancy.metrics import Metrics
from ..tenancy.tokens import Token
from . import peers
from .caller import CALLER
from .fleet_service import FleetService
from .interceptors import Continuation, TokenInterceptor, Work, serializer_of, work_of, wrapped
from .peer_status import ending_by_message
from .status import Context, abort, caller_may_leave

_SESSION = "browserd-session"
# The address of the client, for the owner's audit log.
_CLIENT = "browserd-client"
_ENDLESS = {"Watch", "Handoff", "TunnelCdp", "SupplyFiles"}
# FleetService answers these without moving the session.
_ANYWHERE = {"GetSession", "EndSession"}
# Kept back from the client's deadline, to tell it why nothing was done.
_REPLY_SECONDS = 0.5


async def _chained(first: Any, others: AsyncIterator[Any]) -> AsyncIterator[Any]:
    if first is not None:
        yield first
    async for request in others:
        yield request


class _FleetInterceptor(TokenInterceptor):
    def __init__(
        self,
        fleet: Membership,
        placing: Placing,
        service: FleetService,
        audit: Audit,
        metrics: Metrics,
    ) -> None:
        super().__init__(fleet.tenants, fleet.tokens, audit, metrics)
        self._me = fleet.directory.me
        self._placing = placing
        self._service = service


class RoutingInterceptor(_FleetInterceptor):
    def _admitted(self, handler: Any, details: Any, token: Token, rpc: str) -> Any:
        async def around(work: Work, request: Any, context: Context) -> Any:
            async def routed(request: Any, context: Context) -> Any:
                try:
                    return await self._route(handler, details, work, request, context)
                except BrokerError as error:
                    CALLER.get().forwarded = False
                    await abort(context, error)

            return await self._serve(token, rpc, routed, request, context)

        return wrapped(handler, around)

    async def _route(
        self, handler: Any, details: Any, work: Work, request: Any, context: Context
    ) -> Any:
        first, others = request, None
        if handler.request_streaming:
            others = aiter(request)
            first = await anext(others, None)

        async def run_here() -> Any:
            return await work(_chained(first, others) if others else request, context)

        rpc, caller = details.method.rpartition("/")[2], CALLER.get()
        name = getattr(first, "session", "?") or "default"
        if rpc in _ANYWHERE or not is_name(name):
            return await run_here()
        path, placing = caller.registry.tenant.qualified(name), self._placing
        profile = None
        if rpc == "StartSession":
            profile = first.profile if is_name(first.profile) else ""
        avoided: set[str] = set()

        async def run_at(broker: str) -> Any:
            caller.forwarded = broker != self._me
            if not caller.forwarded:
                async with placing.admitting(caller.registry, name, rpc in _ENDLESS):
                    return await run_here()
            replies: list[bytes] = []

            async def deliver(reply: bytes) -> None:
                if handler.response_streaming:
                    return await context.write(reply)
                replies.append(reply)

            authorization = dict(details.invocation_metadata)["authorization"]
            told = [("authorization", authorization), (_SESSION, name), (_CLIENT, context.peer())]
            await self._service.peers.forward(
                broker, details.method, told, (first, others), context, deliver
            )
            placing.remember(path, broker)
            return replies[0] if replies else None

        async def attempt() -> Any:
            broker = placing.known_owner(path, profile is None) or await placing.look_up(
                path, profile
            )
            if broker is None:
                is_trace = rpc == "GetTrace"
                return await run_at(
                    await self._service.trace_holder(name) if is_trace else self._me
                )
            target = broker or await placing.roomiest(avoided)
            try:
                with contextlib.nullcontext() if broker else placing.sending(target):
                    return await run_at(target)
            except Passing:
                placing.forget(path)
                avoided.add(target)
                raise

        seconds = (getattr(first, "timeout_ms", 0) or DEFAULT_MS) / 1000
        left = context.time_remaining()
        return await patiently(attempt, min(seconds, left - _REPLY_SECONDS if left else seconds))


class PeerInterceptor(_FleetInterceptor):
    """A call that comes in here is never forwarded again."""

    secret = ""

    async def intercept_service(self, continuation: Continuation, details: Any) -> Any:
        shown = str(dict(details.invocation_metadata or ()).get(peers.SECRET, ""))
        if not (self.secret and hmac.compare_digest(shown.encode(), self.secret.encode())):
            return self._refusing(NotAPeer(), "other", None)
        if details.method == peers.ASK:
            return grpc.unary_unary_rpc_method_handler(self._answer, orjson.loads, orjson.dumps)
        return await super().intercept_service(continuation, details)

    async def _answer(self, question: Json, context: Context) -> Json:
        try:
            return await self._service.answer(**question)
        except BrokerError as error:
            return {"error": error.reason, "facts": error.facts}

    def _charge(self, token: Token) -> None:
        """The broker that the client called has done so."""

    def _admitted(self, handler: Any, details: Any, token: Token, rpc: str) -> Any:
        told, work = dict(details.invocation_metadata), work_of(handler)

        async def call(requests: Any, context: Context) -> None:
            ending = ending_by_message if handler.request_streaming else contextlib.nullcontext
            with caller_may_leave():
                async with ending(context) as used:
                    await receive(requests, used)

        async def receive(requests: Any, context: Context) -> None:
            registry = self._tenants.of(token.tenant)
            try:
                async with self._placing.admitting(registry, told[_SESSION], rpc in _ENDLESS):
                    await context.send_initial_metadata([(peers.ACCEPTED, "yes")])
                    request = requests if handler.request_streaming else await context.read()
                    if request is grpc.aio.EOF:
                        return
                    reply = await self._serve(token, rpc, work, request, context, told[_CLIENT])
                if not handler.response_streaming:
                    await context.write(reply)
            except Passing:
                await context.abort(peers.LOOK_AGAIN, "")
            except BrokerError as error:
                await abort(context, error)

        return grpc.stream_stream_rpc_method_handler(
            call, handler.request_deserializer, serializer_of(handler)
        )
