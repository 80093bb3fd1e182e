"""Names the caller, masks replies and audits every call, so that no service can forget to."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any

import grpc

from browserd.v1.act_pb2 import ActRequest

from ..config import is_name
from ..errors import BrokerError, SessionDamaged
from ..errors.fleet import SessionMoving
from ..errors.tenancy import BadToken, LocalOnly, NoToken
from ..page.storage.web_storage import origin_of
from ..sessions.registry import Registry
from ..tenancy.audit import Audit
from ..tenancy.rates import Rate
from ..tenancy.tenants import Tenants
from ..tenancy.tokens import Token, Tokens
from .caller import CALLER, Caller
from .masked_replies import MaskingContext
from .status import Context, abort, caller_may_leave

if TYPE_CHECKING:
    from ..tenancy.metrics import Metrics

_HEALTH = "/grpc.health.v1.Health/"
_ADMIN = "/browserd.v1.AdminService/"
# These calls can stay open indefinitely, so neither a drain nor an idle broker waits for them.
ENDLESS_RPCS = frozenset({"Watch", "Handoff", "StreamHandoff", "TunnelCdp", "SupplyFiles"})
_HANDLER_FACTORIES: dict[str, Callable[..., Any]] = {
    "unary_unary": grpc.unary_unary_rpc_method_handler,
    "unary_stream": grpc.unary_stream_rpc_method_handler,
    "stream_unary": grpc.stream_unary_rpc_method_handler,
    "stream_stream": grpc.stream_stream_rpc_method_handler,
}

# A function that runs a call, given its request or its stream of requests.
Work = Callable[[Any, Context], Awaitable[Any]]
Continuation = Callable[[grpc.HandlerCallDetails], Awaitable[Any]]


def _kind_of(handler: Any) -> str:
    return next(kind for kind in _HANDLER_FACTORIES if getattr(handler, kind))


def work_of(handler: Any) -> Work:
    """Returns a function that runs the handler's method, and masks each of its replies."""
    method = getattr(handler, _kind_of(handler))

    async def work(request: Any, unmasked: Context) -> Any:
        context = MaskingContext(unmasked, request)
        if not inspect.isasyncgenfunction(method):
            return context.reply_mask.masked(await method(request, context))
        # Replies are written and not yielded, so that a stream which nobody reads can still be cut
        # off.
        async with contextlib.aclosing(method(request, context)) as replies:
            async for reply in replies:
                await context.write(reply)
        return None

    return work


def serializer_of(handler: Any) -> Callable[[Any], Any]:
    """Returns the handler's serializer, changed to let already serialized replies through."""
    return lambda reply: reply if isinstance(reply, bytes) else handler.response_serializer(reply)


def wrapped(handler: Any, around: Callable[[Work, Any, Context], Awaitable[Any]]) -> Any:
    """Returns a handler of the same kind, whose calls go through `around`."""

    async def call(request: Any, context: Context) -> Any:
        with caller_may_leave():
            return await around(work_of(handler), request, context)

    return _HANDLER_FACTORIES[_kind_of(handler)](
        call, handler.request_deserializer, serializer_of(handler)
    )


class LocalInterceptor(grpc.aio.ServerInterceptor):
    """Treats every call as the broker's own user's, who alone can reach the unix socket."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        # This counts the running calls that have an end of their own.
        self.open_calls = 0

    async def intercept_service(self, continuation: Continuation, details: Any) -> Any:
        weight = 0 if details.method.rpartition("/")[2] in ENDLESS_RPCS else 1

        async def around(work: Work, request: Any, context: Context) -> Any:
            CALLER.set(Caller(self._registry, approver=True))
            self.open_calls += weight
            try:
                return await work(request, context)
            finally:
                self.open_calls -= weight

        handler = await continuation(details)
        return handler and wrapped(handler, around)


class TokenInterceptor(grpc.aio.ServerInterceptor):
    """Authenticates calls over TCP by their tokens, limits their rate, and audits them."""

    def __init__(self, tenants: Tenants, tokens: Tokens, audit: Audit, metrics: "Metrics") -> None:
        self._tenants = tenants
        self._tokens = tokens
        self._audit = audit
        self._metrics = metrics
        self._rates: dict[str, Rate] = {}

    async def intercept_service(self, continuation: Continuation, details: Any) -> Any:
        """Returns the handler to run: the method's own, wrapped, or one that refuses the call.

        Health checks need no token. AdminService is refused, since it is only for the local socket.
        """
        handler = await continuation(details)
        if details.method.startswith(_HEALTH):
            return handler
        # The name of an unknown method is the caller's own text, so it is kept out of the audit log
        # and the metrics.
        rpc = details.method.rpartition("/")[2] if handler else "other"
        token = None
        try:
            token = await self._token_of(dict(details.invocation_metadata or ()))
            self._charge(token)
            if details.method.startswith(_ADMIN):
                raise LocalOnly
        except BrokerError as error:
            return self._refusal_handler(error, rpc, token)
        return handler and self._wrap_handler(handler, details, token, rpc)

    def _charge(self, token: Token) -> None:
        """Counts the call against its tenant's rate limit, and raises if it is over."""
        self._rate_of(token).charge()

    def _wrap_handler(self, handler: Any, details: Any, token: Token, rpc: str) -> Any:
        """Returns a handler that runs the call as the token's tenant, and audits it."""

        async def around(work: Work, request: Any, context: Context) -> Any:
            return await self._serve(token, rpc, work, request, context)

        return wrapped(handler, around)

    async def _token_of(self, metadata: dict[str, str]) -> Token:
        """Returns the token that the call's `authorization` header holds, or raises."""
        scheme, _, secret = metadata.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise NoToken
        try:
            return await self._tokens.check(secret.strip())
        except SessionDamaged:
            raise BadToken(
                problem="cannot be checked, since the broker's list is damaged"
            ) from None

    def _rate_of(self, token: Token) -> Rate:
        if token.tenant not in self._rates:
            limits = self._tenants.of(token.tenant).tenant.limits
            self._rates[token.tenant] = Rate(limits.calls_per_second)
        return self._rates[token.tenant]

    def _refusal_handler(self, error: BrokerError, rpc: str, token: Token | None) -> Any:
        """Returns a handler that records the refusal, and fails the call with `error`."""

        async def refuse(_: object, context: Context) -> None:
            tenant = token.tenant if token else ""
            self._metrics.count(tenant, rpc, error.reason)
            facts = {"token": token and token.id, "peer": context.peer(), "rpc": rpc}
            self._audit.refused(tenant, error.reason, **facts)
            with caller_may_leave():
                await abort(context, error)

        # The handler is a streaming one, so that the request is never read.
        return grpc.stream_stream_rpc_method_handler(refuse)

    async def _serve(
        self, token: Token, rpc: str, work: Work, request: Any, context: Context, peer: str = ""
    ) -> Any:
        """Runs the call as the token's tenant, and records it in the metrics and the audit log.

        `peer` is the client's address, if another broker has forwarded the call.
        """
        caller = Caller(self._tenants.of(token.tenant), token.approver)
        CALLER.set(caller)
        first = [request]
        began = time.monotonic()
        peer = peer or context.peer()
        if isinstance(request, AsyncIterator) or not hasattr(request, "DESCRIPTOR"):
            request = _capturing_first(request, first)
        before = _current_origin(caller.registry, first[0])
        try:
            with self._rate_of(token).count_open_call():
                async with self._tokens.while_valid(token):
                    return await work(request, context)
        except BadToken as error:
            await abort(context, error)
        except asyncio.CancelledError:
            caller.failure = caller.failure or "CANCELLED"
            raise
        except SessionMoving as error:
            caller.failure = error.reason
            raise
        finally:
            if caller.forwarded:
                self._metrics.count(token.tenant, rpc, "FORWARDED")
            else:
                outcome, after = caller.failure or "OK", _current_origin(caller.registry, first[0])
                self._metrics.count(token.tenant, rpc, outcome, time.monotonic() - began)
                steps = first[0].steps if isinstance(first[0], ActRequest) else []
                self._audit.write(
                    tenant=token.tenant,
                    token=token.id,
                    peer=peer,
                    rpc=rpc,
                    session=_session_of(first[0]),
                    verbs=[step.WhichOneof("verb") for step in steps[:200]],
                    origins=[origin for origin in dict.fromkeys([before, after]) if origin],
                    outcome=outcome,
                )


async def _capturing_first(requests: Any, first: list[Any]) -> AsyncIterator[Any]:
    """Yields the requests, and puts the first of them in `first[0]` for the audit log."""
    async for request in requests:
        if first[0] is requests:
            first[0] = request
        yield request


def _session_of(request: object) -> str:
    """Returns the name of the request's session, or "" if it has no valid one."""
    # An empty name means `default`. A request with no such field gets an invalid name.
    name = getattr(request, "session", "-?") or "default"
    return name if is_name(name) else ""


def _current_origin(registry: Registry, request: object) -> str:
    """Returns the origin of the session's current tab. A path or query might hold typed text."""
    try:
        running = registry.find(_session_of(request) or "?").process.running
    except BrokerError:
        return ""
    tab = running and running.browser.tabs.get(running.browser.current_tab)
    return origin_of(tab.url) if tab else ""
