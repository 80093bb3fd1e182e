"""Prints network requests for `inspect`: a list of them, or one in full."""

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
from .listing import InspectOptions, fit, format_size

_INDENT = "  "


async def inspect(
    network: Network, query: NetworkQuery, options: InspectOptions
) -> InspectResponse:
    """Lists the requests that match the query, or gives one in full if the query has its id."""
    chosen = exchanges.select(network, query, options)
    if query.id:
        return await _request_details(chosen[0], options)
    reply = InspectResponse(dropped=network.dropped)
    listed = [summary(request, options) for request in chosen]
    reply.network.extend(fit(reply, options, listed, _line, "no requests"))
    return reply


def summary(request: Request, options: InspectOptions) -> NetworkRequest:
    """Returns a request's basic facts, without headers or bodies."""
    return NetworkRequest(
        id=request.id,
        method=request.method,
        url=options.mask_traffic(request.url)[:2000],
        type=request.type,
        status=request.status,
        failure=request.failure,
        finished=request.finished,
        size=request.size,
        duration_ms=request.duration_ms,
        mocked=request.chain.mocked,
    )


def _line(request: NetworkRequest, url_bytes: int = 200) -> str:
    """Returns a request's line in a list, such as "7 GET /app.js script: 200, 12 kB, 31 ms"."""
    facts = [
        str(request.status or ""),
        request.failure,
        "mocked" if request.mocked else "",
        "pending" if not request.finished and not request.status else "",
        format_size(request.size) if request.size else "",
        f"{request.duration_ms:.0f} ms" if request.finished else "",
    ]
    what = f"{inline(request.method, 20)} {inline(request.url, url_bytes)} {request.type}"
    return f"{request.id} {what}: {', '.join(filter(None, facts))}"


async def _request_details(request: Request, options: InspectOptions) -> InspectResponse:
    """Returns one request with its headers, bodies and stream messages, sharing out the budget."""
    full = summary(request, options)
    bodies = [
        await exchanges.sent_body(request, options),
        await exchanges.received_body(request, options),
    ]
    lines = [_line(full, options.budget // 8)]
    sides = [
        ("request", full.request, request.sent_headers()),
        ("response", full.response, request.received_headers()),
    ]
    streamed = _add_stream_messages(request, full, options)
    for index, (side, message, headers) in enumerate(sides):
        share = (options.budget - size_of(lines + streamed)) // (len(sides) - index)
        shown = _add_headers(
            side, message, exchanges.masked_headers(headers, options), share * 2 // 3
        )
        lines += shown + _add_body(side, message, bodies[index], share - size_of(shown))
    return InspectResponse(network=[full], text="\n".join(lines + streamed))


def _add_stream_messages(
    request: Request, full: NetworkRequest, options: InspectOptions
) -> list[str]:
    """Adds to `full` the latest messages that fit most of the budget, and returns their lines."""
    lines: list[str] = []
    shown = []
    for message in reversed(request.messages):
        text, direction = options.mask_traffic(message.text), "sent" if message.sent else "received"
        lines.append(f"{_INDENT}{direction}: {inline(text, options.budget // 12)}")
        if size_of(lines) > options.budget * 0.6:
            lines.pop()
            break
        shown.append(StreamMessage(sent=message.sent, text=head(text, options.budget // 12)))
    full.messages.extend(reversed(shown))
    cut = (
        [f"… {count(rest, 'earlier message')}"]
        if (rest := request.message_count - len(lines))
        else []
    )
    return ["messages:", *cut, *reversed(lines)] if request.message_count else []


def _add_headers(
    side: str, message: HttpMessage, headers: list[tuple[str, str]], max_bytes: int
) -> list[str]:
    """Adds the headers that fit to `message`, and returns their lines."""
    lines = [f"{side} headers:"] if headers else []
    for index, (name, value) in enumerate(headers):
        line = f"{_INDENT}{inline(name, 80)}: {inline(value, max(80, max_bytes // 8))}"
        if size_of([*lines, line]) > max_bytes - 30:
            return [*lines, f"… {len(headers) - index} more headers"]
        lines.append(line)
        message.headers.append(Header(name=name, value=value))
    return lines


def _add_body(side: str, message: HttpMessage, body: Body, max_bytes: int) -> list[str]:
    """Adds as much of the body as fits to `message`, and returns its lines.

    They are indented, so that nothing in the body can pass for a line of ours.
    """
    if not body.text:
        binary = f"{format_size(len(body.binary))} that are not text; --har FILE has them"
        message.note = binary if body.binary else body.missing
        return (
            [head(f"{side} body: {message.note}", max(max_bytes - 1, 20))] if message.note else []
        )
    lines = [f"{side} body:"]
    max_bytes -= size_of(lines) + 60
    message.body = body.text.encode()[: max(0, max_bytes)].decode(errors="ignore")
    for line in message.body.splitlines():
        if max_bytes > 10:
            lines.append(_INDENT + inline(line, max_bytes - 3))
        max_bytes -= size_of(lines[-1:])
    if message.body != body.text or max_bytes < 0:
        message.note = f"cut from {format_size(len(body.text.encode()))}: raise --max-bytes"
        lines.append(f"… {message.note}")
    return lines
