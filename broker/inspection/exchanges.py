"""Selects requests, and gives their headers and bodies with secrets masked."""

import asyncio
import base64
import contextlib
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from browserd.v1.inspect_pb2 import NetworkQuery

from ..cdp.connection import CdpError, Json
from ..errors import BadRequest, BrowserLost
from ..errors.control import NoSuchRequest
from ..page.network.globs import matches_glob
from ..page.network.request_log import CANCELLED, Network, Request
from ..page.reporting.credentials import holds_credential
from ..page.reporting.masking import Mask
from ..page.reporting.spellings import MASK
from .listing import Asking

_BODY_SECONDS = 2
_TYPES = """document stylesheet image media font script texttrack xhr fetch prefetch eventsource
    websocket manifest signedexchange ping cspviolationreport preflight fedcm other""".split()  # noqa: SIM905


def select(network: Network, query: NetworkQuery, asking: Asking) -> list[Request]:
    types, statuses = {*map(str.lower, query.types)}, {*map(str.lower, query.statuses)}
    if types - set(_TYPES):
        raise BadRequest(problem=f"a type must be one of {', '.join(_TYPES)}")
    if not all(re.fullmatch(r"[1-9](\d\d|xx)|failed|pending", status) for status in statuses):
        raise BadRequest(problem="a status must be such as 404, 5xx, failed or pending")
    chosen = [
        one
        for one in network.all()
        if query.id in (0, one.id)
        and (not types or one.type in types)
        and (not statuses or statuses & _statuses_of(one))
        # Against the masked URL, or a filter could be used to guess a secret.
        and (not query.url or matches_glob(f"*{query.url}*", asking.mask_traffic(one.url)))
    ]
    if query.id and not chosen:
        raise NoSuchRequest(id=query.id)
    return chosen


def _statuses_of(request: Request) -> set[str]:
    failed = request.status >= 400 or request.failure not in ("", CANCELLED)
    waiting = not (request.finished or request.status)
    return {
        str(request.status),
        f"{request.status // 100}xx",
        "failed" * failed,
        "pending" * waiting,
    }


def masked_headers(headers: Iterable[tuple[str, str]], asking: Asking) -> list[tuple[str, str]]:
    def masked(name: str, value: str) -> str:
        if asking.reveal or not holds_credential(name) or name.lower().startswith("access-control"):
            return asking.mask_traffic(value)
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
    # Masked. Exactly one of `text`, `binary` and `missing` tells of it.
    text: str = ""
    binary: bytes = b""
    missing: str = ""


def _masked(data: bytes, mask: Mask) -> Body:
    # A form with a file in it is not text, but may hold a password.
    text = mask(data.decode(errors="surrogateescape"))
    if re.search("[\0\udc80-\udcff]", text):
        return Body(binary=text.encode(errors="surrogateescape"))
    return Body(text)


async def _ask(request: Request, method: str) -> Json | None:
    with contextlib.suppress(CdpError, BrowserLost, TimeoutError):
        async with asyncio.timeout(_BODY_SECONDS):
            return await request.channel.call(method, requestId=request.chain.id)
    return None


def _bytes_of(held: Json, key: str) -> bytes:
    return base64.b64decode(held[key]) if held.get("base64Encoded") else str(held[key]).encode()


async def sent_body(request: Request, asking: Asking) -> Body:
    if request.body is not None:
        return _masked(request.body, asking.mask_traffic)
    if request.is_last and (held := await _ask(request, "Network.getRequestPostData")):
        return _masked(_bytes_of(held, "postData"), asking.mask_traffic)
    return Body(missing="the browser does not keep a body that is large or has a file in it")


async def received_body(request: Request, asking: Asking) -> Body:
    if request.type == "websocket" or request.message_count:
        return Body()
    if not request.is_last or request.status in (204, 304) or request.method == "HEAD":
        return Body()
    if request.response and (held := await _ask(request, "Network.getResponseBody")):
        # Code has the names of credentials and plain words for reasons of its own.
        mask = (
            functools.partial(asking.secrets.mask, reveal=True)
            if request.type in ("script", "stylesheet")
            else functools.partial(asking.mask_traffic, is_sent=False)
        )
        return _masked(_bytes_of(held, "body"), mask)
    if request.failure:
        return Body(missing="the page was not given it")
    if request.type == "preflight":
        return Body()
    return Body(
        missing="the browser no longer holds it" if request.finished else "it has not all come"
    )
