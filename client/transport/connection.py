"""Reaches the broker, starting it where a command may, and turns its errors into failures."""

import os
import re
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar
from urllib.parse import quote

from . import grpc_settings  # noqa: F401

# isort: split
import grpc
from grpc import (
    StreamStreamMultiCallable,
    StreamUnaryMultiCallable,
    UnaryStreamMultiCallable,
    UnaryUnaryMultiCallable,
)

from browserd import __version__
from browserd.v1.act_pb2 import ActResponse
from browserd.v1.admin_pb2 import GetStatusRequest, GetStatusResponse, StopRequest
from browserd.v1.admin_pb2_grpc import AdminServiceStub
from browserd.v1.browser_pb2_grpc import BrowserServiceStub
from browserd.v1.files_pb2 import FetchDownloadRequest
from browserd.v1.session_pb2 import LocalEnvironment

from . import remote_replies
from .browser_variables import browser_variables
from .errors import Abandoned, Exit, Failure, NoBroker
from .home import Home
from .invocation import Invocation
from .remote import Remote, token_of
from .spawning import is_served, start_broker, wait_for_exit

Reply = TypeVar("Reply")
Listing = TypeVar("Listing", bound="_Page")

# The broker keeps each call's time limit itself. This is for a broker that has hung.
_GRACE_SECONDS = 20
_USUAL_SECONDS = 30
_FETCH_SECONDS = 600
_EXITS = {
    "INVALID_ARGUMENT": Exit.USAGE,
    "NOT_FOUND": Exit.UNAVAILABLE,
    "PERMISSION_DENIED": Exit.UNAVAILABLE,
    "UNAUTHENTICATED": Exit.UNAVAILABLE,
    "RESOURCE_EXHAUSTED": Exit.UNAVAILABLE,
    "UNAVAILABLE": Exit.UNAVAILABLE,
}

_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]

_local_links: dict[str, tuple[int, "_Link"]] = {}
_remote_links: dict[Remote, "_Link"] = {}


def local_environment(invocation: Invocation) -> LocalEnvironment:
    if Remote.of(invocation):
        return LocalEnvironment()
    return LocalEnvironment(variables=browser_variables(invocation))


class _Page(Protocol):
    next_page_token: str

    def MergeFrom(self, other: Any, /) -> None: ...


class _Link:
    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel
        self.browser = BrowserServiceStub(channel)
        self.admin = AdminServiceStub(channel)
        self.status: GetStatusResponse | None = None


def _local_link(socket: str) -> _Link:
    # A new broker gets a new channel, since the old one would wait before reconnecting.
    made = os.stat(socket).st_ctime_ns
    if _local_links.get(socket, (0,))[0] != made:
        channel = grpc.insecure_channel(f"unix://{quote(os.fsencode(socket))}", _OPTIONS)
        _local_links[socket] = made, _Link(channel)
    return _local_links[socket][1]


def _remote_link(remote: Remote) -> _Link:
    if remote not in _remote_links:
        _remote_links[remote] = _Link(remote.channel(_OPTIONS))
    return _remote_links[remote]


class Broker:
    def __init__(self, invocation: Invocation, place: Home | Remote) -> None:
        self._invocation = invocation
        self.remote = place if isinstance(place, Remote) else None
        self._token = token_of(invocation) if self.remote else ""
        self._link = _remote_link(place) if isinstance(place, Remote) else _local_link(place.socket)
        self.channel, self.browser, self.admin = (
            self._link.channel,
            self._link.browser,
            self._link.admin,
        )

    def status(self) -> GetStatusResponse:
        """As it was when this process first reached this broker."""
        self._link.status = self._link.status or self.call(self.admin.GetStatus, GetStatusRequest())
        return self._link.status

    def _session_of(self, request: object) -> str:
        return getattr(request, "session", "") or self._invocation.session

    def _adapted(self, request: object, reply: Reply) -> Reply:
        def fetch(name: str) -> Iterator[bytes]:
            asked = FetchDownloadRequest(session=self._session_of(request), name=name)
            return (
                one.data for one in self.stream(self.browser.FetchDownload, asked, _FETCH_SECONDS)
            )

        if self.remote:
            remote_replies.adapt(self._invocation, self._session_of(request), reply, fetch)
        return reply

    def _options(self, request: object, pauses: float | None) -> dict[str, Any]:
        name = self._session_of(request)
        metadata = [("browserd-session", name)] if re.fullmatch(r"[\w-]{1,63}", name, re.A) else []
        metadata += [("authorization", f"Bearer {self._token}")] if self._token else []
        seconds = self._invocation.timeout_ms / 1000 or _USUAL_SECONDS + (pauses or 0)
        return {
            "metadata": metadata,
            "timeout": None if pauses is None else seconds + _GRACE_SECONDS,
        }

    def call(
        self,
        method: "UnaryUnaryMultiCallable[Any, Reply] | StreamUnaryMultiCallable[Any, Reply]",
        request: Any,
        pauses: float | None = 0,
    ) -> Reply:
        """`pauses` is how many seconds longer than usual the call may take; None for any time."""
        future = method.future(request, **self._options(request, pauses))
        with self._invocation.cancelling(future.cancel):
            try:
                return self._adapted(request, future.result())
            except grpc.FutureCancelledError:
                raise Abandoned from None
            except grpc.RpcError as error:
                raise self._failure_of(request, error) from None

    def all_pages(self, method: "UnaryUnaryMultiCallable[Any, Listing]", request: Any) -> Listing:
        """The pages of a List call, as one reply."""
        whole = self.call(method, request)
        while whole.next_page_token:
            request.page_token, whole.next_page_token = whole.next_page_token, ""
            whole.MergeFrom(self.call(method, request))
        return whole

    def stream(
        self,
        method: "UnaryStreamMultiCallable[Any, Reply] | StreamStreamMultiCallable[Any, Reply]",
        request: Any,
        pauses: float | None = 0,
    ) -> Iterator[Reply]:
        """With None for `pauses`, it may take any time."""
        replies = method(request, **self._options(request, pauses))
        with self._invocation.cancelling(replies.cancel):
            try:
                for reply in replies:
                    yield self._adapted(request, reply)
            except grpc.RpcError as error:
                raise self._failure_of(request, error) from None

    def _failure_of(self, request: object, error: grpc.RpcError) -> Exception:
        failure = _failure(error)
        if isinstance(failure, Failure) and failure.partial:
            self._adapted(request, failure.partial)
        if self.remote and isinstance(failure, Failure) and failure.reason == "BROKER_LOST":
            # The channel would wait ever longer before it tried again.
            _remote_links.pop(self.remote, None)
            if re.match("failed to connect|errors resolving|DNS resolution", error.details() or ""):
                return self.remote.unreachable()
        return failure


def _failure(error: grpc.RpcError) -> Exception:
    from google.rpc.code_pb2 import Code
    from google.rpc.error_details_pb2 import ErrorInfo
    from google.rpc.status_pb2 import Status

    code = error.code()
    if code == grpc.StatusCode.CANCELLED and "Locally" in (error.details() or ""):
        return Abandoned()
    trailers: dict[str, Any] = dict(error.trailing_metadata() or ())  # type: ignore[arg-type]
    status = Status.FromString(trailers.get("grpc-status-details-bin", b""))
    info, partial = ErrorInfo(), ActResponse()
    has_partial = any(detail.Unpack(partial) for detail in status.details)
    if any(detail.Unpack(info) for detail in status.details):
        # Not the call's own code: HAProxy makes that CANCELLED if the caller was still sending.
        exit_code = _EXITS.get(Code.Name(status.code), Exit.FAILED)
        failure = Failure(info.reason, status.message, exit_code, dict(info.metadata))
        failure.partial = partial if has_partial else None
        return failure
    if code == grpc.StatusCode.UNIMPLEMENTED:
        message = "the broker is too old for this command. Nothing was done. Restart it."
        return Failure("BROKER_OUTDATED", message, Exit.UNAVAILABLE)
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return Failure("TOO_LARGE", "the request is over 16 MiB. Nothing was done.", Exit.USAGE)
    cause = "did not answer" if code == grpc.StatusCode.DEADLINE_EXCEEDED else "went away"
    message = f"the broker {cause}, and the outcome is unknown. Check with `session snapshot`."
    return Failure("BROKER_LOST", message, Exit.UNAVAILABLE)


def _release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]


def connect(invocation: Invocation, start: bool | None = None) -> Broker:
    """To the shared broker that the environment names, or else as `connect_locally` does."""
    if not (remote := Remote.of(invocation)):
        return connect_locally(invocation, start)
    _connected(invocation, "")
    return Broker(invocation, remote)


def _connected(invocation: Invocation, socket: str) -> None:
    if invocation.on_connect:
        invocation.on_connect(socket)
        invocation.on_connect = None


def connect_locally(invocation: Invocation, start: bool | None = None) -> Broker:
    """By default, a broker is started only to adopt sessions that another left behind.

    Unless `start` is False, an older broker that was started on demand is replaced.
    """
    home = Home.of(invocation)
    for may_retry in (True, False):
        if not is_served(home.socket):
            if not (home.has_sessions() if start is None else start):
                raise NoBroker
            start_broker(home, invocation.environment)
        try:
            broker = Broker(invocation, home)
            if start is False or _is_current(broker, invocation):
                break
        except (FileNotFoundError, Failure):
            # It was on its way out, and nothing has been asked of it yet.
            if not may_retry:
                raise NoBroker from None
    _connected(invocation, home.socket)
    return broker


def _is_current(broker: Broker, invocation: Invocation) -> bool:
    """False once an older broker has been stopped. Its sessions are left for the next."""
    status = broker.status()
    if _release(status.version) >= _release(__version__):
        return True
    if not status.on_demand:
        invocation.warn(
            f"<sys>the broker is version {status.version} and this client {__version__}; "
            "newer commands and flags need the broker restarted, which keeps its sessions</sys>"
        )
        return True
    broker.call(broker.admin.Stop, StopRequest())
    wait_for_exit(status.pid)
    return False
