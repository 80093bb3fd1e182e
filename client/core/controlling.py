"""The session's clipboard, and what it pretends to be."""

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
    device: Annotated[
        str | None, Flag("--device NAME", "One of Playwright's, such as 'Pixel 7'.")
    ] = None,
    network: Annotated[
        str | None, Flag("--network KIND", "A slower network: slow-3g, slow-4g or 4g.")
    ] = None,
    cpu: Annotated[
        float | None, Flag("--cpu RATE", "A processor that many times slower; 1 undoes it.")
    ] = None,
    changes: Emulation | None = None,
    reset: bool = False,
) -> EmulateResponse:
    """Grant or deny permissions, or be a `device`, or have a slower `network` or `cpu`."""
    request = EmulateRequest(
        session=invocation.session, changes=changes, reset=reset, timeout_ms=invocation.timeout_ms
    )
    slowdown = 0 if cpu == 1 else cpu
    request.changes.MergeFrom(Emulation(device=device, network=network, cpu_slowdown=slowdown))
    request.changes.permissions.update(permissions_of(allow, deny))
    broker = broker_of_session(invocation)
    return broker.call(broker.browser.Emulate, request)
