"""downloads."""

import click

from browserd.v1 import approval_pb2 as api
from browserd.v1.approval_pb2_grpc import ApprovalServiceStub

from ...core.lifecycle import broker_of_session
from ...transport.connection import Broker
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, group
from ..output import show


def _reach(invocation: Invocation, name: str) -> tuple[Broker, ApprovalServiceStub]:
    if not name.isprintable():
        raise Usage("that names no download. Nothing was done. See `session inspect downloads`.")
    broker = broker_of_session(invocation)
    return broker, ApprovalServiceStub(broker.channel)


@command("approve", "session downloads approve report.pdf")
@click.argument("name")
def approve(invocation: Invocation, name: str) -> None:
    """Release a download that --downloads ask holds."""
    broker, service = _reach(invocation, name)
    request = api.ApproveDownloadRequest(session=invocation.session, name=name)
    reply = broker.call(service.ApproveDownload, request)
    show(invocation, reply, f"approved {reply.name}")


@command("deny", "session downloads deny setup.exe")
@click.argument("name")
def deny(invocation: Invocation, name: str) -> None:
    """Delete a download that --downloads ask holds."""
    broker, service = _reach(invocation, name)
    request = api.DenyDownloadRequest(session=invocation.session, name=name)
    reply = broker.call(service.DenyDownload, request)
    show(invocation, reply, f"denied {reply.name}")


downloads = group("downloads", "Decide on held downloads.", [approve, deny])
