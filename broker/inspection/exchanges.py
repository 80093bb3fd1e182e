"""Selects requests, and gives their headers and bodies with secrets masked."""

import asyncio
import base64
import contextlib
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from browserd.v1.inspect_pb2 import NetworkQuery

from ..cdp.connection import Json
from ..cdp.errors import CdpError
from ..errors import BadRequest, BrowserLost
from ..errors.control import NoSuchRequest
from ..page.network.globs import matches_glob
from ..page.network.request_log import CANCELLED, Network, Request
from ..page.reporting.credentials import holds_credential
from ..page.reporting.masking import Mask
from ..page.reporting.spellings import MASK
from .listing import InspectOptions

_BODY_SECONDS = 2
_TYPES = """document stylesheet image media font script texttrack xhr fetch prefetch eventsource
    websocket manifest signedexchange ping cspviolationreport preflight fedcm other""".split()  # noqa: SIM905


def select(network: Network, query: NetworkQuery, options: InspectOptions) -> list[Request]:
    """Returns the requests that match the query, or raises if it is invalid."""
    types, statuses = {*map(str.lower, query.types)}, {*map(str.lower, query.statuses)}
    if types - set(_TYPES):
        raise BadRequest(problem=f"a type must be one of {', '.join(_TYPES)}")
    if not all(re.fullmatch(r"[1-9](\d\d|xx)|failed|pending", status) for status in statuses):
        raise BadRequest(problem="a status must be such as 404, 5xx, failed or pending")
    chosen = [
        request
        for request in network.all()
        if query.id in (0, request.id)
        and (not types or request.type in types)
        and (not statuses or statuses & _status_labels(request))
        # The filter is matched against the masked URL, or it could be used to guess a secret.
        and (not query.url or matches_glob(f"*{query.url}*", options.mask_traffic(request.url)))
    ]
    if query.id and not chosen:
        raise NoSuchRequest(id=query.id)
    return chosen


def _status_labels(request: Request) -> set[str]:
    """Returns the status filters that match a request, such as 404, 4xx and failed."""
    failed = request.status >= 400 or request.failure not in ("", CANCELLED)
    waiting = not (request.finished or request.status)
    return {
        str(request.status),
        f"{request.status // 100}xx",
        "failed" if failed else "",
        "pending" if waiting else "",
    }


def masked_headers(
    headers: Iterable[tuple[str, str]], options: InspectOptions
) -> list[tuple[str, str]]:
    """Returns the headers with credentials masked, unless the caller asked to reveal them.

    Cookies keep their names and attributes, and an authorization keeps its scheme. CORS headers
    hold no credential, although their names may suggest one.
    """

    def masked(name: str, value: str) -> str:
        if (
            options.reveal
            or not holds_credential(name)
            or name.lower().startswith("access-control")
        ):
            return options.mask_traffic(value)
        if name.lower() == "cookie":
            return "; ".join(map(_masked_cookie, value.split("; ")))
        if name.lower() == "set-cookie":
            pair, *attributes = value.split(";")
            return ";".join([_masked_cookie(pair), *attributes])
        scheme = re.match(r"(?i)(Basic|Bearer|Digest) ", value)
        return f"{scheme[0] if scheme else ''}{MASK}"

    return [(name, masked(name, value)) for name, value in headers]


def _masked_cookie(pair: str) -> str:
    name, named, _ = pair.partition("=")
    return f"{name}={MASK}" if named else MASK


@dataclass(frozen=True)
class Body:
    # At most one field is set: the masked text, the masked bytes, or why the body is missing.
    text: str = ""
    binary: bytes = b""
    missing: str = ""


def _masked_body(data: bytes, mask: Mask) -> Body:
    """Masks a body, and returns it as binary if it has a NUL or is not UTF-8, and else as text."""
    # A form with a file in it is not text, but may hold a password.
    text = mask(data.decode(errors="surrogateescape"))
    if re.search("[\0\udc80-\udcff]", text):
        return Body(binary=text.encode(errors="surrogateescape"))
    return Body(text)


async def _fetch_body(request: Request, method: str) -> Json | None:
    """Asks the browser for a request's body by this CDP method, and returns None if it fails."""
    with contextlib.suppress(CdpError, BrowserLost, TimeoutError):
        async with asyncio.timeout(_BODY_SECONDS):
            return await request.channel.call(method, requestId=request.chain.id)
    return None


def _bytes_of(reply: Json, key: str) -> bytes:
    return base64.b64decode(reply[key]) if reply.get("base64Encoded") else str(reply[key]).encode()


async def sent_body(request: Request, options: InspectOptions) -> Body:
    """Returns the masked body that a request sent, or why it is missing."""
    if request.body is not None:
        return _masked_body(request.body, options.mask_traffic)
    # Redirects share one CDP id, so the browser has a body only for the last request of a chain.
    if request.is_last and (reply := await _fetch_body(request, "Network.getRequestPostData")):
        return _masked_body(_bytes_of(reply, "postData"), options.mask_traffic)
    return Body(missing="the browser does not keep a body that is large or has a file in it")


async def received_body(request: Request, options: InspectOptions) -> Body:
    """Returns the masked body of a request's response, or why it is missing.

    The result is empty for a response that has no body, such as a redirect or a stream of messages.
    """
    if request.type == "websocket" or request.message_count:
        return Body()
    if not request.is_last or request.status in (204, 304) or request.method == "HEAD":
        return Body()
    if request.response and (reply := await _fetch_body(request, "Network.getResponseBody")):
        # Source code is full of words such as "password", so only known secrets are masked in it.
        mask = (
            functools.partial(options.secrets.mask, reveal=True)
            if request.type in ("script", "stylesheet")
            else functools.partial(options.mask_traffic, is_sent=False)
        )
        return _masked_body(_bytes_of(reply, "body"), mask)
    if request.failure:
        return Body(missing="the page was not given it")
    if request.type == "preflight":
        return Body()
    return Body(
        missing="the browser no longer holds it" if request.finished else "it has not all come"
    )
