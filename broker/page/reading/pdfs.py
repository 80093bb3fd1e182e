"""Reads a PDF as lines of a reply, by page, under a budget."""

import asyncio
import base64
import contextlib
import re
import shlex
from dataclasses import dataclass

import msgspec

from ...cdp.errors import CdpError
from ...children import run_python
from ...errors import BadPattern, BadRequest
from ...errors.control import Unreadable
from ..reporting.grammar import count, inline, own_line, quoted, size_of, table_row
from ..reporting.secrets import Secrets
from ..tabs.tab import Tab
from . import pdf_extraction
from .pdf_extraction import CELL_SEPARATOR, ExtractRequest, ExtractResult

MAX_BYTES = 100 << 20
_MAX_TEXT_BYTES = 32 << 20
_CUT_NOTICE_BYTES = 150
_NO_TEXT = "(this PDF has no text: its pages are pictures, as those of a scan are)"
_process_slots = asyncio.Semaphore(2)


@dataclass(frozen=True)
class ReadOptions:
    # This is a page or a range, such as `3` or `3-5`. It is empty for all pages.
    pages: str
    find: str | None
    # This is the limit in bytes, or 0 for no limit.
    budget: int
    # This is the command that shows a page, without the page's number.
    command: str


@dataclass
class PdfText:
    title: str
    lines: list[str]
    cut: bool = False


def _extract_request(options: ReadOptions) -> ExtractRequest:
    """Returns the child process's request for these options, or raises BadRequest."""
    pages = re.fullmatch(r" *([1-9]\d{0,6})(?: *- *([1-9]\d{0,6}))? *", options.pages, re.A)
    first, last = (int(pages[1]), int(pages[2] or pages[1])) if pages else (1, 0)
    if options.pages and not first <= last:
        raise BadRequest(problem="a page is named by its number, as 3, or by a range, as 3-5")
    return ExtractRequest(first, last, options.budget or _MAX_TEXT_BYTES, options.find)


async def _extract_in_subprocess(data: bytes, request: ExtractRequest) -> ExtractResult:
    """Extracts the PDF's text in a child process. A crash becomes the result's `problem`."""
    arguments = "-B", "-m", pdf_extraction.__name__, msgspec.json.encode(request)
    async with _process_slots:
        printed = await run_python(*arguments, stdin=data)
    if printed is None:
        culprit = "it" if request.pattern is None else "it or the --find pattern"
        return ExtractResult(f"it is damaged, or {culprit} needs too much time or memory")
    return msgspec.json.decode(printed, type=ExtractResult)


def _format_line(line: str) -> str:
    return table_row(line.split(CELL_SEPARATOR)) if CELL_SEPARATOR in line else own_line(line)


async def read(data: bytes, name: str, options: ReadOptions, secrets: Secrets) -> PdfText:
    """Returns the PDF's title and masked lines. If they are cut, the last says how to read on."""
    request = _extract_request(options)
    if len(data) > MAX_BYTES:
        raise Unreadable(name=quoted(name), cause=f"it is over {MAX_BYTES >> 20} MiB")
    result = await _extract_in_subprocess(data, request)
    if result.pattern_problem:
        pattern = inline(options.find or "")
        raise BadPattern(
            message=f"Invalid regular expression: /{pattern}/i: {result.pattern_problem}"
        )
    if result.problem:
        raise Unreadable(name=quoted(name), cause=result.problem)
    if request.first > result.count:
        raise BadRequest(problem=f"the PDF has only {count(result.count, 'page')}")
    found = PdfText(secrets.mask(result.title), [])
    if not result.has_text and len(result.pages) == result.count and not options.pages:
        found.lines = [_NO_TEXT]
        return found
    last = min(request.last or result.count, result.count)
    bytes_left = (
        (options.budget or 2 * _MAX_TEXT_BYTES) - _CUT_NOTICE_BYTES - len(options.command.encode())
    )
    for number in range(request.first, last + 1):
        text = result.pages.get(number)
        if text == "" and options.find is not None:
            continue
        lines = [*map(_format_line, secrets.mask(text or "").splitlines())] or ["(no text)"]
        lines.insert(0, f"# Page {number} of {result.count}")
        while text is not None and lines and (bytes_left := bytes_left - size_of(lines[:1])) >= 0:
            found.lines.append(lines.pop(0))
        if lines:
            rest = count(last - number + 1, "more page")
            more = f"{options.command}{number}"
            if options.find is not None:
                pattern = inline(shlex.quote(options.find)) if len(options.find) < 60 else "REGEX"
                more += f"-{last} --find {pattern}"
            found.lines.append(f"… {rest}, from page {number}: {more}")
            found.cut = True
            break
    found.lines = found.lines or ["(no match)"]
    return found


async def content_of(tab: Tab) -> bytes:
    """Returns the tab's PDF, from the response that the browser kept or else by a second GET."""
    with contextlib.suppress(CdpError):
        body = await tab.send("Network.getResponseBody", requestId=tab.main.loader_id)
        data = base64.b64decode(body["body"]) if body["base64Encoded"] else body["body"].encode()
        if b"%PDF-" in data[:1024]:
            return bytes(data)
    if tab.navigation.posted or not (encoded := await tab.main.page.fetch_document(MAX_BYTES)):
        cause = f"the browser no longer has it, or it is over {MAX_BYTES >> 20} MiB"
        raise Unreadable(name=quoted(tab.url), cause=cause)
    return base64.b64decode(encoded)
