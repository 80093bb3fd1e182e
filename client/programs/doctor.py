"""Declares `session doctor`."""

from typing import Any

from browserd import __version__
from browserd.v1.admin_pb2 import DiagnoseRequest, DiagnoseResponse, Finding, GetStatusRequest
from browserd.v1.session_pb2 import ListSessionsRequest

from ..cli.declaring import command
from ..cli.output import show
from ..transport.connection import connect, local_environment
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from ..transport.remote import Remote
from .agent_commands import check_models, model_options


@command("doctor", "session doctor")
@model_options
def doctor(invocation: Invocation, **choice: Any) -> Exit:
    """Check the browser, sandbox, folders and broker, and any model that is set for `exec`.

    Each problem comes with its fix, and makes it exit 1. A model is asked once to call a tool.
    """
    reply = _check_broker(invocation)
    reply.findings.extend(check_models(invocation, choice))
    return _show(invocation, reply)


def _check_broker(invocation: Invocation) -> DiagnoseResponse:
    """Returns the broker's own diagnosis and its version, or why it cannot be reached."""
    if remote := Remote.of(invocation):
        return DiagnoseResponse(findings=[_check_shared_broker(invocation, remote)])
    try:
        broker = connect(invocation, start=True)
        status = broker.call(broker.admin.GetStatus, GetStatusRequest())
        reply = broker.call(
            broker.admin.Diagnose, DiagnoseRequest(environment=local_environment(invocation))
        )
    except Failure as failure:
        # A failure's message ends with a sentence of advice, which is split off below as the fix.
        subject = "folders" if failure.reason == "HOME_UNUSABLE" else "broker"
        detail, _, fix = failure.message.rpartition(". ")
        reply = DiagnoseResponse(findings=[Finding(subject=subject, detail=detail, fix=fix)])
    else:
        is_stale = status.version != __version__
        reply.findings.add(
            subject="broker",
            ok=not is_stale,
            detail=f"version {status.version}, pid {status.pid}",
            fix=f"This client is {__version__}: run `browserd stop`. Sessions are kept."
            if is_stale
            else "",
        )
    return reply


def _check_shared_broker(invocation: Invocation, remote: Remote) -> Finding:
    """Checks that a shared broker takes the token. The rest is for its operator to check."""
    try:
        broker = connect(invocation)
        broker.call(broker.browser.ListSessions, ListSessionsRequest(page_size=1))
    except Failure as failure:
        detail, _, fix = failure.message.rpartition(". ")
        return Finding(subject="broker", detail=detail, fix=fix)
    return Finding(subject="broker", ok=True, detail=f"{remote.address} takes the token")


def _show(invocation: Invocation, reply: DiagnoseResponse) -> Exit:
    """Prints each finding with its fix, and returns the exit code."""
    lines = []
    for finding in reply.findings:
        lines.append(f"{'ok' if finding.ok else 'PROBLEM'} {finding.subject}: {finding.detail}")
        lines += [f"  {'note' if finding.ok else 'fix'}: {finding.fix}"] if finding.fix else []
    show(invocation, reply, "\n".join(lines))
    return Exit.OK if all(finding.ok for finding in reply.findings) else Exit.FAILED
