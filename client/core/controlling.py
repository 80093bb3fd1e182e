"""The session's clipboard, and the permissions that it grants."""

from typing import Annotated

from browserd.v1.control_pb2 import (
    ClipboardRequest,
    ClipboardResponse,
    EmulateRequest,
    EmulateResponse,
    Emulation,
)

from ..transport.invocation import Invocation
from .inspecting import Words, listed
from .lifecycle import broker_of_session
from .misuse import Misuse
from .parameters import Flag


def clipboard(
    invocation: Invocation,
    text: Annotated[str | None, Flag("[TEXT]")] = None,
    *,
    secret: bool = False,
    variable: str = "",
) -> ClipboardResponse:
    """Read the session's clipboard, or set it to `text`. Control+v pastes it."""
    request = ClipboardRequest(
        session=invocation.session,
        text=text,
        secret=secret,
        variable=variable,
        timeout_ms=invocation.timeout_ms,
    )
    broker = broker_of_session(invocation)
    return broker.call(broker.browser.Clipboard, request)


def permissions_of(allow: Words, deny: Words) -> dict[str, bool]:
    granted, denied = listed(allow), listed(deny)
    if set(granted) & set(denied):
        raise Misuse("a permission cannot be both allowed and denied")
    return dict.fromkeys(granted, True) | dict.fromkeys(denied, False)


def emulate(
    invocation: Invocation,
    *,
    allow: Annotated[Words, Flag("--allow P", "Grant a permission, such as camera.")] = (),
    deny: Annotated[Words, Flag("--deny P", "Deny one.")] = (),
    changes: Emulation | None = None,
    reset: bool = False,
) -> EmulateResponse:
    """Grant or deny permissions, for every site."""
    request = EmulateRequest(
        session=invocation.session, changes=changes, reset=reset, timeout_ms=invocation.timeout_ms
    )
    request.changes.permissions.update(permissions_of(allow, deny))
    broker = broker_of_session(invocation)
    return broker.call(broker.browser.Emulate, request)
