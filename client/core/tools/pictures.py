"""Screenshots that models' providers and MCP hosts accept."""

import functools
import io
import math
from typing import Any

from browserd.v1.event_pb2 import EVENT_KIND_HINT
from browserd.v1.files_pb2 import ScreenshotResponse

from ...transport.invocation import Invocation
from .. import reading

_LONGEST_SIDE = 8000
# In base64, this is just under a megabyte.
_MOST_BYTES = 720_000


@functools.wraps(reading.screenshot)
def screenshot(invocation: Invocation, **options: Any) -> ScreenshotResponse:
    # Not Image.open, which takes the picture of a long page for an attack.
    from PIL.PngImagePlugin import PngImageFile

    reply = reading.screenshot(invocation, **options)
    whole = PngImageFile(io.BytesIO(reply.png))
    if max(whole.size) <= _LONGEST_SIDE and len(reply.png) <= _MOST_BYTES:
        return reply
    part = whole.crop((0, 0, min(whole.width, _LONGEST_SIDE), min(whole.height, _LONGEST_SIDE)))
    picture = part
    while True:
        picture.save(png := io.BytesIO(), "PNG")
        if png.tell() <= _MOST_BYTES:
            break
        factor = 0.9 * math.sqrt(_MOST_BYTES / png.tell())
        picture = part.resize([math.ceil(side * factor) for side in picture.size])
    changes = [f"cut to its first {part.width}x{part.height}"] * (part.size != whole.size)
    changes += [f"scaled to {picture.width}x{picture.height}"] * (picture is not part)
    if changes:
        text = f"to fit a model's limits, the picture of {whole.width}x{whole.height} was "
        reply.events.add(kind=EVENT_KIND_HINT, text=text + ", and ".join(changes))
    reply.png = png.getvalue()
    return reply
