"""Requests as an HTTP Archive, version 1.2."""

import asyncio
import base64
import contextlib
import datetime
import functools
import itertools
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qsl, urljoin

import orjson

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
from .listing import Asking

_AT_ONCE = 20
_PLACES = {"domain", "path"}


async def export(
    network: Network, query: NetworkQuery, asking: Asking
) -> tuple[bytes, list[Event]]:
    chosen = iter(
        one for one in exchanges.select(network, query, asking) if one.url.startswith("http")
    )
    entries: list[Json] = []
    while batch := list(itertools.islice(chosen, _AT_ONCE)):
        entries += await asyncio.gather(*(_entry(one, asking) for one in batch))
    bodiless = sum(
        "comment" in one["response"]["content"] for one in entries if one["response"]["status"] > 0
    )
    lacks = [count(network.dropped, "older request")] * bool(network.dropped)
    lacks += [f"the body of {count(bodiless, 'response')}"] * bool(bodiless)
    events = [Event(kind=event_pb2.EVENT_KIND_OMITTED, text=f"not held: {', '.join(lacks)}")]
    creator = {"name": "browserd", "version": __version__}
    log = {"log": {"version": "1.2", "creator": creator, "entries": entries}}
    masked = mask_values(log, functools.partial(asking.secrets.mask, reveal=asking.reveal))
    return orjson.dumps(masked, option=orjson.OPT_INDENT_2), events * bool(lacks)


def _listed(pairs: list[tuple[str, str]]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in pairs if not name.startswith(":")]


def _header(pairs: list[tuple[str, str]], wanted: str) -> str:
    return next((value for name, value in pairs if name.lower() == wanted), "")


def _cookie(pair: str) -> Json:
    name, is_named, value = (part.strip() for part in pair.partition("="))
    return {"name": name, "value": value} if is_named else {"name": "", "value": name}


def _sent_cookies(headers: list[tuple[str, str]]) -> list[Json]:
    lines = (value for name, value in headers if name.lower() == "cookie")
    return [_cookie(pair) for line in lines for pair in line.split(";") if pair.strip()]


def _set_cookies(headers: list[tuple[str, str]]) -> list[Json]:
    cookies = []
    for line in (value for name, value in headers if name.lower() == "set-cookie"):
        pair, *rest = line.split(";")
        parts = (one.partition("=") for one in rest)
        attributes = {name.strip().lower(): value.strip() for name, _, value in parts}
        cookie = _cookie(pair) | {key: attributes[key] for key in attributes.keys() & _PLACES}
        with contextlib.suppress(LookupError, ValueError, OverflowError):
            expires = parsedate_to_datetime(attributes["expires"])
            cookie["expires"] = expires.replace(tzinfo=expires.tzinfo or datetime.UTC)
        flags = {"httpOnly": "httponly" in attributes, "secure": "secure" in attributes}
        cookies.append(cookie | flags)
    return cookies


def _content(body: Body, mime_type: str) -> Json:
    content = {"size": len(body.binary or body.text.encode()), "mimeType": mime_type}
    if body.binary:
        return content | {"text": base64.b64encode(body.binary).decode(), "encoding": "base64"}
    return content | ({"comment": body.missing} if body.missing else {"text": body.text})


async def _entry(request: Request, asking: Asking) -> Json:
    url = asking.mask_traffic(request.url)
    sent_headers = exchanges.masked_headers(request.sent_headers(), asking)
    received_headers = exchanges.masked_headers(request.received_headers(), asking)
    sent = await exchanges.sent_body(request, asking)
    received = await exchanges.received_body(request, asking)
    version = request.response.get("protocol", "http/1.1").upper()
    common = {"httpVersion": version, "headersSize": -1, "bodySize": -1}
    posted = {}
    if sent != Body():
        # The format has no encoding here. Playwright reads the one that a response would have.
        content = _content(sent, _header(sent_headers, "content-type"))
        posted = {"postData": {"text": ""} | {k: v for k, v in content.items() if k != "size"}}
    # Playwright leaves a request with this status unanswered, as it was.
    status = request.response.get("status", -1)
    return {
        "startedDateTime": datetime.datetime.fromtimestamp(request.started, datetime.UTC),
        "time": request.duration_ms,
        "request": common
        | {"method": request.method, "url": url, "headers": _listed(sent_headers)}
        | {"cookies": _sent_cookies(sent_headers)}
        | {"queryString": _listed(parse_qsl(url.partition("?")[2], keep_blank_values=True))}
        | posted,
        "response": common
        | {"status": status, "statusText": request.response.get("statusText", "")}
        | {"headers": _listed(received_headers), "cookies": _set_cookies(received_headers)}
        | {"content": _content(received, request.response.get("mimeType", "x-unknown"))}
        | {
            "redirectURL": ""
            if request.is_last
            else urljoin(url, _header(received_headers, "location"))
        }
        | ({"_failureText": request.failure} if request.failure else {}),
        "cache": {},
        "timings": {"send": 0, "wait": request.duration_ms, "receive": 0},
        "_resourceType": request.type,
    }
