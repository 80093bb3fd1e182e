"""Calls from one broker of a fleet to another.

Each broker puts a new certificate and a new secret in etcd when it joins. A caller trusts only that
certificate, and shows that secret, so only those who can read and write etcd take part.
"""

import asyncio
import contextlib
import datetime
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
import msgspec
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ..cdp.connection import Json
from ..errors import BrokerError
from ..errors.fleet import BrokerLost, EtcdUnavailable, OwnerUnreachable, SessionMoving
from ..fleet.directory import Directory, Member
from .peer_status import replies_of
from .status import Context

SECRET = "browserd-peer-secret"
# The owner sends this metadata to accept a call. Until it has come, the request is not sent.
ACCEPTED = "browserd-accepted"
ASK = "/browserd.fleet.Peer/Ask"
# The status with which a broker says that it did nothing, and that the caller should look again.
RETRY_ROUTING = grpc.StatusCode.ABORTED

_CERTIFICATE_NAME = "browserd-peer"
_CONNECT_SECONDS = 2
_PING_MS = 1000
_OPTIONS = [
    ("grpc.ssl_target_name_override", _CERTIFICATE_NAME),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A broker that is frozen or cut off keeps its connections open.
    ("grpc.keepalive_time_ms", _PING_MS),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
]
# By default, a gRPC server drops a client that pings as often as brokers do.
SERVER_OPTIONS = [("grpc.http2.max_ping_strikes", 0)]


class Identity:
    """The self-signed certificate and the secret that this broker uses with its peers."""

    def __init__(self) -> None:
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, _CERTIFICATE_NAME)])
        validity = datetime.timedelta(days=3650)
        draft = x509.CertificateBuilder(
            name,
            name,
            key.public_key(),
            x509.random_serial_number(),
            now - validity,
            now + validity,
        ).add_extension(
            x509.SubjectAlternativeName([x509.DNSName(_CERTIFICATE_NAME)]), critical=False
        )
        pem = serialization.Encoding.PEM
        self._certificate = draft.sign(key, hashes.SHA256()).public_bytes(pem)
        private = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        self.credentials = grpc.ssl_server_credentials([(private, self._certificate)])
        self.secret = secrets.token_hex(32)

    def member(self, address: str) -> Member:
        """Returns the entry for etcd that tells other brokers how to call this one."""
        return Member(address, self._certificate.decode(), self.secret)


class _PeerChannel:
    def __init__(self, member: Member) -> None:
        self.member = member
        trusted = grpc.ssl_channel_credentials(member.certificate.encode())
        self.channel = grpc.aio.secure_channel(f"dns:///{member.address}", trusted, _OPTIONS)

    async def connect(self) -> bool:
        """Connects if need be, and returns whether the channel became ready in time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                while (state := self.channel.get_state(True)) != grpc.ChannelConnectivity.READY:
                    if state == grpc.ChannelConnectivity.TRANSIENT_FAILURE:
                        return False
                    await self.channel.wait_for_state_change(state)
                return True
        return False


class Peers:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._links: dict[str, _PeerChannel] = {}

    async def _link(self, broker: str) -> _PeerChannel:
        """Returns a ready channel to the broker, or raises OwnerUnreachable."""
        if (link := self._links.get(broker)) and await link.connect():
            return link
        member, known = await self._directory.member(broker), self._links.get(broker)
        if not known or known.member != member:
            # The broker has left, or has been restarted.
            self._links.pop(broker, None)
            if member:
                self._links[broker] = _PeerChannel(member)
            if known:
                await known.channel.close()
        if (new := self._links.get(broker)) and new is not link and await new.connect():
            return new
        raise OwnerUnreachable

    async def close(self) -> None:
        await asyncio.gather(*(link.channel.close() for link in self._links.values()))

    async def ask(self, broker: str, seconds: float, **question: object) -> Json:
        """Sends a question to another broker, and returns its answer.

        Raises the other broker's errors as its own, and BrokerLost if no answer came.
        """
        link = await self._link(broker)
        try:
            answer: Json = await link.channel.unary_unary(
                ASK, msgspec.json.encode, msgspec.json.decode
            )(question, metadata=[(SECRET, link.member.secret)], timeout=seconds)
        except grpc.aio.AioRpcError:
            raise BrokerLost(how="went away") from None
        if "error" in answer:
            raise BrokerError.by_reason[answer["error"]](**answer["facts"])
        return answer

    async def ask_all(self, seconds: float, **question: object) -> dict[str, Json]:
        """Asks every other broker. Returns the answers of those that gave one, by broker."""
        answers = {}

        async def ask(broker: str) -> None:
            with contextlib.suppress(BrokerError):
                answers[broker] = await self.ask(broker, seconds, **question)

        with contextlib.suppress(EtcdUnavailable):
            others = (await self._directory.members()).keys() - {self._directory.me}
            await asyncio.gather(*map(ask, others))
        return answers

    async def forward(
        self,
        broker: str,
        method: str,
        metadata: list[tuple[str, str]],
        requests: tuple[Any, AsyncIterator[Any] | None],
        context: Context,
        deliver: Callable[[bytes], Awaitable[None]],
    ) -> None:
        """Forwards a call to the session's owner, and passes each reply to `deliver`.

        `requests` holds the first request, and a stream's others. If the owner fails the call, the
        caller's call is ended with the same status. A retryable error means that the call can be
        made again, with the same arguments.
        """
        link = await self._link(broker)
        first, others = requests
        call: Any = link.channel.stream_stream(method, type(first).SerializeToString)(
            metadata=[*metadata, (SECRET, link.member.secret)], timeout=context.time_remaining()
        )
        sending = None
        try:
            if ACCEPTED in await call.initial_metadata():
                sending = asyncio.create_task(_send(call, first, others))
            async for reply in replies_of(call):
                await deliver(reply)
        except grpc.aio.AioRpcError as error:
            trailers = tuple(error.trailing_metadata() or ())
            # Only browserd's own errors have these details. They are passed on as they are.
            if "grpc-status-details-bin" in dict(trailers):
                await context.abort(error.code(), error.details() or "", trailers)
            if error.code() == RETRY_ROUTING:
                raise SessionMoving from None
            if error.code() == grpc.StatusCode.UNIMPLEMENTED:
                await context.abort(error.code(), "the session's broker is too old for this call")
            # Once the request is being sent, the outcome is unknown. Before that, a retry is safe.
            raise (BrokerLost(how="went away") if sending else OwnerUnreachable()) from None
        finally:
            call.cancel()
            if sending:
                sending.cancel()


async def _send(call: Any, first: Any, others: AsyncIterator[Any] | None) -> None:
    """Writes the caller's first request, and those of a stream, to the forwarded call."""
    # If the call has ended, its reader is told why.
    with contextlib.suppress(grpc.RpcError, grpc.aio.InternalError, asyncio.InvalidStateError):
        await call.write(first)
        if others:
            async for request in others:
                await call.write(request)
            await call.done_writing()
