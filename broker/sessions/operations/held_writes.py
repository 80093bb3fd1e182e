"""Lists the writes that a session holds for approval, and approves one."""

from browserd.v1.approval_pb2 import HeldWrite, ListWritesResponse

from ...page.reporting.grammar import head, inline, own_line
from ..call_queue.session import Session

_BODIES_BYTES = 8000
_MIN_BODY_BYTES = 200


def _lines_of(write: HeldWrite, max_body_bytes: int) -> list[str]:
    """Returns a line with the write's id, method and URL, and its body indented below that."""
    body = head(write.body, max_body_bytes)
    lines = [f"{write.id} {write.method} {inline(write.url, 2000)}"]
    lines += [f"  {own_line(line)}" for line in body.splitlines()]
    if write.body_is_cut or body != write.body:
        lines.append(f"… only part of the body is shown, of {write.body_bytes} bytes or more")
    return lines


def list_writes(session: Session) -> ListWritesResponse:
    """Returns the held writes, without waiting for the session's turn or waking it."""
    writes = session.process.writes.listed()
    share = max(_MIN_BODY_BYTES, _BODIES_BYTES // (len(writes) or 1))
    lines = [line for write in writes for line in _lines_of(write, share)]
    return ListWritesResponse(writes=writes, text="\n".join(lines) or "(no held writes)")


async def approve(session: Session, write_id: int) -> HeldWrite:
    """Sends a held write. That counts as use, so that hibernation does not cut the write off."""
    session.mark_used()
    return await session.process.writes.decide(write_id, approve=True)
