"""Reaches the broker, starting it where a command may, and turns its errors into failures."""

import fcntl
import os
import re
import select
import socket
import subprocess
import threading
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from . import grpc_settings  # noqa: F401

# isort: split
import grpc
from grpc import StreamUnaryMultiCallable, UnaryUnaryMultiCallable

from browserd.v1.act_pb2 import ActResponse
from browserd.v1.admin_pb2_grpc import AdminServiceStub
from browserd.v1.browser_pb2_grpc import BrowserServiceStub
from browserd.v1.session_pb2 import LocalEnvironment

from . import sockets
from .errors import Abandoned, Exit, Failure, NoBroker
from .home import Home
from .invocation import Invocation

Request = TypeVar("Request")
Reply = TypeVar("Reply")

_START_SECONDS = 30
# The broker keeps each call's time limit itself. This is for a broker that has hung.
_GRACE_SECONDS = 20
_USUAL_SECONDS = 30
_MOST_LOG_BYTES = 1 << 20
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
# All else that such a broker, and so its browsers, inherit. Secrets in a caller's environment
# have no business in a process that outlives it.
_INHERITED_VARIABLES = re.compile(
    r"HOME|PATH|USER|LOGNAME|TMPDIR|TZ|LANG|LANGUAGE|SSL_CERT_\w+"
    r"|(LC|XDG|PYTHON|LD|DYLD|DBUS|FONTCONFIG|CHROME|GRPC)\w*"
)

_channels: dict[str, tuple[int, "_Stubs"]] = {}


def is_served(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return sockets.is_private(path) and probe.connect_ex(path) == 0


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


class Broker:
    def __init__(self, invocation: Invocation, home: Home) -> None:
        self._invocation = invocation
        self.home = home
        # A new broker gets a new channel, since the old one would wait before reconnecting.
        made = os.stat(home.socket).st_ctime_ns
        if _channels.get(home.socket, (0,))[0] != made:
            _channels[home.socket] = made, _Stubs(home.socket)
        stubs = _channels[home.socket][1]
        self.browser, self.admin = stubs.browser, stubs.admin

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
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return Failure("TOO_LARGE", "the request is over 16 MiB. Nothing was done.", Exit.USAGE)
    cause = "did not answer" if code == grpc.StatusCode.DEADLINE_EXCEEDED else "went away"
    message = f"the broker {cause}, and the outcome is unknown. Check with `session snapshot`."
    return Failure("BROKER_LOST", message, Exit.UNAVAILABLE)


def connect(invocation: Invocation, start: bool | None = None) -> Broker:
    """By default, a broker is started only to adopt sessions that another left behind."""
    if invocation.environment.get("BROWSERD_ADDRESS"):
        message = "this version has no shared brokers. Nothing was done. Unset BROWSERD_ADDRESS."
        raise Failure("NO_BROKER", message, Exit.UNAVAILABLE)
    home = Home.of(invocation)
    if not is_served(home.socket):
        if not (home.has_sessions() if start is None else start):
            raise NoBroker
        _start_broker(home, invocation)
    if invocation.on_connect:
        invocation.on_connect(home.socket)
        invocation.on_connect = None
    try:
        return Broker(invocation, home)
    except FileNotFoundError:
        raise NoBroker from None


def _start_broker(home: Home, invocation: Invocation) -> None:
    home.make()
    try:
        with home.log.open("ab") as log:
            # Of several callers, one starts it, and the rest wait here.
            fcntl.flock(log, fcntl.LOCK_EX)
            try:
                if not is_served(home.socket):
                    _spawn(home, invocation, log.fileno())
            finally:
                fcntl.flock(log, fcntl.LOCK_UN)
    except OSError as error:
        raise home.unusable(f"{error.filename or home.path}: {error.strerror}") from error
    if not is_served(home.socket):
        said = home.log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
        message = f"the broker did not start: {said or 'it said nothing'}. See {home.log}."
        raise Failure("NO_BROKER", message, Exit.UNAVAILABLE)


def _spawn(home: Home, invocation: Invocation, log: int) -> None:
    if os.fstat(log).st_size > _MOST_LOG_BYTES:
        os.ftruncate(log, 0)
    ready, readiness = os.pipe()
    try:
        variables = invocation.environment.items()
        process = subprocess.Popen(
            [*home.broker_command(), "--on-demand", str(readiness)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[readiness],
            cwd="/",
            env={name: value for name, value in variables if _INHERITED_VARIABLES.fullmatch(name)},
            start_new_session=True,
        )
    finally:
        os.close(readiness)
    threading.Thread(target=process.wait, daemon=True).start()
    select.select([ready], [], [], _START_SECONDS)
    os.close(ready)
