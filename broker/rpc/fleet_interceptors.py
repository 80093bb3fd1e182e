"""A fleet's interceptors: one sends each call to its session's owner, and one receives it."""

import contextlib
import hmac
from collections.abc import AsyncIterator
from typing import Any

import grpc
import msgspec

from ..cdp.connection import Json
from ..config import is_name
from ..errors import BrokerError
from ..errors.fleet import RetryableError
from ..errors.tenancy import NotAPeer
from ..fleet.membership import Membership
from ..fleet.placement import Placement
from ..fleet.waiting import with_retries
from ..page.tabs.deadline import DEFAULT_MS
from ..tenancy.audit import Audit
from ..tenancy.metrics import Metrics
from ..tenancy.tokens import Token
from . import peers
from .caller import CALLER
from .fleet_service import FleetService
from .interceptors import (
    ENDLESS_RPCS,
    Continuation,
    TokenInterceptor,
    Work,
    serializer_of,
    work_of,
    wrapped,
)
from .peer_status import ending_by_message
from .status import Context, abort, caller_may_leave

_SESSION_HEADER = "browserd-session"
# This header has the client's address, for the owner's audit log.
_CLIENT_HEADER = "browserd-client"
# FleetService answers these without moving the session.
_UNROUTED_RPCS = {"GetSession", "EndSession"}
# This time is kept back from the client's deadline, to tell it why nothing was done.
_REPLY_SECONDS = 0.5


async def _chained(first: Any, others: AsyncIterator[Any]) -> AsyncIterator[Any]:
    """Yields a stream's first request, which was already read, and then the others."""
    if first is not None:
        yield first
    async for request in others:
        yield request


class _FleetInterceptor(TokenInterceptor):
    def __init__(
        self,
        fleet: Membership,
        placement: Placement,
        service: FleetService,
        audit: Audit,
        metrics: Metrics,
    ) -> None:
        super().__init__(fleet.tenants, fleet.tokens, audit, metrics)
        self._me = fleet.directory.me
        self._placement = placement
        self._service = service


class RoutingInterceptor(_FleetInterceptor):
    """Receives tenants' calls, and runs each here or forwards it to its session's owner."""

    def _wrap_handler(self, handler: Any, details: Any, token: Token, rpc: str) -> Any:
        """Returns a handler that routes the call, as the token's tenant, and audits it."""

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
        """Runs the call on the right broker, and retries while nothing has been done yet.

        `work` runs the call's own method on this broker.
        """
        first, others = request, None
        if handler.request_streaming:
            others = aiter(request)
            first = await anext(others, None)

        async def run_here() -> Any:
            return await work(_chained(first, others) if others else request, context)

        rpc, caller = details.method.rpartition("/")[2], CALLER.get()
        # "?" is no valid name, so a request that has no session field runs here.
        name = getattr(first, "session", "?") or "default"
        if rpc in _UNROUTED_RPCS or not is_name(name):
            return await run_here()
        path, placement = caller.registry.tenant.qualified(name), self._placement
        # `profile` stays None unless the call may create the session.
        profile = None
        if rpc == "StartSession":
            profile = first.profile if is_name(first.profile) else ""
        avoided: set[str] = set()

        async def run_at(broker: str) -> Any:
            caller.forwarded = broker != self._me
            if not caller.forwarded:
                async with placement.admitting(caller.registry, name, rpc in ENDLESS_RPCS):
                    return await run_here()
            replies: list[bytes] = []

            async def deliver(reply: bytes) -> None:
                if handler.response_streaming:
                    return await context.write(reply)
                replies.append(reply)

            authorization = dict(details.invocation_metadata)["authorization"]
            metadata = [
                ("authorization", authorization),
                (_SESSION_HEADER, name),
                (_CLIENT_HEADER, context.peer()),
            ]
            await self._service.peers.forward(
                broker, details.method, metadata, (first, others), context, deliver
            )
            placement.remember(path, broker)
            return replies[0] if replies else None

        async def attempt() -> Any:
            # This is the owner's id, or "" if any broker may serve, or None if there is no session.
            broker = placement.known_owner(path, profile is None) or await placement.look_up(
                path, profile
            )
            if broker is None:
                is_trace = rpc == "GetTrace"
                return await run_at(
                    await self._service.trace_holder(name) if is_trace else self._me
                )
            target = broker or await placement.least_loaded(avoided)
            try:
                with contextlib.nullcontext() if broker else placement.sending(target):
                    return await run_at(target)
            except RetryableError:
                placement.forget(path)
                avoided.add(target)
                raise

        seconds = (getattr(first, "timeout_ms", 0) or DEFAULT_MS) / 1000
        remaining = context.time_remaining()
        return await with_retries(
            attempt, min(seconds, remaining - _REPLY_SECONDS if remaining else seconds)
        )


class PeerInterceptor(_FleetInterceptor):
    """Receives the calls of other brokers. A call that comes in here is never forwarded again."""

    # The secret that other brokers must show. Until it is set, every call is refused.
    secret = ""

    async def intercept_service(self, continuation: Continuation, details: Any) -> Any:
        """Refuses a caller without the peers' secret, and answers another broker's questions.

        Any other call is a tenant's, and the base class checks its token.
        """
        given_secret = str(dict(details.invocation_metadata or ()).get(peers.SECRET, ""))
        if not (self.secret and hmac.compare_digest(given_secret.encode(), self.secret.encode())):
            return self._refusal_handler(NotAPeer(), "other", None)
        if details.method == peers.ASK:
            return grpc.unary_unary_rpc_method_handler(
                self._answer, msgspec.json.decode, msgspec.json.encode
            )
        return await super().intercept_service(continuation, details)

    async def _answer(self, question: Json, context: Context) -> Json:
        """Answers another broker's question, and returns any error as data."""
        try:
            return await self._service.answer(**question)
        except BrokerError as error:
            return {"error": error.reason, "facts": error.facts}

    def _charge(self, token: Token) -> None:
        """Does nothing, since the broker that the client called has applied the rate limit."""

    def _wrap_handler(self, handler: Any, details: Any, token: Token, rpc: str) -> Any:
        """Returns a handler that tells the forwarder that the call is accepted, then runs it."""
        metadata, work = dict(details.invocation_metadata), work_of(handler)

        async def call(requests: Any, context: Context) -> None:
            ending = ending_by_message if handler.request_streaming else contextlib.nullcontext
            with caller_may_leave():
                async with ending(context) as call_context:
                    await receive(requests, call_context)

        async def receive(requests: Any, context: Context) -> None:
            registry = self._tenants.of(token.tenant)
            try:
                async with self._placement.admitting(
                    registry, metadata[_SESSION_HEADER], rpc in ENDLESS_RPCS
                ):
                    await context.send_initial_metadata([(peers.ACCEPTED, "yes")])
                    request = requests if handler.request_streaming else await context.read()
                    if request is grpc.aio.EOF:
                        return
                    reply = await self._serve(
                        token, rpc, work, request, context, metadata[_CLIENT_HEADER]
                    )
                if not handler.response_streaming:
                    await context.write(reply)
            except RetryableError:
                await context.abort(peers.RETRY_ROUTING, "")
            except BrokerError as error:
                await abort(context, error)

        return grpc.stream_stream_rpc_method_handler(
            call, handler.request_deserializer, serializer_of(handler)
        )
