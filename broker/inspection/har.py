"""Exports a session's requests as an HTTP Archive (HAR), version 1.2."""

import asyncio
import base64
import contextlib
import datetime
import functools
import itertools
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qsl, urljoin

import msgspec

from browserd import __version__
from browserd.v1 import event_pb2
from browserd.v1.event_pb2 import Event
from browserd.v1.inspect_pb2 import NetworkQuery

from ..cdp.connection import Json
from ..page.network.request_log import Network, Request
from ..page.reporting.grammar import count
from ..page.reporting.masking import mask_values
from . import exchanges
from .exchanges import Body
from .listing import InspectOptions

_BATCH_SIZE = 20
_COOKIE_SCOPE_ATTRIBUTES = {"domain", "path"}
_HTTP_VERSIONS = {"h2": "HTTP/2.0", "h3": "HTTP/3.0"}


async def export(
    network: Network, query: NetworkQuery, options: InspectOptions
) -> tuple[bytes, list[Event]]:
    """Returns the matching requests as a masked HAR file, and an event if any part is missing."""
    chosen = iter(
        request
        for request in exchanges.select(network, query, options)
        if request.url.startswith("http")
    )
    entries: list[Json] = []
    while batch := list(itertools.islice(chosen, _BATCH_SIZE)):
        entries += await asyncio.gather(*(_entry(request, options) for request in batch))
    # `_content` gives a body a comment only if it is missing.
    bodiless = sum(
        "comment" in entry["response"]["content"]
        for entry in entries
        if entry["response"]["status"] > 0
    )
    missing = [count(network.dropped, "older request")] if network.dropped else []
    if bodiless:
        missing.append(f"the body of {count(bodiless, 'response')}")
    events = [Event(kind=event_pb2.EVENT_KIND_OMITTED, text=f"not held: {', '.join(missing)}")]
    creator = {"name": "browserd", "version": __version__}
    log = {"log": {"version": "1.2", "creator": creator, "entries": entries}}
    masked = mask_values(log, functools.partial(options.secrets.mask, reveal=options.reveal))
    return msgspec.json.format(msgspec.json.encode(masked)), events if missing else []


def _name_value_list(pairs: list[tuple[str, str]]) -> list[Json]:
    """Returns pairs as HAR's name and value objects, without HTTP/2's pseudo-headers."""
    return [{"name": name, "value": value} for name, value in pairs if not name.startswith(":")]


def _header(pairs: list[tuple[str, str]], wanted: str) -> str:
    return next((value for name, value in pairs if name.lower() == wanted), "")


def _cookie(pair: str) -> Json:
    name, is_named, value = (part.strip() for part in pair.partition("="))
    return {"name": name, "value": value} if is_named else {"name": "", "value": name}


def _sent_cookies(headers: list[tuple[str, str]]) -> list[Json]:
    lines = (value for name, value in headers if name.lower() == "cookie")
    return [_cookie(pair) for line in lines for pair in line.split(";") if pair.strip()]


def _set_cookies(headers: list[tuple[str, str]], now: datetime.datetime) -> list[Json]:
    """Returns the cookies that a response set at the time `now`."""
    cookies = []
    for line in (value for name, value in headers if name.lower() == "set-cookie"):
        pair, *rest = line.split(";")
        parts = (attribute.partition("=") for attribute in rest)
        attributes = {name.strip().lower(): value.strip() for name, _, value in parts}
        cookie = _cookie(pair) | {
            key: attributes[key] for key in attributes.keys() & _COOKIE_SCOPE_ATTRIBUTES
        }
        with contextlib.suppress(LookupError, ValueError, OverflowError):
            expires = parsedate_to_datetime(attributes["expires"])
            cookie["expires"] = expires.replace(tzinfo=expires.tzinfo or datetime.UTC).isoformat()
        # Max-Age counts before Expires.
        with contextlib.suppress(LookupError, ValueError, OverflowError):
            age = datetime.timedelta(seconds=int(attributes["max-age"]))
            cookie["expires"] = (now + age).isoformat()
        flags = {"httpOnly": "httponly" in attributes, "secure": "secure" in attributes}
        cookies.append(cookie | flags)
    return cookies


def _content(body: Body, mime_type: str) -> Json:
    """Returns HAR's `content` object for a body."""
    content = {"size": len(body.binary or body.text.encode()), "mimeType": mime_type}
    if body.binary:
        return content | {"text": base64.b64encode(body.binary).decode(), "encoding": "base64"}
    return content | ({"comment": body.missing} if body.missing else {"text": body.text})


def _timings(request: Request) -> dict[str, float]:
    """Returns the milliseconds that each phase took, or -1 for one that did not happen."""
    if not (marks := request.response.get("timing")):
        return {"send": 0, "wait": request.duration_ms, "receive": 0}
    # The browser's marks count from `requestTime`, and are -1 for what did not happen.
    queued = (marks["requestTime"] - request.began) * 1000
    starts = {
        phase: queued + marks[f"{phase}Start"]
        for phase in ("dns", "connect")
        if marks[f"{phase}Start"] >= 0
    }
    starts |= {
        "send": queued + marks["sendStart"],
        "wait": queued + marks["sendEnd"],
        "receive": queued + marks["receiveHeadersEnd"],
    }
    # Each phase lasts until the next starts, and none may be negative.
    edges = itertools.accumulate([0, *starts.values(), request.duration_ms], max)
    phases = zip(["blocked", *starts], itertools.pairwise(edges), strict=True)
    timings = {phase: round(end - start, 3) for phase, (start, end) in phases}
    # The handshake is a part of `connect`.
    ssl = round(marks["sslEnd"] - marks["sslStart"], 3) if marks["sslStart"] >= 0 else -1
    return {"dns": -1, "connect": -1, "ssl": ssl} | timings


async def _entry(request: Request, options: InspectOptions) -> Json:
    """Returns the HAR entry for one request and its response."""
    url = options.mask_traffic(request.url)
    sent_headers = exchanges.masked_headers(request.sent_headers(), options)
    received_headers = exchanges.masked_headers(request.received_headers(), options)
    sent = await exchanges.sent_body(request, options)
    received = await exchanges.received_body(request, options)
    protocol = request.response.get("protocol", "http/1.1")
    version = _HTTP_VERSIONS.get(protocol, protocol.upper())
    common = {"httpVersion": version, "headersSize": -1, "bodySize": -1}
    posted = {}
    if sent != Body():
        # HAR defines no `encoding` for a request's body, but Playwright reads one as for a
        # response.
        content = _content(sent, _header(sent_headers, "content-type"))
        posted = {"postData": {"text": ""} | {k: v for k, v in content.items() if k != "size"}}
    # -1 marks a request that got no response. Replaying the file, Playwright gives it none either.
    status = request.response.get("status", -1)
    mime_type = _header(received_headers, "content-type") or request.response.get("mimeType")
    started = datetime.datetime.fromtimestamp(request.started, datetime.UTC)
    timings = _timings(request)
    return {
        "startedDateTime": started.isoformat(),
        "time": round(sum(max(0, spent) for phase, spent in timings.items() if phase != "ssl"), 3),
        "request": common
        | {"method": request.method, "url": url, "headers": _name_value_list(sent_headers)}
        | {"cookies": _sent_cookies(sent_headers)}
        | {
            "queryString": _name_value_list(
                parse_qsl(url.partition("?")[2], keep_blank_values=True)
            )
        }
        | posted,
        "response": common
        | {"status": status, "statusText": request.response.get("statusText", "")}
        | {"headers": _name_value_list(received_headers)}
        | {"cookies": _set_cookies(received_headers, started)}
        | {"content": _content(received, mime_type or "x-unknown")}
        | {
            "redirectURL": ""
            if request.is_last
            else urljoin(url, _header(received_headers, "location"))
        }
        | ({"_failureText": request.failure} if request.failure else {}),
        "cache": {},
        "timings": timings,
        "_resourceType": request.type,
    }
