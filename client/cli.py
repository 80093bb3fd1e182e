"""The `session` program."""

import click

from . import completing
from .commands import (
    act,
    agent,
    approval,
    capture,
    completion,
    cookies,
    doctor,
    emulate,
    guide,
    inspecting,
    lifecycle,
    mcp,
    reading,
    route,
    scripts,
    state,
    tracing,
    vault,
    view,
)
from .invocation import Invocation
from .launcher import is_long_lived
from .program import Group, json_option, run, session_option, timeout_option, version_option
from .terminal import spinner


@click.group(
    cls=Group,
    epilog="""session start --url example.com
    session act click 1
    session snapshot --find price
    session end""",
    commands=[
        lifecycle.start,
        reading.snapshot,
        act.act,
        lifecycle.end,
        lifecycle.list_sessions,
        scripts.evaluate,
        scripts.run,
        inspecting.inspect,
        capture.screenshot,
        capture.pdf,
        emulate.emulate,
        route.route,
        cookies.cookies,
        vault.login,
        vault.vault,
        approval.downloads,
        tracing.trace,
        tracing.distill,
        view.view,
        view.handoff,
        state.hibernate,
        state.state,
        state.profile,
        lifecycle.cdp_url,
        guide.guide,
        guide.skill,
        mcp.mcp,
        agent.execute,
        agent.models,
        completion.completion,
        doctor.doctor,
    ],
)
@session_option
@json_option
@timeout_option
@version_option
def session() -> None:
    """Drive a real browser, one command at a time. It stays alive between commands.

    Exit codes: 0 it happened; 1 it was refused or failed on the page; 2 the command line is
    wrong; 3 no such session, no broker or browser, or not allowed.
    """


def execute(invocation: Invocation) -> int:
    if not invocation.arguments and completing.VARIABLE in invocation.environment:
        completing.answer(session, invocation)
        return 0
    if is_long_lived(invocation.arguments):
        return run(session, invocation)
    with spinner(invocation):
        return run(session, invocation)
