"""Turns errors into gRPC statuses."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Iterator
from typing import Any

import grpc
from google.rpc.error_details_pb2 import ErrorInfo, RetryInfo
from google.rpc.status_pb2 import Status

from browserd.v1.act_pb2 import ActResponse

from ..errors import BrokerError, Category, Internal
from ..errors.fleet import SessionMoving
from ..page.reporting.grammar import head
from ..page.reporting.masking import mask_error
from .caller import CALLER
from .masked_replies import MaskingContext

Context = grpc.aio.ServicerContext[Any, Any]

_CODES = {
    Category.INVALID: grpc.StatusCode.INVALID_ARGUMENT,
    Category.REFUSED: grpc.StatusCode.FAILED_PRECONDITION,
    Category.TIMEOUT: grpc.StatusCode.DEADLINE_EXCEEDED,
    Category.MISSING: grpc.StatusCode.NOT_FOUND,
    Category.FORBIDDEN: grpc.StatusCode.PERMISSION_DENIED,
    Category.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Category.EXHAUSTED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Category.UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    Category.INTERNAL: grpc.StatusCode.INTERNAL,
}
# By default, clients may refuse trailers of more than 8 KiB.
_MOST_DETAIL_BYTES = 5500
# What a tenant is told of where the broker keeps things.
_HOME = "BROKER_HOME"

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def translating(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except (SessionMoving, grpc.aio.InternalError):
        raise  # The interceptor sends the call on to where the session is, or drops it.
    except BrokerError as error:
        if isinstance(error, Internal):
            log.exception("a call failed")
        await abort(context, error)
    except Exception as error:
        log.exception("a call failed")
        await abort(context, Internal(cause=type(error).__name__))


@contextlib.contextmanager
def caller_may_leave() -> Iterator[None]:
    """gRPC would log it as a fault if a reply or a status finds the connection gone."""
    try:
        yield
    except grpc.aio.InternalError:
        raise asyncio.CancelledError from None


async def abort(context: Context, error: BrokerError) -> None:
    if isinstance(context, MaskingContext):
        mask_error(error, context.reply_mask.mask)
    if caller := CALLER.get(None):
        caller.failure = error.reason
        if (tenant := caller.registry.tenant).is_remote:
            home = str(tenant.home)
            error.message = error.message.replace(home, _HOME)
            error.facts = {name: fact.replace(home, _HOME) for name, fact in error.facts.items()}
    code = _CODES[error.category]
    status = Status(code=code.value[0], message=head(error.message, 900))
    status.details.add().Pack(
        ErrorInfo(reason=error.reason, domain="browserd", metadata=error.facts)
    )
    if "retry_ms" in error.facts:
        retry = RetryInfo()
        retry.retry_delay.FromMilliseconds(int(error.facts["retry_ms"]))
        status.details.add().Pack(retry)
    if error.partial:
        status.details.add().Pack(_within(error.partial, _MOST_DETAIL_BYTES - status.ByteSize()))
    trailers = (("grpc-status-details-bin", status.SerializeToString()),)
    await context.abort(code, status.message, trailers)


def _within(partial: ActResponse, room: int) -> ActResponse:
    """The text goes last, and the count of outcomes never."""
    if partial.ByteSize() > room:
        partial.ClearField("snapshot")
        partial.ClearField("changes")
    if partial.ByteSize() > room:
        partial.ClearField("events")
        for outcome in partial.outcomes:
            outcome.Clear()
    if (excess := partial.ByteSize() - room) > 0:
        tail = partial.text.encode()[excess + 60 :].decode(errors="ignore").partition("\n")[2]
        partial.text = f"… {len(partial.outcomes)} steps were performed, ending with:\n{tail}"
    return partial
