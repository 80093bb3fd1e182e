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
    # The proxy's URL, from the caller's own variables, which are not those of a warm client.
    proxy: str = field(default="", repr=False)

    @classmethod
    def of(cls, invocation: Invocation) -> "Remote | None":
        """Returns the shared broker that the caller's variables name, or None if they name none."""
        if not (address := invocation.environment.get("BROWSERD_ADDRESS", "").strip()):
            return None
        if not (found := _ADDRESS.fullmatch(address)):
            raise _misconfigured("BROWSERD_ADDRESS must be HOST:PORT, such as 127.0.0.1:7443")
        files = tuple(_read_pem(invocation, variable) for variable in _TLS_FILES)
        if bool(files[1]) != bool(files[2]):
            raise _misconfigured("BROWSERD_TLS_CERT and BROWSERD_TLS_KEY go together")
        in_the_clear = _is_loopback(found[1] or found[2]) and not any(files)
        if in_the_clear:
            # No proxy is used without TLS, since it could carry the token off this machine
            # unencrypted.
            return cls(address, None)
        return cls(address, files, _proxy_for(address, invocation.environment))

    def channel(self, options: list[tuple[str, int]]) -> grpc.Channel:
        """Returns a new gRPC channel to the broker, with TLS and the proxy if they apply."""
        # Without `dns:///`, gRPC would read a host named `unix`, say, as a scheme.
        target = f"dns:///{self.address}"
        proxy = ("grpc.http_proxy", self.proxy) if self.proxy else ("grpc.enable_http_proxy", 0)
        if self.tls is None:
            return grpc.insecure_channel(target, [*options, proxy])
        return grpc.secure_channel(
            target, grpc.ssl_channel_credentials(*self.tls), [*options, proxy]
        )

    def unreachable(self) -> Failure:
        """Returns the failure for a broker that could not be connected to."""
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


def _proxy_for(address: str, environment: dict[str, str]) -> str:
    """Returns the proxy for the address, or "", by the variables that gRPC itself would read."""
    named = map(environment.get, ("grpc_proxy", "https_proxy", "http_proxy"))
    if not (proxy := next(filter(None, named), "")):
        return ""
    import urllib.request

    exempt = {"no": environment.get("no_grpc_proxy") or environment.get("no_proxy", "")}
    return "" if urllib.request.proxy_bypass_environment(address, exempt) else proxy  # type: ignore[attr-defined]


def token_of(invocation: Invocation) -> str:
    """Returns the caller's BROWSERD_TOKEN, or "" if it is not set."""
    token = invocation.environment.get("BROWSERD_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable() and len(token) < 1000):
        raise _misconfigured("BROWSERD_TOKEN has characters that no token has")
    return token


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_pem(invocation: Invocation, variable: str) -> bytes | None:
    """Returns the content of the PEM file that a variable names, or None if it is not set."""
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
