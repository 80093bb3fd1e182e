"""Speaks to a further proxy, by HTTP or SOCKS5, over a connection that has been made to it.

python-socks would add 3 MB to each keeper with a proxy. It also makes the connection itself, while
ours must pass the tenant's rules first.
"""

import base64
import contextlib
import re
import socket
from ipaddress import ip_address

from ...policy import Upstream

_MAX_HEAD_BYTES = 300_000
# SOCKS address types: 1 is IPv4, 4 is IPv6, and 3 is a host name.
_SOCKS_ADDRESS_BYTES = {1: 4, 4: 16}
_SOCKS_NAME = 3
_SOCKS_CAUSES = {2: "its rules do not allow that", 4: "host unreachable", 5: "connection refused"}
_NO_LOGIN, _BY_PASSWORD = 0, 2


class NotConnected(Exception):
    """A connection failed. The message is a short cause, which is shown to the user."""


def read(link: socket.socket, size: int) -> bytes:
    """Reads exactly `size` bytes, or raises ConnectionError."""
    data = b""
    while len(data) < size:
        if not (more := link.recv(size - len(data))):
            raise ConnectionError
        data += more
    return data


def read_socks_address(link: socket.socket) -> tuple[str, int]:
    """Reads a SOCKS5 address and port, and returns the host as text with the port."""
    if (kind := read(link, 1)[0]) == _SOCKS_NAME:
        host = read(link, read(link, 1)[0]).decode(errors="replace")
    elif kind in _SOCKS_ADDRESS_BYTES:
        host = str(ip_address(read(link, _SOCKS_ADDRESS_BYTES[kind])))
    else:
        raise ConnectionError
    return host, int.from_bytes(read(link, 2))


def read_head(link: socket.socket) -> bytes:
    """Reads an HTTP head a byte at a time, so that what follows stays in the socket."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > _MAX_HEAD_BYTES:
            raise ConnectionError
        head += read(link, 1)
    return bytes(head)


def _authority(host: str, port: int) -> bytes:
    return (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode()


def _login_lines(proxy: Upstream) -> list[bytes]:
    login = base64.b64encode(f"{proxy.user}:{proxy.password}".encode())
    return [b"Proxy-Authorization: Basic " + login] if proxy.user else []


def _login_problem(proxy: Upstream) -> str:
    return "refused the user name and password" if proxy.user else "wants a user name and password"


def tunnel(link: socket.socket, proxy: Upstream, name: str, host: str, port: int) -> None:
    """Asks the proxy at `link` for a tunnel to the host. `name` names the proxy in a failure."""
    open_tunnel = _tunnel_by_socks if proxy.scheme == "socks5" else _tunnel_by_http
    if problem := open_tunnel(link, proxy, host, port):
        raise NotConnected(f"{name} {problem}")


def _tunnel_by_http(link: socket.socket, proxy: Upstream, host: str, port: int) -> str:
    """Sends CONNECT, and returns what went wrong, or "" on success."""
    authority = _authority(host, port)
    lines = [b"CONNECT %s HTTP/1.1" % authority, b"Host: " + authority, *_login_lines(proxy)]
    link.sendall(b"\r\n".join([*lines, b"", b""]))
    if not (found := re.match(rb"HTTP/\S+ (\d{3})", read_head(link))):
        return "answered not in HTTP"
    if (status := int(found[1])) == 407:
        return f"answered 407: it {_login_problem(proxy)}"
    return "" if 200 <= status < 300 else f"answered {status}"


def _tunnel_by_socks(link: socket.socket, proxy: Upstream, host: str, port: int) -> str:
    """Connects by RFC 1928, with the login of RFC 1929, and returns what went wrong, or ""."""

    def length_prefixed(text: str) -> bytes:
        return bytes([len(data := text.encode()[:255])]) + data

    link.sendall(bytes([5, 2, _NO_LOGIN, _BY_PASSWORD] if proxy.user else [5, 1, _NO_LOGIN]))
    version, method = read(link, 2)
    if version != 5:
        return "answered not in SOCKS5"
    if method == _BY_PASSWORD:
        link.sendall(b"\1" + length_prefixed(proxy.user) + length_prefixed(proxy.password))
    # The second byte of the answer to a password is 0 if the proxy accepted it.
    if method != _NO_LOGIN and (method != _BY_PASSWORD or read(link, 2)[1]):
        return _login_problem(proxy)
    address = bytes([_SOCKS_NAME]) + length_prefixed(host)
    with contextlib.suppress(ValueError):
        packed = ip_address(host).packed
        address = bytes([1 if len(packed) == 4 else 4]) + packed
    link.sendall(b"\5\1\0" + address + port.to_bytes(2))
    # The reply is the version, a result code (0 for success), a reserved byte and an address.
    if code := read(link, 3)[1]:
        return f"did not connect: {_SOCKS_CAUSES.get(code, f'error {code}')}"
    read_socks_address(link)
    return ""


def forwarded(head: bytes, proxy: Upstream, host: str, port: int) -> bytes:
    """Rewrites a request's head for an HTTP proxy, since many allow a tunnel only to port 443.

    The connection is to close after it, since a second request would need the same done to it.
    """
    first, *fields = head.removesuffix(b"\r\n\r\n").split(b"\r\n")
    method, _, rest = first.partition(b" ")
    if not rest.startswith(b"/"):
        raise ConnectionError
    authority = _authority(host, port).removesuffix(b":80")
    kept = [field for field in fields if not field.lower().startswith(b"connection:")]
    lines = [b"%s http://%s%s" % (method, authority, rest), *kept, *_login_lines(proxy)]
    return b"\r\n".join([*lines, b"Connection: close", b"", b""])
