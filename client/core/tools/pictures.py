"""Screenshots that models' providers and MCP hosts accept."""

import functools
import io
import math
from typing import Any

from browserd.v1.event_pb2 import EVENT_KIND_HINT
from browserd.v1.files_pb2 import ScreenshotResponse

from ...transport.invocation import Invocation
from .. import reading

# Claude refuses a larger picture once a request has more than 20 of them.
_MAX_SIDE_PIXELS = 2000
# A longer page is cut, since it would have to be scaled until nothing could be made out.
_MAX_PAGE_PIXELS = 8000
# In base64, this is just under a megabyte.
_MAX_BYTES = 720_000


@functools.wraps(reading.screenshot)
def screenshot(invocation: Invocation, **options: Any) -> ScreenshotResponse:
    """Takes a screenshot, and crops and scales it to fit the limits."""
    # This avoids Image.open, which may reject a long page's picture as a decompression bomb.
    from PIL.PngImagePlugin import PngImageFile

    reply = reading.screenshot(invocation, **options)
    whole = PngImageFile(io.BytesIO(reply.png))
    if max(whole.size) <= _MAX_SIDE_PIXELS and len(reply.png) <= _MAX_BYTES:
        return reply
    part = whole.crop(
        (0, 0, min(whole.width, _MAX_PAGE_PIXELS), min(whole.height, _MAX_PAGE_PIXELS))
    )
    picture = part.copy()
    picture.thumbnail((_MAX_SIDE_PIXELS, _MAX_SIDE_PIXELS))
    while True:
        picture.save(png := io.BytesIO(), "PNG")
        if png.tell() <= _MAX_BYTES:
            break
        # The file's size is roughly proportional to the picture's area, and 0.9 leaves a margin.
        factor = 0.9 * math.sqrt(_MAX_BYTES / png.tell())
        picture = part.resize([math.ceil(side * factor) for side in picture.size])
    changes = []
    if part.size != whole.size:
        changes.append(f"cut to its first {part.width}x{part.height}")
    if picture.size != part.size:
        changes.append(f"scaled to {picture.width}x{picture.height}")
    if changes:
        text = f"to fit a model's limits, the picture of {whole.width}x{whole.height} was "
        reply.events.add(kind=EVENT_KIND_HINT, text=text + ", and ".join(changes))
    reply.png = png.getvalue()
    return reply
