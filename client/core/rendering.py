"""A reply as text or as JSON, the same for a shell and for a tool."""

from collections.abc import Iterable
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from browserd.v1 import session_pb2
from browserd.v1.control_pb2 import ClipboardResponse, EmulateResponse
from browserd.v1.event_pb2 import Event
from browserd.v1.files_pb2 import ScreenshotResponse, StartRecordingResponse
from browserd.v1.inspect_pb2 import InspectResponse
from browserd.v1.run_pb2 import RunResponse
from browserd.v1.snapshot_pb2 import SnapshotResponse
from browserd.v1.vault_pb2 import LoginResponse
from browserd.v1.view_pb2 import HandoffResponse


def as_dict(reply: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        reply, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def sys_lines(events: Iterable[Event]) -> list[str]:
    return [f"<sys>{event.text}</sys>" for event in events]


def with_events(reply: Any) -> str:
    """Returns the reply's text and then its <sys> lines, for a reply whose `text` lacks them."""
    return "\n".join([reply.text, *sys_lines(reply.events)])


def text_of(reply: Any) -> str:
    """Returns what a command prints on stdout."""
    match reply:
        case session_pb2.EndSessionResponse():
            return "\n".join(f"ended {name}" for name in reply.ended_sessions)
        case session_pb2.ListSessionsResponse():
            return "\n".join(map(_session_line, reply.sessions))
        case InspectResponse() | EmulateResponse():
            return with_events(reply)
        case StartRecordingResponse():
            return "\n".join(["recording", *sys_lines(reply.events)])
        case RunResponse():
            return reply.json
        case LoginResponse() | HandoffResponse():
            return reply.result.text
        case ScreenshotResponse():
            return ""
    return str(reply.text)


def stderr_lines_of(reply: Any) -> list[str]:
    """Returns what a command prints on stderr, so that stdout holds one value alone."""
    is_data = isinstance(reply, SnapshotResponse) and not reply.HasField("snapshot")
    if is_data or isinstance(reply, RunResponse | ScreenshotResponse | ClipboardResponse):
        return sys_lines(reply.events)
    return []


def _session_line(session: session_pb2.Session) -> str:
    state = session_pb2.SessionState.Name(session.state).removeprefix("SESSION_STATE_").lower()
    page = f"{session.title[:80]} | {session.url[:200]}" if session.url else ""
    return f"{session.name} {state} {''.join(filter(str.isprintable, page))}".strip()
