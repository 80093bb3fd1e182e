"""Where a shared broker is, and how its channel is secured."""

import ipaddress
import os
import re
from dataclasses import dataclass, field

import grpc

from .errors import Exit, Failure
from .invocation import Invocation

_ADDRESS = re.compile(r"(?:\[([\da-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", re.A)
_TLS_FILES = ("BROWSERD_TLS_CA", "BROWSERD_TLS_KEY", "BROWSERD_TLS_CERT")


@dataclass(frozen=True)
class Remote:
    address: str
    # The roots to trust, and the client's key and certificate. None for no TLS.
    tls: tuple[bytes | None, ...] | None = field(repr=False)

    @classmethod
    def of(cls, invocation: Invocation) -> "Remote | None":
        if not (address := invocation.environment.get("BROWSERD_ADDRESS", "").strip()):
            return None
        if not (found := _ADDRESS.fullmatch(address)):
            raise _misconfigured("BROWSERD_ADDRESS must be HOST:PORT, such as 127.0.0.1:7443")
        files = tuple(_content(invocation, variable) for variable in _TLS_FILES)
        if bool(files[1]) != bool(files[2]):
            raise _misconfigured("BROWSERD_TLS_CERT and BROWSERD_TLS_KEY go together")
        in_the_clear = _is_loopback(found[1] or found[2]) and not any(files)
        return cls(address, None if in_the_clear else files)

    def channel(self, options: list[tuple[str, int]]) -> grpc.Channel:
        # The scheme keeps a host named `unix`, say, from being read as one.
        target = f"dns:///{self.address}"
        # A proxy from the environment could take a token in the clear off loopback.
        options = [*options, ("grpc.enable_http_proxy", int(self.tls is not None))]
        if self.tls is None:
            return grpc.insecure_channel(target, options)
        return grpc.secure_channel(target, grpc.ssl_channel_credentials(*self.tls), options)

    def unreachable(self) -> Failure:
        advice = (
            "and that BROWSERD_TLS_CA, BROWSERD_TLS_CERT and BROWSERD_TLS_KEY are as it needs"
            if self.tls
            else "and set BROWSERD_TLS_CA if it uses TLS"
        )
        how = "over TLS " if self.tls else ""
        message = (
            f"no broker answers {how}at {self.address}. Nothing was done. "
            f"Check that it runs, {advice}."
        )
        return Failure("NO_BROKER", message, Exit.UNAVAILABLE)


def token_of(invocation: Invocation) -> str:
    token = invocation.environment.get("BROWSERD_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable() and len(token) < 1000):
        raise _misconfigured("BROWSERD_TOKEN has characters that no token has")
    return token


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _content(invocation: Invocation, variable: str) -> bytes | None:
    if not (name := invocation.environment.get(variable)):
        return None
    try:
        data = (invocation.folder / os.path.expanduser(name)).read_bytes()
    except OSError as error:
        raise _misconfigured(
            f"{variable} names a file that cannot be read: {error.strerror}"
        ) from None
    if b"-----BEGIN" not in data:
        raise _misconfigured(f"{variable} must name a file in PEM")
    return data


def _misconfigured(problem: str) -> Failure:
    return Failure("BAD_CONFIG", f"{problem}. Nothing was done.", Exit.UNAVAILABLE)
