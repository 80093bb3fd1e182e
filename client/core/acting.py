"""The operations that change the page: `act` and `login`."""

from collections.abc import Sequence
from typing import Annotated

from browserd.v1 import act_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse
from browserd.v1.vault_pb2 import LoginRequest, LoginResponse
from browserd.v1.vault_pb2_grpc import VaultServiceStub

from ..transport.invocation import Invocation
from . import attachments, supplying
from .lifecycle import broker_of_session
from .misuse import Misuse
from .parameters import Flag
from .values import Find, RequestId, require_line
from .verbs import Step

_MAX_EXTRA_SECONDS = 1e6

User = Annotated[str, Flag("--user USER", "Needed if the origin has several entries.")]


def act(
    invocation: Invocation,
    steps: Sequence[Step],
    *,
    until: Annotated[str, Flag("--until TEXT", "After the last step, wait for TEXT.")] = "",
    quiet: Annotated[bool, Flag("--quiet", "Print only the outcomes and <sys> lines.")] = False,
    find: Find = None,
    why: Annotated[
        bool, Flag("--why", "Name the page's functions that ran, and its requests.")
    ] = False,
    request_id: RequestId = "",
) -> ActResponse:
    """Performs the steps, after reading and sending the local files that they name."""
    request = ActRequest(
        session=invocation.session,
        steps=[step._message for step in steps],
        until=until,
        quiet=quiet,
        find=find,
        why=why,
        request_id=request_id,
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.wants_data,
    )
    uploads = [
        (step.upload, attachments.attachment_of(invocation, name))
        for step in request.steps
        for name in step.upload.paths
    ]
    for step in request.steps:
        if step.fill.path:
            attachments.read_text(invocation, step.fill)
        if step.goto.url:
            step.goto.url = supplying.url_of(invocation, step.goto.url, step.goto.share_folder)
        if step.tab.open:
            step.tab.open = supplying.url_of(invocation, step.tab.open)
    broker = broker_of_session(invocation)
    for upload, attachment in uploads:
        upload.file_ids.append(attachments.stage(broker, request.session, attachment))
    extra_seconds = sum(map(_extra_seconds_of, request.steps))
    return broker.call(broker.browser.Act, request, min(extra_seconds, _MAX_EXTRA_SECONDS))


def _extra_seconds_of(step: act_pb2.Step) -> float:
    """Returns the most time that the broker adds to a call for a step's pauses and repeats."""
    hold = step.click.hold_seconds + step.press.hold_seconds + step.drag.hold_seconds
    times = step.click.times + step.press.times
    # Each repeat is allowed one second, besides the time for which it holds the button or key.
    return abs(step.wait.seconds + hold * (times or 1)) + times


def login(
    invocation: Invocation,
    *,
    user: User = "",
    new: Annotated[
        bool, Flag("--new", "Fill a sign-up form with a new, pending password; submit nothing.")
    ] = False,
) -> LoginResponse:
    """Fill and submit the page's login forms from the vault, and report what followed.

    Only the entry for the form's own origin is used. Whether the site accepted it is for you to
    read in the reply.
    """
    require_line(user)
    if new and not user:
        raise Misuse("--new needs --user")
    request = LoginRequest(
        session=invocation.session,
        user=user,
        sign_up=new,
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.wants_data,
    )
    broker = broker_of_session(invocation)
    return broker.call(VaultServiceStub(broker.channel).Login, request)
