"""Reaches the broker, starting it where a command may, and turns its errors into failures."""

import os
import queue
import re
import threading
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
from .spawning import is_listening, start_broker, wait_for_exit

Reply = TypeVar("Reply")
Listing = TypeVar("Listing", bound="_Page")

# The broker keeps each call's time limit itself. This margin is for a broker that has hung.
_GRACE_SECONDS = 20
_DEFAULT_TIMEOUT_SECONDS = 30
_FETCH_SECONDS = 600
# Ending all sessions may take this much longer than other calls, since there may be thousands.
END_ALL_SECONDS = 600
# gRPC itself gives a connection up after 20 s.
_CONNECT_SECONDS = 25
# A fleet's HAProxy answers with this when it has no broker to pass a call to.
_NO_BROKER_TRAILER = ("browserd-reason", "NO_BROKER")
_EXIT_CODES = {
    "INVALID_ARGUMENT": Exit.USAGE,
    "NOT_FOUND": Exit.UNAVAILABLE,
    "PERMISSION_DENIED": Exit.UNAVAILABLE,
    "UNAUTHENTICATED": Exit.UNAVAILABLE,
    "RESOURCE_EXHAUSTED": Exit.UNAVAILABLE,
    "UNAVAILABLE": Exit.UNAVAILABLE,
}

_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]

_local_connections: dict[str, tuple[int, "_Connection"]] = {}
_remote_connections: dict[Remote, "_Connection"] = {}


def local_environment(invocation: Invocation) -> LocalEnvironment:
    """Returns the caller's browser variables for a local broker, and none for a shared one."""
    if Remote.of(invocation):
        return LocalEnvironment()
    return LocalEnvironment(variables=browser_variables(invocation))


class _Page(Protocol):
    next_page_token: str

    def MergeFrom(self, other: Any, /) -> None: ...


class _Connection:
    """A channel to one broker with its stubs, which commands in one process share."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel
        self.browser = BrowserServiceStub(channel)
        self.admin = AdminServiceStub(channel)
        self.status: GetStatusResponse | None = None


def _local_connection(socket: str) -> _Connection:
    """Returns the cached connection for this socket, or a new one if the socket is new."""
    # A new broker gets a new channel, since the old one would wait before reconnecting.
    created_ns = os.stat(socket).st_ctime_ns
    if _local_connections.get(socket, (0,))[0] != created_ns:
        channel = grpc.insecure_channel(f"unix://{quote(os.fsencode(socket))}", _OPTIONS)
        _local_connections[socket] = created_ns, _Connection(channel)
    return _local_connections[socket][1]


def _is_ready(channel: grpc.Channel) -> bool:
    """Returns whether a channel is connected now, without having it connect."""
    states: queue.SimpleQueue[grpc.ChannelConnectivity] = queue.SimpleQueue()
    channel.subscribe(states.put)
    try:
        return states.get() == grpc.ChannelConnectivity.READY
    finally:
        channel.unsubscribe(states.put)


def _remote_connection(remote: Remote) -> _Connection:
    """Returns the cached connection to a shared broker if it is still connected, or a new one."""
    # A channel may have tried to reconnect while its broker was restarting. It then reports that
    # failure until its next attempt, although the broker is back.
    connection = _remote_connections.get(remote)
    if not (connection and _is_ready(connection.channel)):
        connection = _remote_connections[remote] = _Connection(remote.channel(_OPTIONS))
    return connection


class Broker:
    """One invocation's calls to a local broker (a Home) or a shared one (a Remote).

    `browser` and `admin` are the gRPC stubs, whose methods are passed to `call` or `stream`.
    """

    def __init__(self, invocation: Invocation, place: Home | Remote) -> None:
        self._invocation = invocation
        self.remote = place if isinstance(place, Remote) else None
        self._token = token_of(invocation) if self.remote else ""
        self._connection = (
            _remote_connection(place)
            if isinstance(place, Remote)
            else _local_connection(place.socket)
        )
        self.channel = self._connection.channel
        self.browser = self._connection.browser
        self.admin = self._connection.admin

    def status(self) -> GetStatusResponse:
        """Returns the broker's status as it was when this process first reached it."""
        self._connection.status = self._connection.status or self.call(
            self.admin.GetStatus, GetStatusRequest()
        )
        return self._connection.status

    def _session_of(self, request: object) -> str:
        return getattr(request, "session", "") or self._invocation.session

    def _adapted(self, request: object, reply: Reply) -> Reply:
        """Returns the reply, with a shared broker's downloads and CDP address made local."""

        def fetch(name: str) -> Iterator[bytes]:
            fetch_request = FetchDownloadRequest(session=self._session_of(request), name=name)
            return (
                piece.data
                for piece in self.stream(self.browser.FetchDownload, fetch_request, _FETCH_SECONDS)
            )

        if self.remote:
            remote_replies.adapt(self._invocation, self._session_of(request), reply, fetch)
        return reply

    def _require_connected(self) -> None:
        """Waits for the channel to a shared broker to connect, or raises NO_BROKER.

        gRPC gives a call the same status whether its connection broke or was never made. Connecting
        first tells the two apart, so that only the second is reported as "Nothing was done".
        """
        if not self.remote:
            return
        decided, is_ready = threading.Event(), threading.Event()

        def on_state(state: grpc.ChannelConnectivity) -> None:
            if state == grpc.ChannelConnectivity.READY:
                is_ready.set()
            if is_ready.is_set() or state == grpc.ChannelConnectivity.TRANSIENT_FAILURE:
                decided.set()

        self.channel.subscribe(on_state, try_to_connect=True)
        try:
            with self._invocation.stop_on_cancel(decided.set):
                decided.wait(_CONNECT_SECONDS)
        finally:
            self.channel.unsubscribe(on_state)
        self._invocation.raise_if_cancelled()
        if not is_ready.is_set():
            self._drop_channel()
            raise self.remote.unreachable()

    def _drop_channel(self) -> None:
        """Has the next call to a shared broker use a new channel.

        A channel that has failed waits longer before each attempt to reconnect.
        """
        if self.remote:
            _remote_connections.pop(self.remote, None)

    def _call_options(self, request: object, extra_seconds: float | None) -> dict[str, Any]:
        """Returns the metadata and the gRPC deadline for a call."""
        name = self._session_of(request)
        metadata = [("browserd-session", name)] if re.fullmatch(r"[\w-]{1,63}", name, re.A) else []
        metadata += [("authorization", f"Bearer {self._token}")] if self._token else []
        seconds = self._invocation.timeout_ms / 1000 or _DEFAULT_TIMEOUT_SECONDS + (
            extra_seconds or 0
        )
        return {
            "metadata": metadata,
            "timeout": None if extra_seconds is None else seconds + _GRACE_SECONDS,
        }

    def call(
        self,
        method: "UnaryUnaryMultiCallable[Any, Reply] | StreamUnaryMultiCallable[Any, Reply]",
        request: Any,
        extra_seconds: float | None = 0,
    ) -> Reply:
        """Makes a call and returns its reply, or raises a Failure.

        `extra_seconds` is how much longer than usual the call may take, or None for no limit.
        """
        self._require_connected()
        future = method.future(request, **self._call_options(request, extra_seconds))
        with self._invocation.stop_on_cancel(future.cancel):
            try:
                return self._adapted(request, future.result())
            except grpc.FutureCancelledError:
                raise Abandoned from None
            except grpc.RpcError as error:
                raise self._failure_of(request, error) from None

    def all_pages(self, method: "UnaryUnaryMultiCallable[Any, Listing]", request: Any) -> Listing:
        """Returns the pages of a List call, as one reply."""
        whole = self.call(method, request)
        while whole.next_page_token:
            request.page_token, whole.next_page_token = whole.next_page_token, ""
            whole.MergeFrom(self.call(method, request))
        return whole

    def stream(
        self,
        method: "UnaryStreamMultiCallable[Any, Reply] | StreamStreamMultiCallable[Any, Reply]",
        request: Any,
        extra_seconds: float | None = 0,
    ) -> Iterator[Reply]:
        """Yields the replies of a streaming call.

        With None for `extra_seconds`, it has no limit.
        """
        self._require_connected()
        replies = method(request, **self._call_options(request, extra_seconds))
        with self._invocation.stop_on_cancel(replies.cancel):
            try:
                for reply in replies:
                    yield self._adapted(request, reply)
            except grpc.RpcError as error:
                if replies.cancelled():  # type: ignore[attr-defined]
                    raise Abandoned from None
                raise self._failure_of(request, error) from None

    def _failure_of(self, request: object, error: grpc.RpcError) -> Failure:
        """Returns the Failure for a call's error, and drops a shared broker's broken channel."""
        failure = _decode_failure(error)
        if failure.partial:
            self._adapted(request, failure.partial)
        if failure.reason == "BROKER_LOST":
            self._drop_channel()
            trailers: tuple[Any, ...] = error.trailing_metadata() or ()
            if self.remote and _NO_BROKER_TRAILER in trailers:
                return self.remote.unreachable()
        return failure


def _decode_failure(error: grpc.RpcError) -> Failure:
    """Returns the Failure that a gRPC error's details describe, or else one for its code."""
    from google.rpc.code_pb2 import Code
    from google.rpc.error_details_pb2 import ErrorInfo
    from google.rpc.status_pb2 import Status

    code = error.code()
    # grpcio-status cannot read this, since it raises an error if a proxy has changed the code.
    trailers: dict[str, Any] = dict(error.trailing_metadata() or ())  # type: ignore[arg-type]
    status = Status.FromString(trailers.get("grpc-status-details-bin", b""))
    info, partial = ErrorInfo(), ActResponse()
    has_partial = any(detail.Unpack(partial) for detail in status.details)
    if any(detail.Unpack(info) for detail in status.details):
        # The status's code is used, since HAProxy makes the call's own code CANCELLED if the caller
        # was still sending.
        exit_code = _EXIT_CODES.get(Code.Name(status.code), Exit.FAILED)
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


def _version_numbers(version: str) -> list[int]:
    """Returns a version's leading numbers, for comparing."""
    return [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]


def connect(invocation: Invocation, start: bool | None = None) -> Broker:
    """Connects to the shared broker that the environment names, or else to the local one.

    `start` says whether a local broker may be started, as for `connect_locally`.
    """
    if not (remote := Remote.of(invocation)):
        return connect_locally(invocation, start)
    _notify_connected(invocation, "")
    return Broker(invocation, remote)


def _notify_connected(invocation: Invocation, socket: str) -> None:
    """Calls the invocation's `on_connect`, once. `socket` is "" for a shared broker."""
    if invocation.on_connect:
        invocation.on_connect(socket)
        invocation.on_connect = None


def connect_locally(invocation: Invocation, start: bool | None = None) -> Broker:
    """Connects to the home's broker, starting one if `start` is true.

    By default, a broker is started only to adopt sessions that another left behind.

    Unless `start` is False, an older broker that was started on demand is replaced.
    """
    home = Home.of(invocation)
    for may_retry in (True, False):
        if not is_listening(home.socket):
            if not (home.has_sessions() if start is None else start):
                raise NoBroker
            start_broker(home, invocation.environment)
        try:
            broker = Broker(invocation, home)
            if start is False or _keep_or_stop_outdated(broker, invocation):
                break
        except (FileNotFoundError, Failure):
            # The broker was exiting, and nothing has been asked of it yet.
            if not may_retry:
                raise NoBroker from None
    _notify_connected(invocation, home.socket)
    return broker


def _keep_or_stop_outdated(broker: Broker, invocation: Invocation) -> bool:
    """Returns whether the broker can be used, and otherwise stops it.

    Only an older broker that was started on demand is stopped. Its sessions are left for the next.
    """
    status = broker.status()
    if _version_numbers(status.version) >= _version_numbers(__version__):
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
