"""Reads a PDF as lines of a reply, by page, under a budget."""

import asyncio
import base64
import contextlib
import re
import shlex
import sys
from dataclasses import dataclass

import msgspec

from ...cdp.connection import CdpError
from ...errors import BadRequest
from ...errors.control import Unreadable
from ..reporting.grammar import count, inline, own_line, quoted, size_of
from ..reporting.secrets import Secrets
from ..tabs.tab import Tab
from . import pdf_extraction
from .pdf_extraction import Answer, Question

MOST_BYTES = 100 << 20
_MOST_TEXT_BYTES = 32 << 20
_CUT_BYTES = 150
_NO_TEXT = "(this PDF has no text: its pages are pictures, as those of a scan are)"
_running = asyncio.Semaphore(2)


@dataclass(frozen=True)
class Asked:
    # Such as `3` or `3-5`; all of them if empty.
    pages: str
    find: str | None
    # In bytes; 0 for none.
    budget: int
    # The command that shows a page, up to its number.
    command: str


@dataclass
class PdfText:
    title: str
    lines: list[str]
    cut: bool = False


def _question(asked: Asked) -> Question:
    pages = re.fullmatch(r" *([1-9]\d{0,6})(?: *- *([1-9]\d{0,6}))? *", asked.pages, re.A)
    first, last = (int(pages[1]), int(pages[2] or pages[1])) if pages else (1, 0)
    if asked.pages and not first <= last:
        raise BadRequest(problem="a page is named by its number, as 3, or by a range, as 3-5")
    try:
        re.compile(asked.find or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise BadRequest(problem=f"--find is not a regular expression: {error}") from None
    return Question(first, last, asked.budget or _MOST_TEXT_BYTES, asked.find)


async def _extracted(data: bytes, question: Question) -> Answer:
    command = "-B", "-P", "-m", pdf_extraction.__name__, msgspec.json.encode(question)
    pipe = asyncio.subprocess.PIPE
    async with _running:
        child = await asyncio.create_subprocess_exec(
            sys.executable,
            *command,
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.DEVNULL,
            env={},
        )
        try:
            printed, _ = await child.communicate(data)
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
    if child.returncode:
        return Answer("it is damaged, or needs too much time or memory")
    return msgspec.json.decode(printed, type=Answer)


async def read(data: bytes, name: str, asked: Asked, secrets: Secrets) -> PdfText:
    question = _question(asked)
    if len(data) > MOST_BYTES:
        raise Unreadable(name=quoted(name), cause=f"it is over {MOST_BYTES >> 20} MiB")
    answer = await _extracted(data, question)
    if answer.problem:
        raise Unreadable(name=quoted(name), cause=answer.problem)
    if question.first > answer.count:
        raise BadRequest(problem=f"the PDF has only {count(answer.count, 'page')}")
    found = PdfText(secrets.mask(answer.title), [])
    if not answer.has_text and not asked.pages:
        found.lines = [_NO_TEXT]
        return found
    last = min(question.last or answer.count, answer.count)
    room = (asked.budget or 2 * _MOST_TEXT_BYTES) - _CUT_BYTES - len(asked.command.encode())
    for number in range(question.first, last + 1):
        text = answer.pages.get(number)
        if text == "" and asked.find is not None:
            continue
        lines = [*map(own_line, secrets.mask(text or "").splitlines())] or ["(no text)"]
        lines.insert(0, f"# Page {number} of {answer.count}")
        while text is not None and lines and (room := room - size_of(lines[:1])) >= 0:
            found.lines.append(lines.pop(0))
        if lines:
            rest = count(last - number + 1, "more page")
            more = f"{asked.command}{number}"
            if asked.find is not None:
                pattern = inline(shlex.quote(asked.find)) if len(asked.find) < 60 else "REGEX"
                more += f"-{last} --find {pattern}"
            found.lines.append(f"… {rest}, from page {number}: {more}")
            found.cut = True
            break
    found.lines = found.lines or ["(no match)"]
    return found


async def content_of(tab: Tab) -> bytes:
    """What the browser has kept of the response, or else what a second GET gives."""
    with contextlib.suppress(CdpError):
        body = await tab.send("Network.getResponseBody", requestId=tab.main.loader_id)
        data = base64.b64decode(body["body"]) if body["base64Encoded"] else body["body"].encode()
        if b"%PDF-" in data[:1024]:
            return bytes(data)
    if tab.posted or not (encoded := await tab.main.page.fetch_document(MOST_BYTES)):
        cause = f"the browser no longer has it, or it is over {MOST_BYTES >> 20} MiB"
        raise Unreadable(name=quoted(tab.url), cause=cause)
    return base64.b64decode(encoded)
