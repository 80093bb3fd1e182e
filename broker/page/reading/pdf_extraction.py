"""Extracts the text of a PDF. It runs as a process with limits, since a file may be hostile.

The PDF comes on standard input, and an `ExtractRequest` as the argument. It prints an
`ExtractResult` as JSON.
"""

import contextlib
import itertools
import resource
import sys
import time
from collections.abc import Iterable, Iterator

import msgspec
import regress

from ..reporting.grammar import table_row

MAX_SECONDS = 25
# No page is begun after this, so that a very long PDF is cut short and does not fail.
_LAST_PAGE_SECONDS = 15
_MAX_MEMORY = 2 << 30
# This separates the cells of a row. A page's own tabs have become spaces.
CELL_SEPARATOR = "\t"


class ExtractRequest(msgspec.Struct):
    first: int
    # This is the last page to read, or 0 for the PDF's last.
    last: int
    # Extraction stops after the page that brings the text past this size.
    max_bytes: int
    # Only the lines that match this JavaScript regular expression are given.
    pattern: str | None


class ExtractResult(msgspec.Struct):
    problem: str = ""
    pattern_problem: str = ""
    title: str = ""
    count: int = 0
    # This has the text of each page that was read, by its number.
    pages: dict[int, str] = {}
    has_text: bool = False


def _lines(blocks: Iterable[str], pattern: regress.Regex | None) -> Iterator[str]:
    """Yields the lines of the blocks, or only those that match the pattern.

    A row that matches comes with its table's first row, which says what its cells are.
    """
    for block in blocks:
        lines = block.split("\n")
        if pattern is None:
            yield from lines
            continue
        matches = [any(pattern.find(form) for form in _searched_forms(line)) for line in lines]
        matches[0] = any(matches)
        yield from itertools.compress(lines, matches)


def _searched_forms(line: str) -> set[str]:
    """Returns the texts to match for a line. A table's row is tried with and without its bars."""
    if CELL_SEPARATOR not in line:
        return {line}
    return {table_row(line.split(CELL_SEPARATOR)), " ".join(line.split())}


def extract(data: bytes, request: ExtractRequest) -> ExtractResult:
    """Returns the text of the requested pages, or the problem with the PDF or the pattern."""
    # The broker imports this module for its messages, and must not load PDFium.
    import pypdfium2

    from .pdf_fields import Form
    from .pdf_layout import read_page
    from .pdf_prefilter import may_match

    try:
        pattern = None if request.pattern is None else regress.Regex(request.pattern, "i")
        document = pypdfium2.PdfDocument(data)
    except regress.RegressError as error:
        return ExtractResult(pattern_problem=str(error).rstrip("."))
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        return ExtractResult("it needs a password" if is_locked else "it is damaged")
    result = ExtractResult(title=document.get_metadata_value("Title"), count=len(document))
    bytes_left = request.max_bytes
    with contextlib.closing(Form(document)) as form:
        for number in range(request.first, min(request.last or result.count, result.count) + 1):
            with contextlib.closing(document[number - 1]) as page:
                text_page, fields = page.get_textpage(), form.fields(page)
                text = " ".join([text_page.get_text_range(), *(value for value, _ in fields)])
                is_wanted = request.pattern is None or may_match(request.pattern, text)
                blocks = list(read_page(text_page, fields)) if is_wanted else []
            result.has_text |= bool(text.strip())
            result.pages[number] = "\n".join(_lines(blocks, pattern))
            bytes_left -= len(result.pages[number].encode())
            if bytes_left < 0 or time.process_time() > _LAST_PAGE_SECONDS:
                break
    return result


def main() -> None:
    """Limits this process's time, memory and writing, and then extracts the text."""
    limits = {resource.RLIMIT_CPU: MAX_SECONDS, resource.RLIMIT_FSIZE: 0, resource.RLIMIT_CORE: 0}
    # macOS has no limit on memory that can be set.
    limits |= {resource.RLIMIT_AS: _MAX_MEMORY} if sys.platform == "linux" else {}
    for limit, value in limits.items():
        resource.setrlimit(limit, (value, value))
    result = extract(sys.stdin.buffer.read(), msgspec.json.decode(sys.argv[1], type=ExtractRequest))
    sys.stdout.buffer.write(msgspec.json.encode(result))


if __name__ == "__main__":
    main()
