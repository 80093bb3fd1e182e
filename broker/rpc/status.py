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
_MAX_DETAIL_BYTES = 5500
# A tenant's errors show this in place of the path of the broker's home.
_HOME_PLACEHOLDER = "BROKER_HOME"

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def translating_errors(context: Context) -> AsyncIterator[None]:
    """Ends the call with a gRPC status if the block raises."""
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
    """Turns a write to a caller that has gone into a cancellation, or gRPC would log a fault."""
    try:
        yield
    except grpc.aio.InternalError:
        raise asyncio.CancelledError from None


async def abort(context: Context, error: BrokerError) -> None:
    """Ends the call with the error's status, masked, and with its reason and facts as details."""
    if isinstance(context, MaskingContext):
        mask_error(error, context.reply_mask.mask)
    if caller := CALLER.get(None):
        caller.failure = error.reason
        if (tenant := caller.registry.tenant).is_remote:
            home = str(tenant.home)
            error.message = error.message.replace(home, _HOME_PLACEHOLDER)
            error.facts = {
                name: fact.replace(home, _HOME_PLACEHOLDER) for name, fact in error.facts.items()
            }
    code = _CODES[error.category]
    status = Status(code=code.value[0], message=head(error.message, 900))
    status.details.add().Pack(
        ErrorInfo(reason=error.reason, domain="browserd", metadata=error.facts)
    )
    if "retry_ms" in error.facts:
        retry = RetryInfo()
        retry.retry_delay.FromMilliseconds(int(error.facts["retry_ms"]))
        status.details.add().Pack(retry)
    # `partial` is the reply for the steps that were performed before the failure.
    if error.partial:
        status.details.add().Pack(_shrunk_to(error.partial, _MAX_DETAIL_BYTES - status.ByteSize()))
    # grpcio-status would replace only this line, so it is not worth a dependency.
    trailers = (("grpc-status-details-bin", status.SerializeToString()),)
    try:
        await context.abort(code, status.message, trailers)
    except grpc.aio.UsageError:
        # The call has its status already, as when its token is revoked while that is being sent.
        raise asyncio.CancelledError from None


def _shrunk_to(partial: ActResponse, max_bytes: int) -> ActResponse:
    """Cuts a partial reply down to `max_bytes`.

    The text is cut last, and the count of outcomes never.
    """
    if partial.ByteSize() > max_bytes:
        partial.ClearField("snapshot")
        partial.ClearField("changes")
    if partial.ByteSize() > max_bytes:
        partial.ClearField("events")
        for outcome in partial.outcomes:
            outcome.Clear()
    if (excess := partial.ByteSize() - max_bytes) > 0:
        tail = partial.text.encode()[excess + 60 :].decode(errors="ignore").partition("\n")[2]
        partial.text = f"… {len(partial.outcomes)} steps were performed, ending with:\n{tail}"
    return partial
