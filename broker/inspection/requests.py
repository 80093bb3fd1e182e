"""The network: a list of requests, or one in full."""

from browserd.v1.inspect_pb2 import (
    Header,
    HttpMessage,
    InspectResponse,
    NetworkQuery,
    NetworkRequest,
    StreamMessage,
)

from ..page.network.request_log import Network, Request
from ..page.reporting.grammar import count, head, inline, size_of
from . import exchanges
from .exchanges import Body
from .listing import Asking, fit, size_text

_INDENT = "  "


async def inspect(network: Network, query: NetworkQuery, asking: Asking) -> InspectResponse:
    chosen = exchanges.select(network, query, asking)
    if query.id:
        return await _in_full(chosen[0], asking)
    reply = InspectResponse(dropped=network.dropped)
    listed = [summary(one, asking) for one in chosen]
    reply.network.extend(fit(reply, asking, listed, _line, "no requests"))
    return reply


def summary(request: Request, asking: Asking) -> NetworkRequest:
    return NetworkRequest(
        id=request.id,
        method=request.method,
        url=asking.mask_traffic(request.url)[:2000],
        type=request.type,
        status=request.status,
        failure=request.failure,
        finished=request.finished,
        size=request.size,
        duration_ms=request.duration_ms,
        mocked=request.chain.mocked,
    )


def _line(request: NetworkRequest, url_bytes: int = 200) -> str:
    facts = [
        str(request.status or ""),
        request.failure,
        "mocked" * request.mocked,
        "pending" * (not request.finished and not request.status),
        size_text(request.size) if request.size else "",
        f"{request.duration_ms:.0f} ms" * request.finished,
    ]
    what = f"{inline(request.method, 20)} {inline(request.url, url_bytes)} {request.type}"
    return f"{request.id} {what}: {', '.join(filter(None, facts))}"


async def _in_full(request: Request, asking: Asking) -> InspectResponse:
    full = summary(request, asking)
    bodies = [
        await exchanges.sent_body(request, asking),
        await exchanges.received_body(request, asking),
    ]
    lines = [_line(full, asking.budget // 8)]
    sides = [
        ("request", full.request, request.sent_headers()),
        ("response", full.response, request.received_headers()),
    ]
    streamed = _messages(request, full, asking)
    for index, (side, message, headers) in enumerate(sides):
        share = (asking.budget - size_of(lines + streamed)) // (len(sides) - index)
        shown = _headers(side, message, exchanges.masked_headers(headers, asking), share * 2 // 3)
        lines += shown + _body(side, message, bodies[index], share - size_of(shown))
    return InspectResponse(network=[full], text="\n".join(lines + streamed))


def _messages(request: Request, full: NetworkRequest, asking: Asking) -> list[str]:
    """The latest that fit in most of the budget."""
    lines: list[str] = []
    shown = []
    for message in reversed(request.messages):
        text, way = asking.mask_traffic(message.text), "sent" if message.sent else "received"
        lines.append(f"{_INDENT}{way}: {inline(text, asking.budget // 12)}")
        if size_of(lines) > asking.budget * 0.6:
            lines.pop()
            break
        shown.append(StreamMessage(sent=message.sent, text=head(text, asking.budget // 12)))
    full.messages.extend(reversed(shown))
    cut = (
        [f"… {count(rest, 'earlier message')}"]
        if (rest := request.message_count - len(lines))
        else []
    )
    return ["messages:", *cut, *reversed(lines)] if request.message_count else []


def _headers(
    side: str, message: HttpMessage, headers: list[tuple[str, str]], room: int
) -> list[str]:
    lines = [f"{side} headers:"] if headers else []
    for index, (name, value) in enumerate(headers):
        line = f"{_INDENT}{inline(name, 80)}: {inline(value, max(80, room // 8))}"
        if size_of([*lines, line]) > room - 30:
            return [*lines, f"… {len(headers) - index} more headers"]
        lines.append(line)
        message.headers.append(Header(name=name, value=value))
    return lines


def _body(side: str, message: HttpMessage, body: Body, room: int) -> list[str]:
    """Indented, so that nothing in it can pass for a line of ours."""
    if not body.text:
        binary = f"{size_text(len(body.binary))} that are not text; --har FILE has them"
        message.note = binary if body.binary else body.missing
        return [head(f"{side} body: {message.note}", max(room - 1, 20))] if message.note else []
    lines = [f"{side} body:"]
    room -= size_of(lines) + 60
    message.body = body.text.encode()[: max(0, room)].decode(errors="ignore")
    for line in message.body.splitlines():
        if room > 10:
            lines.append(_INDENT + inline(line, room - 3))
        room -= size_of(lines[-1:])
    if message.body != body.text or room < 0:
        message.note = f"cut from {size_text(len(body.text.encode()))}: raise --max-bytes"
        lines.append(f"… {message.note}")
    return lines
