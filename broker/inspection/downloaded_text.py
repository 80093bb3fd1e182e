"""Reads a downloaded file as text, for `inspect`."""

import asyncio
from pathlib import Path

from browserd.v1.inspect_pb2 import DownloadQuery, InspectResponse

from ..decoding import decode
from ..errors import BadRequest
from ..errors.control import Unreadable
from ..page.reading import pdfs
from ..page.reporting.grammar import head, own_line, quoted
from .listing import InspectOptions

# This much is read past the budget, so that a secret which the cut divides is still masked.
_MARGIN_BYTES = 64 << 10
_OMISSION_NOTE_BYTES = 100


def _read_start(path: Path, max_bytes: int) -> bytes:
    with path.open("rb") as file:
        return file.read(max_bytes)


async def inspect(
    path: Path, query: DownloadQuery, options: InspectOptions, is_whole: bool
) -> InspectResponse:
    """Returns the masked text of a PDF or a UTF-8 file, within the budget.

    `is_whole` says that the pages named are to be given whatever their size.
    """
    data = await asyncio.to_thread(_read_start, path, options.budget + _MARGIN_BYTES)
    if data.lstrip().startswith(b"%PDF-") or path.suffix.lower() == ".pdf":
        data = await asyncio.to_thread(_read_start, path, pdfs.MAX_BYTES + 1)
        asked = pdfs.ReadOptions(
            query.pages,
            query.find if query.HasField("find") else None,
            0 if is_whole else options.budget,
            f"session inspect downloads {path.name} --text --page ",
        )
        found = await pdfs.read(data, path.name, asked, options.secrets)
        return InspectResponse(text="\n".join(found.lines))
    if query.pages or query.HasField("find"):
        raise BadRequest(problem="--page and --find are for a PDF, and this file is not one")
    try:
        text = decode(data, is_whole=False)
    except UnicodeDecodeError:
        raise Unreadable(name=quoted(path.name), cause="it is no PDF, and not UTF-8") from None
    whole = "\n".join(map(own_line, options.secrets.mask(text).splitlines())) or "(an empty file)"
    if len(whole.encode()) > options.budget or len(data) < path.stat().st_size:
        rest = f"… the file has {path.stat().st_size} bytes in all: raise --max-bytes"
        whole = f"{head(whole, options.budget - _OMISSION_NOTE_BYTES)}\n{rest}"
    return InspectResponse(text=whole)
