"""The operations for the session's clipboard, and for emulating devices, networks and so on."""

from typing import Annotated

from browserd.v1.control_pb2 import (
    ClipboardRequest,
    ClipboardResponse,
    EmulateRequest,
    EmulateResponse,
    Emulation,
)

from ..transport.invocation import Invocation
from .inspecting import Words, split_words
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
    """Returns whether each named permission is granted, and refuses one that is in both lists."""
    granted, denied = split_words(allow), split_words(deny)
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
    # In the API, 0 turns the slowdown off, and None leaves it as it is.
    slowdown = 0 if cpu == 1 else cpu
    request.changes.MergeFrom(Emulation(device=device, network=network, cpu_slowdown=slowdown))
    request.changes.permissions.update(permissions_of(allow, deny))
    broker = broker_of_session(invocation)
    return broker.call(broker.browser.Emulate, request)
