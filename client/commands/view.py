"""view and handoff."""

import contextlib
import json

import click

from browserd.v1.session_pb2 import GetSessionRequest
from browserd.v1.view_pb2 import HandoffRequest
from browserd.v1.view_pb2_grpc import ViewServiceStub

from .. import resident
from ..invocation import Invocation
from ..program import show
from .common import broker_of_session, command

_HANDOFF_SECONDS = 630


@command("view", "session view\nsession view --stop")
@click.option("--stop", is_flag=True, help="Stop serving it.")
def view(invocation: Invocation, stop: bool) -> None:
    """Print the URL of a page on which a person can watch your sessions, and take over.

    The URL holds a secret. It is served in the background, until nobody has used it for 30 minutes.
    """
    if stop:
        url = resident.running_url(invocation, "view")
        if url:
            _stop(url)
        said = "stopped the view" if url else "no view was running"
        return invocation.print(json.dumps({"stopped": bool(url)}) if invocation.json else said)
    chosen = f"#{invocation.chosen_session}" if invocation.chosen_session else ""
    url = resident.url_of(invocation, "view") + chosen
    invocation.print(json.dumps({"url": url}) if invocation.json else url)


def _stop(url: str) -> None:
    import http.client

    _, _, host, secret, _ = url.split("/")
    with contextlib.closing(http.client.HTTPConnection(host, timeout=10)) as link:
        link.request("POST", f"/{secret}/stop", headers={"Origin": f"http://{host}"})
        link.getresponse().read()


@command("handoff", "session handoff 'Please solve the CAPTCHA'")
@click.argument("reason")
def handoff(invocation: Invocation, reason: str) -> None:
    """Ask a person for help in the live view, and print their answer and what changed.

    It prints the view's URL on stderr, and waits ten minutes, or --timeout, for them to press Done.
    """
    broker = broker_of_session(invocation)
    broker.call(broker.browser.GetSession, GetSessionRequest(session=invocation.session))
    url = f"{resident.url_of(invocation, 'view')}#{invocation.session}"
    invocation.await_person(url)
    request = HandoffRequest(
        session=invocation.session, reason=reason, timeout_ms=invocation.timeout_ms
    )
    reply = broker.call(ViewServiceStub(broker.channel).Handoff, request, _HANDOFF_SECONDS)
    show(invocation, reply, reply.result.text)
