"""The text of a downloaded file."""

import asyncio
import codecs
from pathlib import Path

from browserd.v1.inspect_pb2 import DownloadQuery, InspectResponse

from ..errors import BadRequest
from ..errors.control import Unreadable
from ..page.reading import pdfs
from ..page.reporting.grammar import head, own_line, quoted
from .listing import Asking

# Read past the budget, so that a secret which the cut divides is still known.
_MARGIN_BYTES = 64 << 10
_CUT_BYTES = 100


def _start_of(path: Path, most_bytes: int) -> bytes:
    with path.open("rb") as file:
        return file.read(most_bytes)


async def inspect(
    path: Path, query: DownloadQuery, asking: Asking, is_whole: bool
) -> InspectResponse:
    """`is_whole` says that the pages named are to be given whatever their size."""
    data = await asyncio.to_thread(_start_of, path, asking.budget + _MARGIN_BYTES)
    if data.lstrip().startswith(b"%PDF-") or path.suffix.lower() == ".pdf":
        data = await asyncio.to_thread(_start_of, path, pdfs.MOST_BYTES + 1)
        asked = pdfs.Asked(
            query.pages,
            query.find if query.HasField("find") else None,
            0 if is_whole else asking.budget,
            f"session inspect downloads {path.name} --text --page ",
        )
        found = await pdfs.read(data, path.name, asked, asking.secrets)
        return InspectResponse(text="\n".join(found.lines))
    if query.pages or query.HasField("find"):
        raise BadRequest(problem="--page and --find are for a PDF, and this file is not one")
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError:
        raise Unreadable(name=quoted(path.name), cause="it is no PDF, and not UTF-8") from None
    whole = "\n".join(map(own_line, asking.secrets.mask(text).splitlines())) or "(an empty file)"
    if len(whole.encode()) > asking.budget or len(data) < path.stat().st_size:
        rest = f"… the file has {path.stat().st_size} bytes in all: raise --max-bytes"
        whole = f"{head(whole, asking.budget - _CUT_BYTES)}\n{rest}"
    return InspectResponse(text=whole)
