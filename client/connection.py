"""Reaches the broker, starting it where a command may, and turns its errors into failures."""

import os
import re
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from . import grpc_settings  # noqa: F401

# isort: split
import grpc
from grpc import StreamUnaryMultiCallable, UnaryUnaryMultiCallable

from browserd import __version__
from browserd.v1.act_pb2 import ActResponse
from browserd.v1.admin_pb2 import GetStatusRequest, GetStatusResponse, StopRequest
from browserd.v1.admin_pb2_grpc import AdminServiceStub
from browserd.v1.browser_pb2_grpc import BrowserServiceStub
from browserd.v1.session_pb2 import ListSessionsResponse, LocalEnvironment
from browserd.v1.state_pb2 import ListProfilesResponse

from .errors import Abandoned, Exit, Failure, NoBroker
from .home import Home
from .invocation import Invocation
from .spawning import is_served, start_broker, wait_for_exit

Request = TypeVar("Request")
Reply = TypeVar("Reply")
Listing = TypeVar("Listing", ListSessionsResponse, ListProfilesResponse)

# The broker keeps each call's time limit itself. This is for a broker that has hung.
_GRACE_SECONDS = 20
_USUAL_SECONDS = 30
_EXITS = {
    grpc.StatusCode.INVALID_ARGUMENT: Exit.USAGE,
    grpc.StatusCode.NOT_FOUND: Exit.UNAVAILABLE,
    grpc.StatusCode.PERMISSION_DENIED: Exit.UNAVAILABLE,
    grpc.StatusCode.UNAUTHENTICATED: Exit.UNAVAILABLE,
    grpc.StatusCode.UNAVAILABLE: Exit.UNAVAILABLE,
}
# What decides which browser is launched, and where it shows. A broker that is started on demand
# gets these with each request, so that the first caller's settings do not stick.
_BROWSER_VARIABLES = re.compile(
    r"BROWSERD_CHROMIUM(_ARGS)?|PATH|PLAYWRIGHT_BROWSERS_PATH|(WAYLAND_)?DISPLAY|XAUTHORITY"
    r"|(?i:(https?|all|no)_proxy)"
)

_channels: dict[str, tuple[int, "_Stubs"]] = {}


def local_environment(invocation: Invocation) -> LocalEnvironment:
    variables = {
        name: value
        for name, value in invocation.environment.items()
        if _BROWSER_VARIABLES.fullmatch(name) and value.isprintable()
    }
    if "/" in variables.get("BROWSERD_CHROMIUM", ""):
        browser = os.path.expanduser(variables["BROWSERD_CHROMIUM"])
        variables["BROWSERD_CHROMIUM"] = str(invocation.folder / browser)
    return LocalEnvironment(variables=variables)


class _Stubs:
    def __init__(self, path: str) -> None:
        options = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
        channel = grpc.insecure_channel(f"unix://{quote(os.fsencode(path))}", options)
        self.browser = BrowserServiceStub(channel)
        self.admin = AdminServiceStub(channel)
        self.status: GetStatusResponse | None = None


class Broker:
    def __init__(self, invocation: Invocation, home: Home) -> None:
        self._invocation = invocation
        self.home = home
        # A new broker gets a new channel, since the old one would wait before reconnecting.
        made = os.stat(home.socket).st_ctime_ns
        if _channels.get(home.socket, (0,))[0] != made:
            _channels[home.socket] = made, _Stubs(home.socket)
        self._stubs = _channels[home.socket][1]
        self.browser, self.admin = self._stubs.browser, self._stubs.admin

    def status(self) -> GetStatusResponse:
        """As it was when this process first reached this broker."""
        self._stubs.status = self._stubs.status or self.call(
            self.admin.GetStatus, GetStatusRequest()
        )
        return self._stubs.status

    def _options(self, request: object, pauses: float) -> dict[str, Any]:
        name = getattr(request, "session", "") or self._invocation.session
        metadata = [("browserd-session", name)] if re.fullmatch(r"[\w-]{1,63}", name, re.A) else []
        seconds = self._invocation.timeout_ms / 1000 or _USUAL_SECONDS + pauses
        return {"metadata": metadata, "timeout": seconds + _GRACE_SECONDS}

    def call(
        self,
        method: "UnaryUnaryMultiCallable[Any, Reply] | StreamUnaryMultiCallable[Any, Reply]",
        request: Any,
        pauses: float = 0,
    ) -> Reply:
        """`pauses` is how many seconds longer than usual the call may take."""
        future = method.future(request, **self._options(request, pauses))
        with self._invocation.cancelling(future.cancel):
            try:
                return future.result()
            except grpc.FutureCancelledError:
                raise Abandoned from None
            except grpc.RpcError as error:
                raise _failure(error) from None

    def all_pages(self, method: "UnaryUnaryMultiCallable[Any, Listing]", request: Any) -> Listing:
        """The pages of a List call, as one reply."""
        whole = self.call(method, request)
        while whole.next_page_token:
            request.page_token, whole.next_page_token = whole.next_page_token, ""
            whole.MergeFrom(self.call(method, request))
        return whole

    def stream(
        self,
        method: "grpc.UnaryStreamMultiCallable[Request, Reply]",
        request: Request,
        pauses: float = 0,
    ) -> Iterator[Reply]:
        replies = method(request, **self._options(request, pauses))
        with self._invocation.cancelling(replies.cancel):
            try:
                yield from replies
            except grpc.RpcError as error:
                raise _failure(error) from None


def _failure(error: grpc.RpcError) -> Exception:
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
        failure = Failure(
            info.reason, status.message, _EXITS.get(code, Exit.FAILED), dict(info.metadata)
        )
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
    """By default, a broker is started only to adopt sessions that another left behind.

    Unless `start` is False, an older broker that was started on demand is replaced.
    """
    if invocation.environment.get("BROWSERD_ADDRESS"):
        message = "this version has no shared brokers. Nothing was done. Unset BROWSERD_ADDRESS."
        raise Failure("NO_BROKER", message, Exit.UNAVAILABLE)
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
    if invocation.on_connect:
        invocation.on_connect(home.socket)
        invocation.on_connect = None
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
