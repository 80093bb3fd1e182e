"""Declares `session downloads` and `session writes`, which approve or deny what is held."""

import click

from browserd.v1 import approval_pb2 as api
from browserd.v1.approval_pb2_grpc import ApprovalServiceStub

from ...core import inspecting
from ...core.lifecycle import broker_of_session
from ...transport.connection import Broker
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, group
from ..output import show


def _connect_to_approvals(invocation: Invocation, name: str) -> tuple[Broker, ApprovalServiceStub]:
    """Checks the download's name, and returns the broker with its approval service."""
    if not name.isprintable():
        raise Usage("that names no download. Nothing was done. See `session inspect downloads`.")
    broker = broker_of_session(invocation)
    return broker, ApprovalServiceStub(broker.channel)


@command("approve", "session downloads approve report.pdf")
@click.argument("name")
def approve(invocation: Invocation, name: str) -> None:
    """Release a download that --downloads ask holds."""
    broker, service = _connect_to_approvals(invocation, name)
    request = api.ApproveDownloadRequest(session=invocation.session, name=name)
    reply = broker.call(service.ApproveDownload, request)
    show(invocation, reply, f"approved {reply.name}")


@command("deny", "session downloads deny setup.exe")
@click.argument("name")
def deny(invocation: Invocation, name: str) -> None:
    """Delete a download that --downloads ask holds."""
    broker, service = _connect_to_approvals(invocation, name)
    request = api.DenyDownloadRequest(session=invocation.session, name=name)
    reply = broker.call(service.DenyDownload, request)
    show(invocation, reply, f"denied {reply.name}")


downloads = group("downloads", "Decide on held downloads.", [approve, deny])


_write_id = click.argument("write_id", metavar="ID", type=click.IntRange(1, (1 << 32) - 1))


@command("list", "session writes list")
def list_writes(invocation: Invocation) -> None:
    """Print the method, URL and body of each write that --writes ask holds."""
    show(invocation, inspecting.held_writes(invocation))


@command("approve", "session writes approve 7")
@_write_id
def approve_write(invocation: Invocation, write_id: int) -> None:
    """Send a held write, once. This is for a person to run, and not for an agent."""
    broker = broker_of_session(invocation)
    request = api.ApproveWriteRequest(session=invocation.session, id=write_id)
    reply = broker.call(ApprovalServiceStub(broker.channel).ApproveWrite, request)
    show(invocation, reply, f"approved write {write_id}")


@command("deny", "session writes deny 7")
@_write_id
def deny_write(invocation: Invocation, write_id: int) -> None:
    """Fail a held write, so that it is never sent."""
    broker = broker_of_session(invocation)
    request = api.DenyWriteRequest(session=invocation.session, id=write_id)
    reply = broker.call(ApprovalServiceStub(broker.channel).DenyWrite, request)
    show(invocation, reply, f"denied write {write_id}")


writes = group(
    "writes", "List held writes, and decide on them.", [list_writes, approve_write, deny_write]
)
